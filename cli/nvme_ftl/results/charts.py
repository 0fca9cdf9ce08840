# SPDX-License-Identifier: MIT
"""One look for every plot, and its files: SVG, PNG, PDF and the data as CSV."""

import functools
import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from ..support import packages, table, units

PACKAGES = {"python3-matplotlib": "draws plots"}

# Okabe and Ito's colours, which people with colour blindness can tell apart.
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#d55e00", "#cc79a7", "#56b4e9", "#555555", "#c9bd2a")
KIND_COLOURS = {"read": COLOURS[0], "write": COLOURS[3], "trim": COLOURS[4], "flush": COLOURS[2]}
_MOST_TICKS = 10
_MOST_LABELS = 12  # of amounts, side by side
_WIDEST_LINEAR = 16  # beyond this ratio, the smaller amounts would be lost in a corner
_STYLE = {
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e6e6e6",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "nvme-ftl",  # the same data gives the same file
}


class Chart(NamedTuple):
    name: str
    figure: Any
    rows: Sequence[Sequence[object]]  # a heading, then the data


@functools.cache
def prepare() -> Any:
    """Installs matplotlib if need be. Call it before anything slow."""
    matplotlib = packages.import_module("matplotlib", PACKAGES)
    matplotlib.rcParams.update({**_STYLE, "axes.prop_cycle": matplotlib.cycler(color=COLOURS)})
    warnings.filterwarnings("ignore", "Glyph .* missing")
    return packages.import_module("matplotlib.figure", PACKAGES).Figure


def plain(text: str) -> str:
    """Keeps a user's text from being read as mathematics."""
    return "".join(c if c.isprintable() else " " for c in text).replace("$", r"\$")


def panels(count: int, columns: int, title: str = "") -> tuple[Any, list[Any]]:
    rows = math.ceil(count / columns)
    figure = prepare()(figsize=(max(7.5, 3.2 * columns), 0.5 + 2.6 * rows), layout="constrained")
    if title:
        figure.suptitle(plain(title))
    return figure, [figure.add_subplot(rows, columns, index + 1) for index in range(count)]


def legend(axes: Any, *entries: Any, title: str | None = None) -> None:
    axes.legend(*entries, title=title, loc="upper left", bbox_to_anchor=(1, 1))


def legend_above(axes: Any) -> None:
    axes.legend(loc="lower left", bbox_to_anchor=(0, 1), ncols=4, borderaxespad=0.2)


def label_counts(axis: Any) -> None:
    axis.set_major_formatter(lambda value, _: units.number(value))


def label_amounts(axes: Any, places: Mapping[str, float]) -> None:
    """Puts each label at its amount along x, which is logarithmic if they lie far apart."""
    least, most = min(places.values()), max(places.values())
    scale: Callable[[float], float] = float
    if 0 < _WIDEST_LINEAR * least <= most:
        axes.set_xscale("log")
        axes.set_xticks([], minor=True)
        scale = math.log
    room = (scale(most) - scale(least)) / _MOST_LABELS
    shown: list[str] = []
    for label in sorted(places, key=places.__getitem__):
        if not shown or scale(places[label]) - scale(places[shown[-1]]) >= room:
            shown.append(label)
    axes.set_xticks([places[label] for label in shown], list(map(plain, shown)))


def label_durations(axes: Any, side: str) -> None:
    """Makes an axis of nanoseconds logarithmic, from one round time to another."""
    low, high = getattr(axes.dataLim, f"interval{side}")
    ticks = [digit * 10**power for power in range(20) for digit in (1, 2, 5)]
    first = max((tick for tick in ticks if tick < low), default=1)
    last = min((tick for tick in ticks if tick > max(high, first)), default=ticks[-1])
    ticks = [tick for tick in ticks if first <= tick <= last]
    if len(ticks) > _MOST_TICKS:
        ticks = [tick for tick in ticks if str(tick)[0] == "1"]
    axes.set(**{f"{side}lim": (first, last)})
    axes.set(**{f"{side}scale": "log"})
    getattr(axes, f"set_{side}ticks")(ticks, list(map(units.duration, ticks)))
    axes.minorticks_off()


def svg(figure: Any) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def file_names(name: str) -> list[str]:
    return [f"{name}.{suffix}" for suffix in ("svg", "csv", "png", "pdf")]


def files_of(chart: Chart) -> dict[str, bytes]:
    """Returns the chart's SVG, CSV, PNG and PDF, by file name."""
    picture, document = io.BytesIO(), io.BytesIO()
    drawing = svg(chart.figure)
    chart.figure.set_layout_engine(None)  # the layout stands, and is half of the time to draw
    chart.figure.savefig(picture, format="png", dpi=130)
    chart.figure.savefig(document, format="pdf", metadata={"CreationDate": None, "Creator": None})
    texts = (text.encode(errors="replace") for text in (drawing, table.as_csv(chart.rows)))
    forms = (*texts, picture.getvalue(), document.getvalue())
    return dict(zip(file_names(chart.name), forms, strict=True))
