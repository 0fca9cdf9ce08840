# SPDX-License-Identifier: MIT
"""One state that NVMe allows: an instant, and the parts of changes that a cut then loses."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from ...support.errors import BadInput
from .history import Change, History

_NONE = "none"
_ITEM = re.compile(r"(\d{1,18})(?:-(\d{1,18})|@(\d{1,19})\+(\d{1,19}))?", re.ASCII)


class Loss(NamedTuple):
    number: int  # of the change
    start_bytes: int
    end_bytes: int


def whole(change: Change) -> Loss:
    return Loss(change.number, change.offset_bytes, change.end_bytes)


def atoms(change: Change, first: int, end: int) -> Loss:
    return Loss(change.number, change.atom_start(first), change.atom_start(end))


class State(NamedTuple):
    time_ns: int
    losses: tuple[Loss, ...]  # in order, and none touches another


def state_of(time_ns: int, losses: Iterable[Loss]) -> State:
    joined: list[Loss] = []
    for loss in sorted(loss for loss in losses if loss.start_bytes < loss.end_bytes):
        last = joined[-1] if joined else None
        if last and last.number == loss.number and last.end_bytes >= loss.start_bytes:
            joined[-1] = last._replace(end_bytes=max(last.end_bytes, loss.end_bytes))
        else:
            joined.append(loss)
    return State(time_ns, tuple(joined))


def sparing_commits(history: History, state: State) -> State:
    """Returns the state, less the loss of whatever a read with FUA had committed by then."""
    losses = []
    for loss in state.losses:
        parts = [loss]
        for commit in history.changes[loss.number - 1].commits:
            if commit.time_ns < state.time_ns:
                before = [p._replace(end_bytes=min(p.end_bytes, commit.start_bytes)) for p in parts]
                after = [
                    p._replace(start_bytes=max(p.start_bytes, commit.end_bytes)) for p in parts
                ]
                parts = [part for part in before + after if part.start_bytes < part.end_bytes]
        losses += parts
    return state_of(state.time_ns, losses)


def kept(history: History, state: State) -> Iterator[tuple[Change, int, int]]:
    """Yields what reaches the drives, in order: a change, and the range of it that is kept."""
    by_number = {
        n: list(each) for n, each in itertools.groupby(state.losses, lambda loss: loss.number)
    }
    for change in history.sent_before(state.time_ns):
        start_bytes = change.offset_bytes
        for loss in by_number.get(change.number, ()):
            if start_bytes < loss.start_bytes:
                yield change, start_bytes, loss.start_bytes
            start_bytes = loss.end_bytes
        if start_bytes < change.end_bytes:
            yield change, start_bytes, change.end_bytes


def spell(history: History, losses: Sequence[Loss]) -> str:
    """Spells the losses as --lose takes them: 5,7-9,12@4096+512."""
    items: list[str] = []
    run_start = run_end = -1
    for loss in losses:
        if loss != whole(history.changes[loss.number - 1]):
            items.append(f"{loss.number}@{loss.start_bytes}+{loss.end_bytes - loss.start_bytes}")
        elif loss.number == run_end + 1:
            items[-1], run_end = f"{run_start}-{loss.number}", loss.number
        else:
            items.append(str(loss.number))
            run_start = run_end = loss.number
    return ",".join(items) or _NONE


def check_spelling(text: str) -> str:
    if text != _NONE and not all(map(_ITEM.fullmatch, text.split(","))):
        raise BadInput(f"'{text}' is not {_NONE}, or a list of writes such as 5,7-9,12@4096+512")
    return text


def parse(history: History, time_ns: int, text: str) -> State:
    """Refuses a state that NVMe does not allow."""
    if time_ns > history.end_ns:
        raise BadInput(f"--at: the work ends before {time_ns}ns")
    at_risk = {change.number: change for change in history.at_risk(time_ns)}
    losses = []
    for item in filter(None, map(_ITEM.fullmatch, text.split(","))):
        for number in range(int(item[1]), int(item[2] or item[1]) + 1):
            if not (change := at_risk.get(number)):
                raise BadInput(f"--lose: at {time_ns}ns write {number} is durable, or not yet sent")
            loss = (
                Loss(number, int(item[3]), int(item[3]) + int(item[4]))
                if item[3]
                else whole(change)
            )
            ends = whole(change)[1:]
            if any(
                edge not in ends and (edge % change.atom_bytes or not ends[0] < edge < ends[1])
                for edge in loss[1:]
            ):
                raise BadInput(f"--lose: {item[0]} is not whole atomic units of write {number}")
            losses.append(loss)
    given = state_of(time_ns, losses)
    if (allowed := sparing_commits(history, given)) != given:
        raise BadInput(
            "--lose: a read with FUA has committed part of that. The nearest allowed state is "
            f"--lose {spell(history, allowed.losses)}"
        )
    return given
