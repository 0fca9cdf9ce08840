# SPDX-License-Identifier: MIT
"""The states that a zoned drive allows, which are fewer.

A zone keeps a prefix of its changes, with no hole below its write pointer. And no more zones are
active than the drive permits, so a zone cannot be kept without the end of the one that it replaced.
"""

from collections import defaultdict

from .history import Change, History
from .state import Loss, State, state_of, whole

_Zone = tuple[int, int]  # the drive, and the zone's number


def _by_zone(history: History, time_ns: int) -> list[list[Change]]:
    """Returns the changes at risk, in one list for each zone."""
    zones: dict[_Zone, list[Change]] = defaultdict(list)
    for change in history.at_risk(time_ns):
        if change.zone is not None:
            zones[change.drive, change.zone].append(change)
    return list(zones.values())


def _by_number(state: State) -> dict[int, list[Loss]]:
    losses = defaultdict(list)
    for loss in state.losses:
        losses[loss.number].append(loss)
    return losses


def _end_to_keep(history: History, time_ns: int, losses: dict[int, list[Loss]]) -> Change | None:
    """The first lost change that ended a zone, if without it too many become active."""
    active: dict[int, set[int]] = defaultdict(set)
    lost_ends: dict[int, list[Change]] = defaultdict(list)
    for change in history.sent_before(time_ns):
        shape, lost = history.promises[change.drive].zones, losses.get(change.number)
        if change.zone is None or not shape or not shape.most_active:
            continue
        own, undone = active[change.drive], lost_ends[change.drive]
        if not change.zone_step and lost != [whole(change)] and change.zone not in own:
            if len(own) >= shape.most_active and undone:
                return undone[0]
            own.add(change.zone)
        if change.zone_step or change.end_bytes % shape.size_bytes == (
            shape.capacity_bytes % shape.size_bytes
        ):
            if not lost:
                own.discard(change.zone)
            elif change.zone in own:
                undone.append(change)
    return None


def _within_limits(history: History, time_ns: int, losses: dict[int, list[Loss]]) -> State:
    while end := _end_to_keep(history, time_ns, losses):
        for change in history.at_risk(time_ns):
            if (change.drive, change.zone) == (end.drive, end.zone) and change.number <= end.number:
                losses.pop(change.number, None)
    return state_of(time_ns, (loss for each in losses.values() for loss in each))


def widened(history: History, state: State) -> State:
    """An allowed state, in which all that follows a zone's first loss is lost too."""
    if not history.has_zones:
        return state
    losses = _by_number(state)
    for changes in _by_zone(history, state.time_ns):
        has_hole = False
        for change in changes:
            if has_hole:
                losses[change.number] = [whole(change)]
            elif own := losses.get(change.number):
                losses[change.number] = [own[0]._replace(end_bytes=change.end_bytes)]
                has_hole = True
    return _within_limits(history, state.time_ns, losses)


def narrowed(history: History, state: State) -> State:
    """An allowed state, in which all that comes before a zone's last survivor is kept too."""
    if not history.has_zones:
        return state
    losses = _by_number(state)
    for changes in _by_zone(history, state.time_ns):
        is_suffix = True
        for change in reversed(changes):
            own = losses.pop(change.number, [])
            if is_suffix and own and own[-1].end_bytes == change.end_bytes:
                losses[change.number] = own[-1:]
            is_suffix &= own == [whole(change)]
    return _within_limits(history, state.time_ns, losses)
