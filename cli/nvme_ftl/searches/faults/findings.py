# SPDX-License-Identifier: MIT
"""What a fault test tried and found, as data and in words."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...results import faults
from ..trials import findings
from .choice import Choice

_MOST_NAMED = 5


@dataclass
class Attempt:
    choice: Choice
    failure: str | None  # why the check failed
    strike: dict[str, Any] | None = None  # the first, as a result has it
    owners: Sequence[str] = ()  # of the blocks that it struck
    status: int | None = None  # the work's, if it got to its end
    told: Sequence[str] | None = None  # the system calls that failed, if they are known
    is_cut: bool = False
    folder: Path | None = None  # kept after a failure
    shell_command: str = ""

    @property
    def drive(self) -> int:
        return self.choice.drive

    @property
    def name(self) -> str:
        return self.choice.spec + f" on nvme{self.choice.drive}" * (self.choice.drive > 0)

    @property
    def flags(self) -> list[str]:
        return [f"--fault={self.choice.spec}"]

    def as_json(self) -> dict[str, Any]:
        return {
            "fault": self.choice.spec,
            "drive": self.choice.drive,
            "passed": not self.failure,
            "block": self.choice.block,
            "strike": self.strike,
            "owners": list(self.owners),
            "status": self.status,
            "told": self.told,
            "cut": self.is_cut,
        }

    def _what_was_told(self) -> list[str]:
        if self.is_cut:
            return ["The power was then cut."]
        lines = []
        if self.told is not None:
            said = "; ".join(self.told[:_MOST_NAMED]) or "nothing: no system call failed"
            lines.append(f"The work was told {'that ' * bool(self.told)}{said}.")
        return lines + [f"The work exited with status {self.status}."] * (self.status is not None)

    def story(self) -> str:
        lines = [f"FAILED under the fault {self.name}: {self.failure}".rstrip()]
        if self.strike:
            where = f", in {', and '.join(self.owners[:_MOST_NAMED])}" * bool(self.owners)
            lines.append(f"It struck {faults.struck(self.strike)}{where}.")
        lines += self._what_was_told()
        if self.folder:
            lines.append(
                f"The drive, and the work's output, errors and kernel log, are in {self.folder}"
            )
        if self.shell_command:
            lines.append(f"To look at the drive, and leave it as it is:\n  {self.shell_command}")
        return "\n".join(lines)


@dataclass
class Findings(findings.Findings[Attempt]):
    possible: int = 0  # the faults and positions that there were to choose from

    def as_json(self) -> dict[str, Any]:
        return {
            "format": 1,
            "planned": self.planned,
            "possible": self.possible,
            "tries": [attempt.as_json() for attempt in self.attempts],
            "interrupted": self.is_interrupted,
        }

    def summary(self) -> str:
        failed = len(self.failures)
        counts = f"Faults: {len(self.attempts) - failed} passed, {failed} failed"
        if (untried := min(self.planned, self.possible) - len(self.attempts)) > 0:
            counts += f", {untried} not tried"
        blocks = Counter(each.choice.block for each in self.attempts if each.choice.block)
        spread = ", ".join(f"{count:,} in {block}" for block, count in blocks.most_common())
        tried = f"Tried {len(self.attempts):,} of {self.possible:,} possible faults: {spread}"
        return f"{tried}\n{counts}" if blocks else counts
