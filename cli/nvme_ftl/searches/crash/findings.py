# SPDX-License-Identifier: MIT
"""What a crash test tried and found, as data and in words."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...guest import owners
from ...results.explain.owners import whose
from ...support import table, units
from ..trials import findings
from .history import History
from .state import Loss, whole

_MOST_LISTED = 20
_PAGE_BYTES = 4096
_SCOPE = (
    "The verdict holds for this file system, if the work uses one, with this kernel and these "
    "mount options: another may keep less of what was never synced."
)


class LostWrite(NamedTuple):
    number: int
    # "write", "trim" for any change to zeroes, "uncorrectable", or a zone's "reset" or "finish"
    kind: str
    drive: int
    time_ns: int
    offset_bytes: int
    size_bytes: int
    is_torn: bool  # only this part of it is lost
    owners: list[str]
    namespace: int = 1  # its NSID
    namespace_offset_bytes: int = 0


def tears_a_page(history: History, losses: Sequence[Loss]) -> bool:
    """Whether a write is torn that a drive with atomic writes of 4 KiB would have kept whole."""
    changes = ((loss, history.changes[loss.number - 1]) for loss in losses)
    return any(
        loss != whole(change)
        and change.data_at is not None
        and change.offset_bytes % _PAGE_BYTES + change.size_bytes <= _PAGE_BYTES
        for loss, change in changes
    )


def lost_writes(history: History, losses: Sequence[Loss], listing: str) -> list[LostWrite]:
    """`listing` has the owners of blocks, which only the first few are given."""
    described = []
    for index, loss in enumerate(losses):
        change = history.changes[loss.number - 1]
        found = owners.of_range(listing, change.drive, *loss[1:]) if index < _MOST_LISTED else []
        described.append(
            LostWrite(
                loss.number,
                change.zone_step.partition(" ")[0]
                or "uncorrectable" * change.spoils
                or ("trim" if change.data_at is None else "write"),
                change.drive,
                change.time_ns,
                loss.start_bytes,
                loss.end_bytes - loss.start_bytes,
                loss != whole(change),
                list(map(whose, found)),
                change.nsid,
                change.namespace_bytes + loss.start_bytes - change.offset_bytes,
            )
        )
    return described


@dataclass
class Attempt:
    time_ns: int
    lose: str | None  # as --lose takes it; None for a physical cut
    failure: str | None
    is_distinct: bool = True  # else its contents had been checked, with that failure
    folder: Path | None = None  # kept after a failure
    lost: list[LostWrite] | None = None  # if they are known
    sent: int = 0  # then, the changes that had reached the drives
    is_smallest: bool = False
    tears_a_page: bool = False
    shell_command: str = ""  # opens the kept images, and leaves them as they are
    drive: int = -1  # its flags go behind those of the last

    @property
    def name(self) -> str:
        return " ".join(self.flags)[:200]

    @property
    def flags(self) -> list[str]:
        return [f"--at={self.time_ns}ns", *([f"--lose={self.lose}"] if self.lose else [])]

    def as_json(self) -> dict[str, Any]:
        facts = {
            "time_ns": self.time_ns,
            "passed": not self.failure,
            "kind": "allowed" if self.lose else "drive",
            "lose": self.lose,
            "distinct": self.is_distinct,
        }
        return facts | (
            {"lost": [each._asdict() for each in self.lost]} if self.lost is not None else {}
        )

    def _losses(self) -> list[str]:
        if self.lost is None:
            return []
        if not self.lost:
            return ["The drive lost nothing: what the check lacks had not yet left the guest."]
        rows = [
            [
                f"{'part of ' * each.is_torn}{each.kind} {each.number}",
                f"sent at {each.time_ns:,} ns",
                f"/dev/nvme{each.drive}n{each.namespace}",
                f"{units.size(each.size_bytes)} at offset {each.namespace_offset_bytes:,}",
                ", ".join(each.owners),
            ]
            for each in self.lost[:_MOST_LISTED]
        ]
        fewest = (
            "; it passes if any one is kept too" if self.is_smallest and len(self.lost) > 1 else ""
        )
        count = len({each.number for each in self.lost})
        lines = [
            f"Lost, {count:,} of the {self.sent:,} writes and trims until then{fewest}:",
            table.render(rows, text_columns=5, indent="  "),
        ]
        lines += [f"  and {len(self.lost) - len(rows):,} more"] * (len(self.lost) > len(rows))
        if self.tears_a_page:
            lines.append(
                "NVMe lets a drive tear 4 KiB. If yours do not, --set host.atomic_write_size=4KiB."
            )
        return lines

    def story(self) -> str:
        kept = [f"The drive as the cut left it: {self.folder / 'drive.img'}"] if self.folder else []
        if self.shell_command:
            kept.append(f"To look at it, and leave it as it is:\n  {self.shell_command}")
        return "\n".join(
            [f"FAILED after a cut at {self.time_ns:,} ns: {self.failure}", *self._losses(), *kept]
        )


@dataclass
class Findings(findings.Findings[Attempt]):
    intervals: int = 0  # between flushes, in the whole work
    intervals_tried: set[int] = field(default_factory=set)
    is_exhausted: bool = False  # no further distinct state turned up

    @property
    def failures(self) -> list[Attempt]:
        return [attempt for attempt in super().failures if attempt.is_distinct]

    @property
    def distinct(self) -> int:
        return sum(attempt.is_distinct for attempt in self.attempts)

    def as_json(self) -> dict[str, Any]:
        return {
            "format": 1,
            "planned": self.planned,
            "cuts": [attempt.as_json() for attempt in self.attempts],
            "distinct": self.distinct,
            "intervals": self.intervals,
            "intervals_tried": len(self.intervals_tried),
            "exhausted": self.is_exhausted,
            "interrupted": self.is_interrupted,
        }

    def summary(self) -> str:
        failed = sum(bool(attempt.failure) for attempt in self.attempts)
        counts = f"Power cuts: {len(self.attempts) - failed} passed, {failed} failed"
        if (untried := self.planned - len(self.attempts)) > 0:
            counts += (
                "; no other state turned up" if self.is_exhausted else f", {untried} not tried"
            )
        lines = [_SCOPE] if self.attempts and not failed else []
        if self.intervals:
            lines.append(
                f"Distinct states: {self.distinct:,}, in {len(self.intervals_tried):,} of the "
                f"{self.intervals:,} intervals between flushes"
            )
        return "\n".join([*lines, counts])
