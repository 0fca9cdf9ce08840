# SPDX-License-Identifier: MIT
"""The outcomes of a sweep as a table, CSV and JSON, relative to one row."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from .. import fields, table, units
from .axes import Combination
from .engine import Outcome

_FORMAT = 1
_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")

# The default columns: a field, its heading, and the field that must be above 0 in some row.
_COLUMNS = [
    *(
        (f"host.{kind}.{figure}", f"{kind} {heading}", f"host.{kind}.requests")
        for kind in ("read", "write")
        for figure, heading in (
            ("iops", "IOPS"),
            ("latency_ns.mean", "mean"),
            ("latency_ns.p99", "p99"),
        )
    ),
    ("flash.write_amplification", "write amp.", "flash.programs"),
]


def _inert(cell: object) -> object:
    """Keeps a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


class Comparison:
    def __init__(
        self,
        rows: Sequence[Combination],
        outcomes: Sequence[Outcome],
        baseline: int,
        columns: Sequence[str] = (),
    ) -> None:
        self._rows = rows
        self._outcomes = outcomes
        self._baseline = baseline
        self._figures = [fields.flatten(outcome.result or {}) for outcome in outcomes]
        self._columns = (
            {name: name for name in columns}
            or {
                name: heading
                for name, heading, needed in _COLUMNS
                if any(figures.get(needed) for figures in self._figures)
            }
            or {"virtual_ns": "virtual time"}
        )

    def _ratio(self, figures: dict[str, Any], name: str) -> float | None:
        value, base = figures.get(name), self._figures[self._baseline].get(name)
        if isinstance(value, int | float) and isinstance(base, int | float) and base:
            return value / base
        return None

    def _cell(self, index: int, name: str) -> str:
        figures = self._figures[index]
        if name not in figures:
            return "failed" if self._outcomes[index].failure else "-"
        ratio = self._ratio(figures, name)
        change = "" if ratio is None or index == self._baseline else f"{ratio - 1:+.1%}"
        if ratio is not None and ratio >= 10:
            change = f"x{units.number(ratio)}"
        return f"{units.spell(name, figures[name])} {change:>7}"

    def as_table(self) -> str:
        keys = list(self._rows[0])
        lines = [["", *keys, *(heading + " " * 8 for heading in self._columns.values())]]
        for index, row in enumerate(self._rows):
            cells = [self._cell(index, name) for name in self._columns]
            lines.append(["*" if index == self._baseline else "", *row.values(), *cells])
        return table.render(lines, text_columns=1 + len(keys)) + "\n\n* the baseline row"

    def as_csv(self) -> str:
        """The varied keys, the outcome, the table's columns as ratios, then every field."""
        keys = list(self._rows[0])
        every = list({name: None for figures in self._figures for name in figures})
        every = [name for name in every if name not in keys]
        text = io.StringIO()
        writer = csv.writer(text, lineterminator="\n")
        relative = [f"relative.{name}" for name in self._columns]
        writer.writerow(map(_inert, [*keys, "status", "error", *relative, *every]))
        for row, outcome, figures in zip(self._rows, self._outcomes, self._figures, strict=True):
            cells: list[object] = [*row.values()]
            cells += ["failed", str(outcome.failure)] if outcome.failure else ["ok", ""]
            cells += [self._ratio(figures, name) for name in self._columns]
            writer.writerow(map(_inert, cells + [figures.get(name) for name in every]))
        return text.getvalue()

    def as_json(self) -> str:
        runs = [
            {
                "settings": row,
                "status": "failed" if outcome.failure else "ok",
                "error": outcome.failure and str(outcome.failure),
                "folder": outcome.folder and "/".join(outcome.folder.parts[-2:]),
                "relative": {name: self._ratio(figures, name) for name in self._columns},
                "result": outcome.result,
            }
            for row, outcome, figures in zip(self._rows, self._outcomes, self._figures, strict=True)
        ]
        whole = {"format": _FORMAT, "baseline": self._baseline, "runs": runs}
        return json.dumps(whole, indent=2) + "\n"
