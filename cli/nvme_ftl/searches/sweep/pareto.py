# SPDX-License-Identifier: MIT
"""Pareto ranks: 0 for the points that no other beats, 1 for those that only rank 0 beats, ..."""

import bisect
import functools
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


def _is_unbeaten(point: tuple[float, ...], front: Sequence[tuple[float, ...]]) -> bool:
    return not any(all(map(operator.le, other, point)) for other in reversed(front))


def ranks(points: Sequence[tuple[float, ...]]) -> list[int]:
    """Less is better in every coordinate."""
    fronts: list[list[tuple[float, ...]]] = []
    rank_of = {}
    # Only earlier points can beat a point. If a front does, so do the fronts before it.
    for point in sorted(set(points)):
        rank = bisect.bisect_left(fronts, True, key=functools.partial(_is_unbeaten, point))
        if rank == len(fronts):
            fronts.append([])
        fronts[rank].append(point)
        rank_of[point] = rank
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
