# SPDX-License-Identifier: MIT
"""How near a fit came: a verdict, a table, a plot, and the profile that says so too."""

import itertools
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...results import charts
from ...support import units
from . import keys as catalog
from .keys import AMOUNTS, CHOICES
from .measurement import Figure, Measurement
from .search import Fit

DATASHEET = "a datasheet"

_WITHIN = {"iops": 0.15, "mean": 0.15, "amplification": 0.15, "p99": 0.35}
_POOR_FROM = 1 / 3  # of the loads
_TITLES = {"iops": "IOPS", "mean": "mean latency", "p99": "p99 latency", "amplification": "WA"}
_VALUE_WIDTH = 32


class Row(NamedTuple):
    load: Measurement
    figure: Figure
    modelled: float

    @property
    def measured(self) -> float:
        return self.load.figures[self.figure]

    @property
    def error(self) -> float:
        return self.modelled / self.measured - 1

    @property
    def misses(self) -> bool:
        return abs(self.error) > _WITHIN[self.figure[1]]


class Outcome(NamedTuple):
    fit: Fit
    given: Mapping[str, str]  # as the user wrote them
    is_capacity_measured: bool
    rows: Sequence[Row]
    source: str = "measurements"  # what it was fitted to

    def _missed(self, *names: str) -> set[str]:
        return {row.load.source for row in self.rows if row.misses and row.figure[1] in names}

    @property
    def is_poor(self) -> bool:
        """A datasheet has one figure for each kind of load, so one far miss is enough there."""
        if self.source == DATASHEET and any(not -0.5 < row.error < 1 for row in self.rows):
            return True
        loads = {row.load.source for row in self.rows}
        return len(self._missed("iops", "mean", "amplification")) >= _POOR_FROM * len(loads)

    @property
    def has_misses(self) -> bool:
        return any(row.misses for row in self.rows)

    def verdict(self) -> str:
        count = len({row.load.source for row in self.rows})
        means, tails = self._missed("iops", "mean", "amplification"), self._missed("p99")
        limits = f"{_WITHIN['iops']:.0%} in IOPS or mean latency", f"{_WITHIN['p99']:.0%} at p99"
        if self.has_misses:
            grade = "POOR FIT" if self.is_poor else "Partly poor fit"
            text = (
                f"{grade}: of {count} loads, {len(means)} miss by over {limits[0]}, and "
                f"{len(tails)} by over {limits[1]}."
            )
        else:
            text = f"None of the {count} loads misses by over {limits[0]}, or {limits[1]}."
        checks = [row for row in self.rows if row.load.is_check and row.figure[1] != "p99"]
        if not checks:
            return f"{text} No load could be left out as a check, so it may predict others badly."
        worst = max(abs(row.error) for row in checks)
        return (
            f"{text} The {len({row.load.source for row in checks})} left out of the fit are within "
            f"{worst:.1%} in IOPS and mean latency."
        )

    def undetermined(self) -> list[str]:
        """Returns the keys that these measurements left open, and that others could determine."""
        settled = (self.fit.fitted - self.fit.undetermined) | set(self.given)
        settled |= {"ftl.capacity"} if self.is_capacity_measured else set()
        return [
            key
            for key in self.fit.keys
            if key in (*AMOUNTS, *CHOICES, "ftl.capacity")
            and key not in settled
            and catalog.is_in_use(key, self.fit.keys)
        ]

    def table(self) -> list[list[str]]:
        """A line for each direction of each load. A miss is marked with "!"."""
        names = [name for name in _TITLES if any(row.figure[1] == name for row in self.rows)]
        lines = [["state", "load", "", "", *(c for n in names for c in (_TITLES[n], "model"))]]
        for (_, way), members in itertools.groupby(
            sorted(self.rows, key=self._place), lambda row: (row.load.source, row.figure[0])
        ):
            rows = {row.figure[1]: row for row in members}
            load = next(iter(rows.values())).load
            lines.append([str(load.state), load.label, way, _use(load)])
            for row in map(rows.get, names):
                lines[-1] += (
                    [_spell(row), f"{row.error:+.0%}{'!' if row.misses else ' '}"]
                    if row
                    else ["", ""]
                )
        return lines

    def _place(self, row: Row) -> tuple[Any, ...]:
        """Sweeps stay together, in the order of their depths."""
        first = next(i for i, each in enumerate(self.rows) if each.load.series == row.load.series)
        return first, row.load.depth, self.rows.index(row)

    def chart(self, name: str) -> charts.Chart:
        names = [
            name for name in ("iops", "mean", "p99") if any(r.figure[1] == name for r in self.rows)
        ]
        title = f"{name}: measured and modelled" + (", a POOR FIT" if self.is_poor else "")
        figure, panels = charts.panels(len(names), len(names), title)
        for axes, each in zip(panels, names, strict=True):
            _plot(axes, each, [row for row in self.rows if row.figure[1] == each])
        panels[0].legend(loc="upper left")
        heading = [
            "file",
            "job",
            "state",
            "load",
            "use",
            "direction",
            "figure",
            "measured",
            "model",
        ]
        data = [
            [
                load.file,
                load.job,
                load.state,
                load.label,
                _use(load),
                *which,
                load.figures[which],
                modelled,
            ]
            for load, which, modelled in self.rows
        ]
        return charts.Chart(name, figure, [heading, *data])

    def _origin(self, key: str) -> str:
        if key in self.given:
            return "given"
        if key == "ftl.capacity" and self.is_capacity_measured:
            return f"given, by the {self.source.removeprefix('a ')}"
        if key in self.fit.undetermined:
            return "fitted, but other values fit as well"
        return "fitted" if key in self.fit.fitted else "assumed"

    def _entries(self) -> Iterator[tuple[str, Any, str]]:
        keys = self.fit.keys
        is_real = keys["ftl.capacity"] >= catalog.REAL_FROM_BYTES
        for key, value in keys.items():
            if key == "nand.pages" and is_real:
                yield "nand.full_pages", value, self._origin(key)
            elif key in self.given or key == "buffer.size" or catalog.is_in_use(key, keys):
                yield key, value, self._origin(key)
            if key == "ftl.capacity" and is_real:
                yield "ftl.full_capacity", value, f"{self._origin(key)}; below it, blocks shrink"

    def profile(self, name: str) -> str:
        undetermined = ", ".join(self.undetermined()) or "none"
        notes = (self.verdict(), f"Keys that the measurements do not determine: {undetermined}.")
        lines = [f"# {name}, fitted to {self.source} by `nvme-ftl calibrate`.", "#"]
        lines += (f"# {line}" for note in notes for line in textwrap.wrap(note, 98))
        sections: dict[str, list[str]] = {}
        for key, value, origin in self._entries():
            section, _, word = key.partition(".")
            setting = f"{word} = {catalog.spell(key, self.given.get(key, value))}"
            sections.setdefault(section, []).append(f"{setting:{_VALUE_WIDTH - 1}} # {origin}")
        for section, entries in sections.items():
            lines += ["", f"[{section}]", *entries]
        return "\n".join(lines) + "\n"


