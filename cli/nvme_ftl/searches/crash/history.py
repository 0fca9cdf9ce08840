# SPDX-License-Identifier: MIT
"""What some work asked of its drives, as hw-nvme-ftl/history.c keeps it, and NVMe's promises.

A change is durable once it has completed with FUA, or on a drive with no volatile cache; or once a
flush of its namespace has completed that was sent after it did. A shutdown of the controller is a
flush of all, and a read with FUA commits the sectors that it reads. Times count from the job's
start. A cut at an instant comes before all that happens at that instant.

A zone's reset or finish is durable once it has completed, and whatever is durable in a zone makes
all before it so. An order that manages namespaces, or sanitizes, is durable at once.
"""

import bisect
import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple


class ZoneShape(NamedTuple):
    size_bytes: int
    capacity_bytes: int
    most_active: int  # 0 is no limit


class Promises(NamedTuple):
    """What one drive promises about a power cut."""

    has_volatile_cache: bool
    sector_bytes: int
    atomic_bytes: int  # 0 if only a sector is atomic
    zones: ZoneShape | None = None

    def write_atom_bytes(self, offset_bytes: int, size_bytes: int, sector_bytes: int) -> int:
        """A write within one atomic unit is whole. NVMe promises no other more than its sectors."""
        atomic_bytes = max(self.atomic_bytes, sector_bytes)
        is_atomic = offset_bytes % atomic_bytes + size_bytes <= atomic_bytes
        return atomic_bytes if is_atomic else sector_bytes


class Commit(NamedTuple):
    """The part of a change that a read with FUA made durable."""

    time_ns: int
    start_bytes: int
    end_bytes: int


