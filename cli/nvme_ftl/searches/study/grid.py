# SPDX-License-Identifier: MIT
"""Values labelled along named axes, such as IOPS by drive, load and allocation."""

import itertools
import statistics
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ...support.errors import BadInput
from ..sweep import pareto

Labels = tuple[str, ...]


class Grid(NamedTuple):
    """The methods in FORMULA_METHODS are those that a study's formulas may call."""

    axes: Labels
    cells: dict[Labels, Any]

    def _position(self, axis: str) -> int:
        if axis not in self.axes:
            raise BadInput(f"there is no axis '{axis}' here, only {', '.join(self.axes) or 'none'}")
        return self.axes.index(axis)

    def groups(self, *axes: str) -> "Grid":
        """Without these axes. Each cell maps the labels along them to the values."""
        gone = [self._position(axis) for axis in axes]
        kept = [index for index in range(len(self.axes)) if index not in gone]
        cells: dict[Labels, dict[str, Any]] = {}
        for labels, value in self.cells.items():
            group = cells.setdefault(tuple(labels[index] for index in kept), {})
            group[" ".join(labels[index] for index in gone)] = value
        return Grid(tuple(self.axes[index] for index in kept), cells)

    def apply(self, change: Callable[[Any], Any]) -> "Grid":
        return Grid(self.axes, {labels: change(value) for labels, value in self.cells.items()})

    def combine(self, other: "Grid", how: Callable[[Any, Any], Any]) -> "Grid":
        """Pairs the cells that agree on the axes that both have."""
        own = [axis for axis in other.axes if axis not in self.axes]
        shared = [self.axes.index(axis) for axis in other.axes if axis in self.axes]
        partners: dict[Labels, list[tuple[Labels, Any]]] = {}
        for labels, value in other.cells.items():
            named = dict(zip(other.axes, labels, strict=True))
            extra = tuple(named.pop(axis) for axis in own)
            partners.setdefault(tuple(named.values()), []).append((extra, value))
        cells = {
            labels + extra: how(value, theirs)
            for labels, value in self.cells.items()
            for extra, theirs in partners.get(tuple(labels[index] for index in shared), ())
        }
        return Grid((*self.axes, *own), cells)

    def only(self, **wanted: Any) -> "Grid":
        """The cells with one of the listed labels on each named axis."""
        cells = self.cells
        for axis, listed in wanted.items():
            position = self._position(axis)
            labels = list(map(str, listed if isinstance(listed, list) else [listed]))
            cells = {key: value for key, value in cells.items() if key[position] in labels}
            if self.cells and not cells:
                raise BadInput(f"the axis '{axis}' has no label {' or '.join(labels)}")
        return Grid(self.axes, cells)

    def at(self, **wanted: Any) -> "Grid":
        """The cells with these labels, without those axes."""
        return self.only(**wanted).groups(*wanted).apply(lambda group: next(iter(group.values())))

    def over(self, **baseline: Any) -> "Grid":
        """Relative to the cell with these labels."""
        return self.combine(self.at(**baseline), divide)

    def mean(self, *axes: str) -> "Grid":
        return self.groups(*axes).apply(lambda group: statistics.fmean(group.values()))

    def max(self, *axes: str) -> "Grid":
        return self.groups(*axes).apply(lambda group: max(group.values()))

    def min(self, *axes: str) -> "Grid":
        return self.groups(*axes).apply(lambda group: min(group.values()))

    def running(self, axis: str) -> "Grid":
        """The sum of each cell and those before it along the axis."""
        position = self._position(axis)
        cells = {
            (*rest[:position], label, *rest[position:]): total
            for rest, group in self.groups(axis).cells.items()
            for label, total in zip(group, itertools.accumulate(group.values()), strict=True)
        }
        return Grid(self.axes, cells)

    def highest(self, axis: str) -> "Grid":
        """The label with the highest value, or all of those that tie."""
        return self.groups(axis).apply(lambda group: _labels_of(group, max(group.values())))

    def lowest(self, axis: str) -> "Grid":
        return self.groups(axis).apply(lambda group: _labels_of(group, min(group.values())))

    def front(self, axis: str, costs: "Grid", rank: int = 0) -> "Grid":
        """The labels of that Pareto rank, where this grid should be high and `costs` low."""

        def unbeaten(group: dict[str, Any]) -> str:
            ranks = pareto.ranks(list(group.values()))
            return _labels_of(dict(zip(group, ranks, strict=True)), rank)

        return self.combine(costs, lambda gain, cost: (-gain, cost)).groups(axis).apply(unbeaten)


FORMULA_METHODS: Sequence[str] = (
    *("only", "at", "over", "mean", "max", "min", "running", "highest", "lowest", "front"),
)


def _labels_of(group: dict[str, Any], wanted: float) -> str:
    return " ".join(label for label, value in group.items() if value == wanted)


def divide(dividend: float, divisor: float) -> float:
    return dividend / divisor if divisor else float("nan")


def constant(value: Any) -> Grid:
    return Grid((), {(): value})
