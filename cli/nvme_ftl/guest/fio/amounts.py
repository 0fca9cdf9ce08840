# SPDX-License-Identifier: MIT
"""How far a job reaches and how long it runs, as far as its options tell."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from ..relay import Served
from .reading import Option, number, text

_PERCENTS = 2**64 - 1  # fio stores N% as this less N
_ZONES = 2**63  # and N zones as this plus N
DEFAULT_BLOCK_BYTES = 4096
_MOST_SHARE = 0.99


def size_bytes(options: Mapping[str, Option], name: str, whole_bytes: int) -> int:
    """Zones count for nothing unless the job gives their size."""
    value = number(options, name)
    if _ZONES <= value < _ZONES + 2**32:
        return (value - _ZONES) * number(options, "zonesize")
    return whole_bytes * (_PERCENTS - value) // 100 if is_share(options, name) else value


def clones(options: Mapping[str, Option]) -> int:
    return number(options, "numjobs") or 1


def is_share(options: Mapping[str, Option], name: str) -> bool:
    return number(options, name) >= _PERCENTS - 2**20


def regions(options: Mapping[str, Option], capacity_bytes: int, devices: int) -> list[range]:
    """The bytes that each clone addresses on each of its devices, even beyond their ends."""
    first_bytes = size_bytes(options, "offset", capacity_bytes)
    step_bytes = size_bytes(options, "offset_increment", capacity_bytes)
    span_bytes = size_bytes(options, "size", capacity_bytes) // devices
    found = []
    for start in (first_bytes + clone * step_bytes for clone in range(clones(options))):
        end = start + span_bytes if span_bytes else capacity_bytes
        if is_share(options, "size"):  # which means the same on any drive: up to its end at most
            end = min(end, capacity_bytes)
        found.append(range(start, max(number(options, "filesize") or end, start + 1)))
    return found


def file_bytes(options: Mapping[str, Option]) -> int:
    """Returns the total size of one clone's files."""
    each_bytes = number(options, "filesize")
    return each_bytes * (number(options, "nrfiles") or 1) or size_bytes(options, "size", 0)


class Length(NamedTuple):
    """A job's limits. It ends at whichever comes first, and 0 means no limit."""

    time_ns: int
    size_bytes: int


def length(options: Mapping[str, Option], capacity_bytes: int) -> Length:
    time_us = number(options, "runtime")
    time_ns = time_us and 1000 * (
        time_us + number(options, "ramp_time") + number(options, "startdelay")
    )
    if (number(options, "time_based") and time_us) or "read_iolog" in options:
        return Length(time_ns, 0)
    span_bytes = (
        size_bytes(options, "size", capacity_bytes) or file_bytes(options) or capacity_bytes
    )
    total_bytes = size_bytes(options, "io_size", span_bytes) or span_bytes
    if requests := number(options, "number_ios"):
        total_bytes = min(total_bytes, requests * (number(options, "bs") or DEFAULT_BLOCK_BYTES))
    if text(options, "verify") and "write" in text(options, "rw"):
        total_bytes *= 2
    return Length(time_ns, total_bytes * clones(options) * (number(options, "loops") or 1))


def groups(jobs: Iterable[Mapping[str, Option]]) -> list[list[Mapping[str, Option]]]:
    """Splits the jobs into those that run together. Each `stonewall` starts a group."""
    found: list[list[Mapping[str, Option]]] = []
    for options in jobs:
        if not found or number(options, "stonewall"):
            found.append([])
        found[-1].append(options)
    return found


class ShareDone:
    """Follows a run through its groups, each of which `stonewall` starts and counts the same."""

    def __init__(
        self, jobs: Sequence[Mapping[str, Option]], capacity_bytes: int, is_told: bool
    ) -> None:
        """With `is_told` the bytes are those that fio tells of, and not those of the drive."""
        self._is_told = is_told
        lengths = [[length(job, capacity_bytes) for job in group] for group in groups(jobs)]
        self._groups = [
            Length(
                max(job.time_ns for job in group),
                sum(job.size_bytes for job in group) if all(job.size_bytes for job in group) else 0,
            )
            for group in lengths
        ]
        self._group = 0
        self._start = (0.0, 0.0)  # of that group, as a Length

    def __call__(self, served: Served, told_bytes: float | None = None) -> float | None:
        total_bytes = told_bytes if self._is_told else served.size_bytes
        if total_bytes is None or not all(map(any, self._groups)):
            return None
        time_ns, moved_bytes = served.time_ns - self._start[0], total_bytes - self._start[1]
        limits = zip((time_ns, moved_bytes), self._groups[self._group], strict=True)
        share = max(done / limit for done, limit in limits if limit)
        if share >= 1 and self._group + 1 < len(self._groups):
            self._start = (self._start[0] + time_ns / share, self._start[1] + moved_bytes / share)
            self._group += 1
            return self(served, told_bytes)
        return min(max(self._group + share, 0) / len(self._groups), _MOST_SHARE)
