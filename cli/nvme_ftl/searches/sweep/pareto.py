# SPDX-License-Identifier: MIT
"""Pareto ranks: 0 for the points that no other beats, 1 for those that only rank 0 beats, ..."""

import operator
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...support.errors import BadInput


class Goal(NamedTuple):
    field: str
    sign: int  # makes the field a cost


def parse_goals(text: str) -> list[Goal]:
    goals = []
    for part in text.split(","):
        direction, _, field = (word.strip() for word in part.partition(":"))
        if direction not in ("min", "max") or not field:
            raise BadInput(
                f"'{part}' is not a goal. Write max:host.write.iops,min:host.write.latency_ns.mean"
            )
        goals.append(Goal(field, 1 if direction == "min" else -1))
    return goals


def ranks(points: Sequence[tuple[float, ...]]) -> list[int]:
    """Less is better in every coordinate."""
    fronts: list[list[tuple[float, ...]]] = []
    rank_of = {}
    # Only earlier points can beat a point. If a front does, so do the fronts before it.
    for point in sorted(set(points)):
        low, high = 0, len(fronts)
        while low < high:
            middle = (low + high) // 2
            if any(all(map(operator.le, other, point)) for other in reversed(fronts[middle])):
                low = middle + 1
            else:
                high = middle
        if low == len(fronts):
            fronts.append([])
        fronts[low].append(point)
        rank_of[point] = low
    return [rank_of[point] for point in points]


def rank_results(results: Sequence[Mapping[str, Any]], goals: Sequence[Goal]) -> list[int | None]:
    """Ranks flattened results. One that lacks a goal's field, as a failed run does, gets None."""
    points = {
        index: tuple(goal.sign * figures[goal.field] for goal in goals)
        for index, figures in enumerate(results)
        if all(isinstance(figures.get(goal.field), int | float) for goal in goals)
    }
    found = dict(zip(points, ranks(list(points.values())), strict=True))
    return [found.get(index) for index in range(len(results))]
