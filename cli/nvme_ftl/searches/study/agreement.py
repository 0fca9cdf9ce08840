# SPDX-License-Identifier: MIT
"""The plot of our figures against the paper's."""

from collections.abc import Sequence
from typing import Any

from ...results import charts
from ...support import units
from .figures import TOLERANCE, Row

NAME = "agreement"
_COLOURS = {"close": charts.COLOURS[0], "off": charts.COLOURS[1], "opposite": charts.COLOURS[3]}
_MARKERS = {"close": "o", "off": "s", "opposite": "v"}
_WIDEST_RATIO = 8  # a figure further out is drawn at the edge
_BAND = "#dddddd"


def _papers(row: Row) -> float:
    """The paper's figure, or the nearest in its range."""
    ends = row.paper if isinstance(row.paper, list) else [row.paper]
    return float(min(max(float(row.ours or 0), min(ends)), max(ends)))


def _ratio(row: Row) -> float:
    return min(max(float(row.ours or 0) / _papers(row), 1 / _WIDEST_RATIO), _WIDEST_RATIO)


def _mark(axes: Any, row: Row, x: float, y: float) -> Any:
    colour = _COLOURS[row.verdict]
    fill = "none" if row.no_effect else colour
    return axes.plot(x, y, _MARKERS[row.verdict], color=colour, markerfacecolor=fill, markersize=4)


def _against(axes: Any, rows: Sequence[Row]) -> None:
    values = [value for row in rows for value in (_papers(row), _papers(row) * _ratio(row))]
    ends = [min(values) / 1.3, max(values) * 1.3]
    bounds = ([end * (1 + side * TOLERANCE) for end in ends] for side in (-1, 1))
    axes.fill_between(ends, *bounds, color=_BAND, linewidth=0)
    for row in rows:
        _mark(axes, row, _papers(row), _papers(row) * _ratio(row))
    axes.set(xscale="log", yscale="log", xlim=ends, ylim=ends, xlabel="the paper's", ylabel="ours")
    digits = (1, 2, 5) if ends[1] < 300 * ends[0] else (1,)
    ticks = [digit * 10.0**power for power in range(-3, 12) for digit in digits]
    ticks = [tick for tick in ticks if ends[0] <= tick <= ends[1]]
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks(ticks, list(map(units.number, ticks)))
    axes.minorticks_off()
    axes.set_box_aspect(1)


def _by_figure(axes: Any, rows: Sequence[Row], names: Sequence[str]) -> None:
    axes.axvspan(1 - TOLERANCE, 1 + TOLERANCE, color=_BAND, linewidth=0)
    kinds = {}
    for name in names:
        cases = [row for row in rows if row.figure == name]
        for index, row in enumerate(cases):
            place = names.index(name) + 0.7 * ((index + 0.5) / len(cases) - 0.5)
            label = row.verdict + ", and passed with no effect" * bool(row.no_effect)
            (kinds[label],) = _mark(axes, row, _ratio(row), place)
    axes.set(xscale="log", xlim=(0.9 / _WIDEST_RATIO, 1.1 * _WIDEST_RATIO))
    axes.set_xticks([0.125, 0.25, 0.5, 1, 2, 4, 8], ["≤1/8", "1/4", "1/2", "1", "2", "4", "≥8"])
    axes.set_yticks(range(len(names)), list(map(charts.plain, names)), fontsize=8)
    axes.set(xlabel="ours over the paper's", ylim=(len(names) - 0.5, -0.5))
    axes.yaxis.tick_right()
    axes.minorticks_off()
    labels = sorted(kinds)
    handles = [kinds[label] for label in labels]
    axes.legend(handles, labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=2, fontsize=8)


def chart(all_rows: Sequence[Row]) -> charts.Chart | None:
    """Plots the counted numeric figures whose paper's value is above 0, as the axes need."""
    rows = [
        row
        for row in all_rows
        if row.counted_as == "numeric" and row.ours is not None and _papers(row) > 0
    ]
    if not rows:
        return None
    names = list(dict.fromkeys(row.figure for row in rows))
    figure, (left, right) = charts.panels(2, 2)
    figure.set_size_inches(10, max(3.8, 1.2 + 0.22 * len(names)))
    _against(left, rows)
    _by_figure(right, rows, names)
    cells = [[row.figure, row.case, _papers(row), row.ours, row.verdict] for row in rows]
    return charts.Chart(NAME, figure, [["figure", "case", "paper", "ours", "verdict"], *cells])
