# SPDX-License-Identifier: MIT
"""What the calls return. A table is a pandas frame, or without pandas a list of dicts."""

import importlib.util
import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..results import fields, result, summary


def table(rows: Iterable[Mapping[str, Any]]) -> Any:
    listed = list(map(dict, rows))
    return (
        importlib.import_module("pandas").DataFrame(listed)
        if importlib.util.find_spec("pandas")
        else listed
    )


class Result(result.Result):
    """A run's figures by field, as in result["host.write.iops"]. str() gives the summary."""

    def __init__(
        self, text: str, notes: Iterable[str], warnings: Iterable[str], folder: Path | None
    ) -> None:
        super().__init__(text)
        self.notes = list(notes)  # all that the command would have said
        self.warnings = list(dict.fromkeys([*warnings, *self.cautions]))
        self.folder = folder  # of the run's files, if it has any
        self.next_drives: list[Result] = []  # the results of the guest's further drives
        self.status = 0  # of a script or a command
        self.stdout = self.stderr = ""  # of exec()

    def _parts(self, group: str, noun: str) -> Any:
        parts = self.tree.get(group, {})
        return table({noun: name, **fields.flatten(part)} for name, part in parts.items())

    @property
    def flows(self) -> Any:
        """A table with a row for each flow, if there were several."""
        return self._parts("flows", "flow")

    @property
    def phases(self) -> Any:
        """A table with a row for each phase."""
        return self._parts("phases", "phase")

    @property
    def fio(self) -> dict[str, Any]:
        """fio's own report, of a run(fio=...)."""
        if not (self.folder and (self.folder / "fio.json").exists()):
            raise AttributeError("only run(fio=...) has a report of fio's")
        report: dict[str, Any] = json.loads((self.folder / "fio.json").read_text())
        return report

    def __str__(self) -> str:
        return summary.render(self.tree)

    def __repr__(self) -> str:
        return f"<Result of {len(self)} fields>"


@dataclass
class Comparison:
    """A sweep. str() gives the command's table."""

    table: Any = field(repr=False)  # the rows and columns of compare.csv
    results: list[Result | None]  # by row; None for one that failed
    text: str = field(repr=False)
    notes: list[str]
    warnings: list[str]
    cautions: list[str]  # each kind once, with the rows that it holds for

    def __str__(self) -> str:
        return self.text


@dataclass
class CrashReport:
    """What crash_test() found."""

    planned: int  # cuts that were to be tried
    distinct: int  # states that were checked
    cuts: Any  # a table of those that were tried, as in crash-test.json
    failures: list[str]  # for each, what the check said, what was lost, and how to repeat it
    notes: list[str]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return not self.failures


@dataclass
class FaultReport:
    """What fault_test() found."""

    possible: int  # the faults and positions that there were to choose from
    tries: Any  # a table of those that were tried, as in fault-test.json
    failures: list[str]  # for each, what the check said, what was struck, and how to repeat it
    notes: list[str]
    warnings: list[str]

    @property
    def passed(self) -> bool:
        return not self.failures