def rows_of(loads: Sequence[Measurement], modelled: Sequence[dict[Figure, float]]) -> list[Row]:
    return [
        Row(load, figure, ours[figure])
        for load, ours in zip(loads, modelled, strict=True)
        for figure in load.figures
        if figure[1] in _WITHIN
    ]


def _use(load: Measurement) -> str:
    return "check" if load.is_check else "fit"


def _spell(row: Row) -> str:
    return (units.duration if row.figure[1] in ("mean", "p99") else units.number)(row.measured)


def _plot(axes: Any, name: str, rows: Sequence[Row]) -> None:
    values = [value for row in rows for value in (row.measured, row.modelled)]
    ends = [min(values) / 1.3, max(values) * 1.3]
    within = _WITHIN[name]
    band = ([end * (1 + side * within) for end in ends] for side in (-1, 1))
    axes.fill_between(ends, *band, color="#dddddd", linewidth=0)
    for way, is_check in itertools.product(charts.KIND_COLOURS, (False, True)):
        if some := [r for r in rows if r.figure[0] == way and r.load.is_check == is_check]:
            colour = charts.KIND_COLOURS[way]
            axes.scatter(
                [row.measured for row in some],
                [row.modelled for row in some],
                s=36 if is_check else 12,
                edgecolors=colour,
                facecolors="none" if is_check else colour,
                label=f"{way}, left out" if is_check else way,
            )
    axes.set(
        title=f"{_TITLES[name]}, \N{PLUS-MINUS SIGN}{within:.0%}", xlabel="measured", ylabel="model"
    )
    if name == "iops":
        axes.set(xscale="log", yscale="log")
    else:
        charts.label_durations(axes, "x")
        charts.label_durations(axes, "y")
        axes.tick_params("x", labelrotation=45)
