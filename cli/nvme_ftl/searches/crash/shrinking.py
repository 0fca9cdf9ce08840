# SPDX-License-Identifier: MIT
"""The fewest losses that still fail, by delta debugging (Zeller and Hildebrandt, 2002)."""

import itertools
from collections.abc import Callable, Sequence

from .state import Loss

MOST_TRIES = 100


def shrink(
    losses: Sequence[Loss], fails: Callable[[Sequence[Loss]], bool]
) -> tuple[list[Loss], bool]:
    """Returns the lost writes, and whether that set is minimal. If not, MOST_TRIES ran out."""
    left, parts = list(losses), 2
    tried: set[tuple[Loss, ...]] = set()
    if left and fails([]):
        return [], True
    while len(left) > 1:
        edges = [len(left) * part // parts for part in range(parts + 1)]
        spans = list(itertools.pairwise(edges))
        smaller = [(left[start:end], 2) for start, end in spans]
        smaller += [(left[:start] + left[end:], max(parts - 1, 2)) for start, end in spans]
        for candidate, next_parts in smaller:
            if tuple(candidate) in tried:
                continue
            if len(tried) == MOST_TRIES:
                return left, False
            tried.add(tuple(candidate))
            if fails(candidate):
                left, parts = candidate, min(next_parts, len(candidate))
                break
        else:
            if parts >= len(left):
                break
            parts = min(2 * parts, len(left))
    return left, True
