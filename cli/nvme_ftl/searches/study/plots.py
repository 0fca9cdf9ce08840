# SPDX-License-Identifier: MIT
"""A study's plots. The axes that a plot does not name become its panels."""

from typing import Any

from ...results import charts
from ...support import units
from .file import Plot
from .formula import Formulas
from .grid import Grid

_LABEL_ROOM = (0.2, 0.06)  # the share of a panel's width and height that a point's name takes


def data(plot: Plot, formulas: Formulas) -> Grid:
    """Raises BadInput for a plot that cannot be drawn."""
    grid = formulas.evaluate(plot.value)
    if plot.against:
        grid = formulas.evaluate(plot.against).combine(grid, lambda x, y: (x, y))
    _panels(plot, grid)
    return grid


def _panels(plot: Plot, grid: Grid) -> Grid:
    """Each cell maps a series' name to its values by label."""
    along = grid.groups(plot.x)
    return along.groups(plot.series) if plot.series else along.apply(lambda values: {"": values})


def _scatter(axes: Any, name: str, points: dict[str, tuple[float, float]]) -> None:
    """Names the first point and the outermost ones, where there is room."""
    axes.scatter(*zip(*points.values(), strict=True), s=14, label=name, alpha=0.7)
    extremes = [
        pick(points, key=lambda label: points[label][side])
        for pick in (min, max)
        for side in (0, 1)
    ]
    spans = [max(side) - min(side) for side in zip(*points.values(), strict=True)]
    named: list[tuple[float, float]] = []
    for label in (next(iter(points)), *extremes):
        point = points[label]
        if all(
            any(abs(point[side] - other[side]) > _LABEL_ROOM[side] * spans[side] for side in (0, 1))
            for other in named
        ):
            named.append(point)
            axes.annotate(label, point, xytext=(3, 3), textcoords="offset points", fontsize=7)


def draw(axes: Any, plot: Plot, series: dict[str, dict[str, Any]]) -> None:
    """Draws one panel. A line has its points at their values; bars stand side by side."""
    labels = list({label: None for values in series.values() for label in values})
    amounts = units.amounts(labels) if plot.lines and not plot.against else None
    ticks = amounts or list(map(float, range(len(labels))))
    for index, (name, values) in enumerate(series.items()):
        places = [ticks[labels.index(label)] for label in values]
        if plot.against:
            _scatter(axes, name, values)
        elif plot.x == "round":
            axes.plot(list(map(int, values)), list(values.values()), label=name)
        elif plot.lines:
            points = sorted(zip(places, values.values(), strict=True))
            axes.plot(*zip(*points, strict=True), marker="o", markersize=4, label=name)
        else:
            width = 0.8 / len(series)
            shifted = [place - 0.4 + width * (index + 0.5) for place in places]
            axes.bar(shifted, list(values.values()), width, label=name)
    if not plot.against and plot.x != "round":
        if amounts:
            charts.label_amounts(axes, dict(zip(labels, amounts, strict=True)))
        else:
            axes.set_xticks(ticks, list(map(charts.plain, labels)))
        axes.tick_params("x", labelrotation=30 if sum(map(len, labels)) > 36 else 0)
        axes.grid(False, axis="x")
    axes.set_xlabel(charts.plain(plot.x_label or plot.x.replace("_", " ")))
    axes.set_yscale("log" if plot.log else "linear")


def chart(plot: Plot, grid: Grid, footnote: str) -> charts.Chart:
    panels = _panels(plot, grid).cells
    columns = 3 if len(panels) in (3, 6) else 2 if len(panels) == 4 else min(len(panels), 4)
    figure, all_axes = charts.panels(len(panels), columns, plot.title)
    for index, (axes, (labels, series)) in enumerate(zip(all_axes, panels.items(), strict=True)):
        draw(axes, plot, series)
        axes.set_title(charts.plain(" ".join(labels)))
        if index % columns == 0:
            axes.set_ylabel(charts.plain(plot.y))
    if plot.series:
        charts.legend(all_axes[-1], title=charts.plain(plot.series.replace("_", " ")))
    if footnote:
        figure.supxlabel(footnote, fontsize=8, color="dimgray")
    heading = [*grid.axes, *(["x", "y"] if plot.against else ["value"])]
    rows = [[*labels, *(v if plot.against else [v])] for labels, v in grid.cells.items()]
    return charts.Chart(plot.name, figure, [heading, *rows])