@dataclass
class Change:
    """A write, or a range that is trimmed, zeroed or spoiled, a zone's change, or an order."""

    time_ns: int
    drive: int
    offset_bytes: int
    size_bytes: int
    data_at: int | None  # in its drive's file of data; None for zeroes
    atom_bytes: int
    durable_ns: float = math.inf
    number: int = 0  # from 1, in the order of arrival at any drive
    zone: int | None = None
    zone_step: str = ""  # "reset", "finish", or "finish if active"
    commits: tuple[Commit, ...] = ()
    spoils: bool = False  # it is a Write Uncorrectable
    order: str = ""
    nsid: int = 1
    namespace_bytes: int = 0  # its offset there

    @property
    def end_bytes(self) -> int:
        return self.offset_bytes + self.size_bytes

    @property
    def atom_count(self) -> int:
        return (self.end_bytes - 1) // self.atom_bytes - self.offset_bytes // self.atom_bytes + 1

    def atom_start(self, index: int) -> int:
        """`atom_count` gives its end."""
        aligned = (self.offset_bytes // self.atom_bytes + index) * self.atom_bytes
        return min(max(aligned, self.offset_bytes), self.end_bytes)

    def commit(self, read: range, time_ns: int) -> None:
        """Makes the atoms that overlap those bytes durable, and in a zone all before them too."""
        if max(read.start, self.offset_bytes) >= min(read.stop, self.end_bytes):
            return
        start_bytes = 0 if self.zone is not None else read.start - read.start % self.atom_bytes
        end_bytes = read.stop + -read.stop % self.atom_bytes
        if start_bytes <= self.offset_bytes and self.end_bytes <= end_bytes:
            self.durable_ns = min(self.durable_ns, time_ns)
        elif self.durable_ns > time_ns:
            self.commits += (Commit(time_ns, start_bytes, end_bytes),)


@dataclass
class _Command:
    changes: list[Change] = field(default_factory=list)
    is_durable_when_done: bool = False
    flushes_until: dict[int, int] = field(default_factory=dict)  # as _Unflushed.marks() gives it
    read: range = range(0)  # the bytes of a read with FUA
    reads_until: int = 0  # the number of the last change that was sent before that read


class _Unflushed:
    """Each namespace's changes that have completed, and that no flush has covered yet."""

    def __init__(self) -> None:
        self._completed: dict[int, list[Change]] = defaultdict(list)
        self._flushed: dict[int, int] = defaultdict(int)

    def __iter__(self) -> Iterator[Change]:
        for nsid, changes in self._completed.items():
            yield from changes[self._flushed[nsid] :]

    def add(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self._completed[change.nsid].append(change)

    def marks(self, nsid: int | None = None) -> dict[int, int]:
        """Counts what has completed so far, in one namespace or in each."""
        return {n: len(changes) for n, changes in self._completed.items() if nsid in (n, None)}

    def take(self, marks: dict[int, int]) -> list[Change]:
        taken = []
        for nsid, count in marks.items():
            taken += self._completed[nsid][self._flushed[nsid] : count]
            self._flushed[nsid] = max(self._flushed[nsid], count)
        return taken


def _zone_changes(kind: str, whole: Change, shape: ZoneShape, opened: set[int]) -> list[Change]:
    """Gives a change for each zone that the command names. `opened` tracks explicit opens."""
    zones = range(whole.offset_bytes // shape.size_bytes, whole.end_bytes // shape.size_bytes)
    if kind == "open-zone":
        opened.update(zones if len(zones) == 1 else ())
        return []
    changes = []
    for zone in zones:
        is_certain = kind == "reset-zone" or len(zones) == 1 or zone in opened
        step = kind.removesuffix("-zone") if is_certain else "finish if active"
        size_bytes = shape.size_bytes
        changes.append(
            Change(
                whole.time_ns,
                whole.drive,
                zone * size_bytes,
                size_bytes,
                None,
                size_bytes,
                zone=zone,
                zone_step=step,
                namespace_bytes=zone * size_bytes,
            )
        )
    opened.difference_update(zones)
    return changes


def _without_refused(events: list[list[str]]) -> list[list[str]]:
    """Marks refused commands, and makes appends writes. A refused write still has its data."""
    ends = {event[3]: event for event in events if event[2] in ("done", "failed", "refused")}
    for event in events:
        end = ends.get(event[3]) if len(event) > 5 else None
        if event[2] == "append":
            event[2], event[4] = ("write", end[4]) if end else ("unused", event[4])
        if end and end[2] == "refused":
            event[2] = "unused" if event[2] == "write" else "refused"
    return events


def _with_one_end(logs: list[list[list[str]]]) -> list[list[list[str]]]:
    """Gives all drives one end, and drops a shutdown after which nothing is sent or printed.

    No check can tell that shutdown from the instant before, so it would only add an empty interval.
    """
    events = [event for log in logs for event in log]
    end = max((event[0] for event in events), key=int)
    for event in events:
        event[0] = end if event[2] == "end" else event[0]
    last_sent = max((int(event[0]) for event in events if len(event) > 5), default=0)
    printed = max(int(event[1]) for event in events)
    return [
        [e for e in log if e[2] != "shutdown" or int(e[0]) < last_sent or int(e[1]) < printed]
        for log in logs
    ]


class History:
    def __init__(self, logs: Sequence[Iterable[str]], promises: Sequence[Promises]) -> None:
        """A log and the promises of each drive."""
        self.promises = promises
        self.has_zones = any(promised.zones for promised in promises)
        self.changes: list[Change] = []
        self._printed: dict[int, int] = {}  # by time, the console's bytes before its first event
        self._resets_ns: list[int] = []
        self._edges_ns: set[int] = set()
        self._origin_ns = self.end_ns = 0
        events = _with_one_end([[line.split() for line in log] for log in logs])
        for drive, (log, promised) in enumerate(zip(events, promises, strict=True)):
            self._read(drive, _without_refused(log), promised)
        self.changes.sort(key=lambda change: change.time_ns)
        for number, change in enumerate(self.changes, 1):
            change.number = number
        soonest_ns: dict[tuple[int, int], float] = {}
        for change in reversed(self.changes):
            if change.zone is not None:
                later_ns = soonest_ns.get((change.drive, change.zone), math.inf)
                change.durable_ns = min(change.durable_ns, later_ns)
                soonest_ns[change.drive, change.zone] = min(
                    [change.durable_ns, *(commit.time_ns for commit in change.commits)]
                )
        self.start_ns = max(self._resets_ns)  # no cut comes before the last reset
        self._times_ns = sorted(self._printed)

    def _read(self, drive: int, events: list[list[str]], promised: Promises) -> None:
        if drive == 0:
            self._origin_ns = next(int(event[0]) for event in events if event[2] == "reset")
        commands: dict[str, _Command] = {}
        unflushed = _Unflushed()
        opened: set[int] = set()
        data_at = 0
        for stamp, printed, kind, *rest in events:
            time_ns = int(stamp) - self._origin_ns
            if kind == "end":  # which follows all that its instant holds
                time_ns = self.end_ns = max(self.end_ns, time_ns + 1)
            self._printed[time_ns] = min(self._printed.get(time_ns, int(printed)), int(printed))
            if kind == "reset":
                self._resets_ns.append(time_ns)
                continue
            self._edges_ns.add(time_ns - (kind == "end"))
            if kind == "flush":
                marks = unflushed.marks(int(rest[5]) if rest[5:] else None)
                commands[rest[0]] = _Command(flushes_until=marks)
            elif kind == "read":
                read = range(int(rest[1]), int(rest[1]) + int(rest[2]))
                commands[rest[0]] = _Command(read=read, reads_until=len(self.changes))
            elif kind == "manage":
                number = len(self.changes) + 1
                order = Change(time_ns, drive, 0, 1, None, 1, time_ns, number, order=" ".join(rest))
                self.changes.append(order)
            elif kind in ("write", "zero", "spoil"):
                command = commands.setdefault(rest[0], _Command())
                command.is_durable_when_done = rest[3] == "fua" or not promised.has_volatile_cache
                offset_bytes, size_bytes = int(rest[1]), int(rest[2])
                is_write = kind == "write"
                place = [int(word) for word in rest[4:]] or [promised.sector_bytes, 1, offset_bytes]
                atom_bytes, nsid, namespace_bytes = place
                if is_write:
                    atom_bytes = promised.write_atom_bytes(offset_bytes, size_bytes, atom_bytes)
                command.changes.append(
                    Change(
                        time_ns,
                        drive,
                        offset_bytes,
                        size_bytes,
                        data_at if is_write else None,
                        atom_bytes,
                        number=len(self.changes) + 1,
                        zone=offset_bytes // promised.zones.size_bytes if promised.zones else None,
                        spoils=kind == "spoil",
                        nsid=nsid,
                        namespace_bytes=namespace_bytes,
                    )
                )
                self.changes.append(command.changes[-1])
                data_at += size_bytes * is_write
            elif kind == "unused":
                data_at += int(rest[2])
            elif kind.endswith("-zone") and promised.zones:
                named = Change(time_ns, drive, int(rest[1]), int(rest[2]), None, 1)
                changes = _zone_changes(kind, named, promised.zones, opened)
                commands[rest[0]] = _Command(changes, is_durable_when_done=True)
                self.changes += changes
            elif kind in ("done", "shutdown"):
                command = commands.pop(rest[0]) if rest else _Command([], False, unflushed.marks())
                made_durable = unflushed.take(command.flushes_until)
                if command.is_durable_when_done:
                    made_durable += command.changes
                else:
                    unflushed.add(command.changes)
                for change in made_durable:
                    change.durable_ns = min(change.durable_ns, time_ns)
                for change in unflushed if command.read else ():
                    if change.number <= command.reads_until:
                        change.commit(command.read, time_ns)

    def printed_bytes(self, time_ns: int) -> int:
        """Returns the console's length at the first event from that time on."""
        index = min(bisect.bisect_left(self._times_ns, time_ns), len(self._times_ns) - 1)
        return self._printed[self._times_ns[index]]

    def sent_before(self, time_ns: int) -> list[Change]:
        return self.changes[: bisect.bisect_left(self.changes, time_ns, key=lambda c: c.time_ns)]

    def at_risk(self, time_ns: int) -> list[Change]:
        """Returns the changes that a cut at that time may lose, in whole or in part."""
        return [change for change in self.sent_before(time_ns) if change.durable_ns >= time_ns]

    def interval_ends_ns(self) -> list[int]:
        """The last instant before each flush, or other promise, completes; and the work's end.

        Whatever a cut may leave within an interval it may leave at its end too, by when the work
        has promised the most.
        """
        ends_ns = {int(c.durable_ns) for c in self.changes if c.time_ns < c.durable_ns < math.inf}
        ends_ns |= {commit.time_ns for change in self.changes for commit in change.commits}
        return sorted(end_ns for end_ns in {*ends_ns, self.end_ns} if end_ns > self.start_ns)

    def edges_ns(self) -> list[int]:
        """Arrivals and completions of changes and flushes since the last reset, and the end."""
        return sorted(time_ns for time_ns in self._edges_ns if time_ns >= self.start_ns)

    def has_changes_to_cut(self) -> bool:
        return any(change.time_ns >= self.start_ns for change in self.changes)
