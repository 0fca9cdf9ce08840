# SPDX-License-Identifier: MIT
"""Which states to try. The simplest come first, as most bugs need only one write out of order."""

import functools
import itertools
import random
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from . import zones
from .history import Change, History
from .state import Loss, State, atoms, sparing_commits, state_of, whole

_MOST_ENUMERATED_ATOMS = 10
_MOST_PIECES = 32  # into which a drawn state cuts one change
_CHANCES_OF_LOSS = (0.5, 0.1, 0.02)

_Item = TypeVar("_Item")
_Losses = Iterator[list[Loss]]
_Strategy = Callable[[Sequence[Change], random.Random], _Losses]


def _by_turns(streams: Iterable[Iterator[_Item]]) -> Iterator[_Item]:
    """Takes from each stream in turn, until all have ended. A stream starts at its first turn."""
    while True:
        going = []
        for stream in streams:
            for item in itertools.islice(stream, 1):
                going.append(stream)
                yield item
        if not (streams := going):
            return


def _spread(count: int, draw: random.Random) -> list[int]:
    """Orders the indexes so that any prefix covers their range evenly."""
    bits, shift = max(count - 1, 1).bit_length(), draw.randrange(max(count, 1))
    order = sorted(range(count), key=lambda index: f"{index:0{bits}b}"[::-1])
    return [(index + shift) % count for index in order]


def _only_the_last_kept(at_risk: Sequence[Change], _draw: random.Random) -> _Losses:
    if len(at_risk) > 1:
        yield list(map(whole, at_risk[:-1]))


def _one_dropped(at_risk: Sequence[Change], draw: random.Random) -> _Losses:
    """Loses one change at a time. Losing the last is no reordering, so that is tried last."""
    for index in [*_spread(len(at_risk) - 1, draw), -1] if at_risk else ():
        yield [whole(at_risk[index])]


def _one_torn(at_risk: Sequence[Change], draw: random.Random) -> _Losses:
    """Tears one write, keeping the changes before it, and with or without those after it."""
    for index in _spread(len(at_risk), draw):
        change = at_risk[index]
        if change.atom_count > 1 and change.data_at is not None:
            tear = draw.randrange(1, change.atom_count)
            part = draw.choice([(tear, change.atom_count)] * 2 + [(0, tear)])
            later = at_risk[index + 1 :] if draw.random() < 0.5 else []
            yield [atoms(change, *part), *map(whole, later)]


def _all_or_none_lost(at_risk: Sequence[Change], _draw: random.Random) -> _Losses:
    yield list(map(whole, at_risk))
    yield []


def _drawn_losses(change: Change, chance: float, draw: random.Random) -> Iterator[Loss]:
    if draw.random() >= chance:
        return
    if change.atom_count == 1 or draw.random() < 0.75:
        yield whole(change)
        return
    tears = draw.sample(range(1, change.atom_count), min(change.atom_count - 1, _MOST_PIECES - 1))
    for first, end in itertools.pairwise([0, *sorted(tears), change.atom_count]):
        if draw.random() < 0.5:
            yield atoms(change, first, end)


def _subsets(at_risk: Sequence[Change], draw: random.Random) -> _Losses:
    """Yields all subsets if few, or else endless draws, half of which stop at an earlier write."""
    if sum(change.atom_count for change in at_risk) <= _MOST_ENUMERATED_ATOMS:
        each = [atoms(c, index, index + 1) for c in at_risk for index in range(c.atom_count)]
        for mask in draw.sample(range(2 ** len(each)), 2 ** len(each)):
            yield [loss for bit, loss in enumerate(each) if mask >> bit & 1]
        return
    while True:
        sent = draw.choice([len(at_risk), draw.randint(1, len(at_risk))])
        chance = max(draw.choice(_CHANCES_OF_LOSS), 1 / (sent + 1))
        drawn = (loss for change in at_risk[:sent] for loss in _drawn_losses(change, chance, draw))
        yield [*drawn, *map(whole, at_risk[sent:])]


_STRATEGIES: Sequence[_Strategy] = (
    _only_the_last_kept,
    _one_dropped,
    _one_torn,
    _all_or_none_lost,
    _subsets,
)


def _most_exposed_ns(history: History, ends_ns: Sequence[int]) -> int:
    """The first interval's end by which the work has promised all: a missing flush shows there.

    Later intervals may be only those of the guest's own closing sync, which makes all safe.
    """
    printed = history.printed_bytes(history.end_ns)
    if printed == history.printed_bytes(history.start_ns):
        return ends_ns[-1]
    return next(end_ns for end_ns in ends_ns if history.printed_bytes(end_ns) == printed)


def allowed_states(history: History, seed: int) -> Iterator[State]:
    """The strategies take turns, and each goes round the intervals. A state may come again.

    It ends only if every allowed state has been given.
    """
    draw = random.Random(seed)
    ends_ns = history.interval_ends_ns()
    at_risk = functools.cache(history.at_risk)
    first = [exposed_ns] if at_risk(exposed_ns := _most_exposed_ns(history, ends_ns)) else []

    def within(strategy: _Strategy, end_ns: int) -> Iterator[State]:
        for losses in strategy(at_risk(end_ns), draw):
            yield zones.widened(history, sparing_commits(history, state_of(end_ns, losses)))

    def across(strategy: _Strategy) -> Iterator[State]:
        order = dict.fromkeys([*first, *(ends_ns[index] for index in _spread(len(ends_ns), draw))])
        return _by_turns(within(strategy, end_ns) for end_ns in order)

    return _by_turns(map(across, _STRATEGIES))


def physical_cuts_ns(history: History, count: int, seed: int) -> list[int]:
    """Returns `count` times in order, or fewer if the work is over in fewer nanoseconds.

    Times drawn evenly would mostly find the drive at rest. So a cut takes one of the gaps between
    arrivals and completions, and then a time within it.
    """
    edges_ns = history.edges_ns()
    gaps = list(itertools.pairwise(edges_ns))
    draw = random.Random(seed)
    cuts_ns: set[int] = set()
    while len(cuts_ns) < min(count, edges_ns[-1] - edges_ns[0]):
        start_ns, end_ns = draw.choice(gaps)
        cuts_ns.add(draw.randint(start_ns + 1, end_ns))
    return sorted(cuts_ns)
