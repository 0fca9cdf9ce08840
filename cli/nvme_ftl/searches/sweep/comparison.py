# SPDX-License-Identifier: MIT
"""The outcomes of a sweep as a table, CSV and JSON, each row relative to its baseline."""

from collections.abc import Sequence

from ...results import cautions, fields, metrics, trust
from ...support import output, table, units
from ...support.errors import BadInput
from . import pareto
from .axes import Combination
from .engine import Outcome

_FORMAT = 1


class Comparison:
    def __init__(
        self,
        rows: Sequence[Combination],
        outcomes: Sequence[Outcome],
        baselines: Sequence[int],
        columns: Sequence[str] = (),
        goals: Sequence[pareto.Goal] = (),
    ) -> None:
        self._rows = rows
        self.outcomes = outcomes
        self._baselines = baselines
        self._asked = [*columns, *(goal.field for goal in goals)]
        self.cautions = cautions.of_many((each.run.label, each.cautions) for each in outcomes)
        self._seed_count = max(len(outcome.seeds) for outcome in outcomes)
        self._figures = [fields.measured(outcome.result or {}) for outcome in outcomes]
        self._columns = (
            {name: name for name in columns}
            or {
                name: heading
                for name, heading, needed in fields.USUAL_COLUMNS
                if any(figures.get(needed) for figures in self._figures)
            }
            or {"virtual_ns": "virtual time"}
        )
        if not columns:
            own = [name for figures in self._figures for name in figures]
            self._columns = {n: n for n in own if n.startswith(metrics.PREFIX)} | self._columns
            self._columns |= {name: name for name in own if name == "fairness"}
            self._columns |= {
                name: f"{drive} {fields.HEADINGS[its]}"
                for name in own
                for drive, its in [fields.drive_of(name)]
                if drive and its in fields.HEADINGS and its.endswith(".p99")
            }
        self._columns |= {
            goal.field: goal.field for goal in goals if goal.field not in self._columns
        }
        self._errors = [
            str(outcome.failure) if outcome.failure else trust.failed_requests(figures)
            for outcome, figures in zip(outcomes, self._figures, strict=True)
        ]
        # The requests that a failing drive does serve may be the quickest of all.
        ranked = [
            {} if error else each for error, each in zip(self._errors, self._figures, strict=True)
        ]
        self._ranks = pareto.rank_results(ranked, goals) if goals else None

    def remarks(self) -> list[str]:
        """Returns the runs' notes, each once, however many runs it is true of."""
        labels: dict[str, list[str]] = {}
        for outcome in self.outcomes:
            said = [f"failed: {outcome.failure}"] if outcome.failure else outcome.notes
            for remark in dict.fromkeys(said):
                labels.setdefault(remark, []).append(outcome.run.label)
        return [
            remark
            if len(others) + 1 == len(self.outcomes)
            else f"{first}{f' and {len(others)} more' if others else ''}: {remark}"
            for remark, (first, *others) in labels.items()
        ]

    def require_columns(self) -> None:
        """A metric, a flow or a phase can be known to be missing only after the runs."""
        given = {name: None for each in self.outcomes for name in fields.flatten(each.result or {})}
        for name in () if any(each.failure for each in self.outcomes) else self._asked:
            if lack := fields.lacking_name(name, given):
                raise BadInput(f"no run has {name}: {lack}")

    def _status(self, index: int) -> str:
        return (
            "failed" if self.outcomes[index].failure else "errors" if self._errors[index] else "ok"
        )

    def _marks(self, index: int) -> str:
        is_baseline = self._baselines[index] == index
        return "*" * is_baseline + "!" * bool(self.outcomes[index].cautions)

    def _rank(self, index: int) -> dict[str, int | None]:
        return {"pareto_rank": self._ranks[index]} if self._ranks else {}

    def _ratio(self, index: int, name: str) -> float | None:
        value, base = (self._figures[row].get(name) for row in (index, self._baselines[index]))
        if isinstance(value, int | float) and isinstance(base, int | float) and base:
            return value / base
        return None

    def _cell(self, index: int, name: str) -> str:
        figures = self._figures[index]
        if name not in figures:
            return "failed" if self.outcomes[index].failure else "-" + " " * 8
        ratio = self._ratio(index, name)
        change = "" if ratio is None or index == self._baselines[index] else units.change(ratio)
        half = self.outcomes[index].intervals.get(name)
        spread = "" if half is None else f" ± {units.spell(name, half)}"
        return f"{units.spell(name, figures[name])}{spread} {change:>7}"

    def as_table(self) -> str:
        keys = list(self._rows[0])
        lines = [["", *keys, *(heading + " " * 8 for heading in self._columns.values())]]
        lines[0] += ["Pareto rank"] if self._ranks else []
        for index, row in enumerate(self._rows):
            cells = [self._cell(index, name) for name in self._columns]
            cells += ["-" if rank is None else str(rank) for rank in self._rank(index).values()]
            lines.append([self._marks(index), *row.values(), *cells])
        key = "* the baseline row"
        if len(set(self._baselines)) > 1:
            key = "* the baseline of the rows that differ from it only in the keys of --relative-to"
        if self._seed_count:
            key += f"; each figure is the mean of {self._seed_count} seeds ± its 95% interval"
        key += "".join(f"\n! {caution}" for caution in self.cautions)
        return table.render(lines, text_columns=1 + len(keys)) + f"\n\n{key}"

    def as_rows(self) -> list[Sequence[object]]:
        """A heading and the rows: the varied keys, the outcome, the table's columns as ratios and
        their intervals, and then every field."""
        keys = list(self._rows[0])
        results = [outcome.result or {} for outcome in self.outcomes]
        every = list({name: None for result in results for name in fields.flatten(result)})
        every = [name for name in every if name not in keys]
        relative = [f"relative.{name}" for name in self._columns]
        spread = self._columns if self._seed_count else {}
        lines: list[Sequence[object]] = [
            [
                *keys,
                "status",
                "error",
                "cautions",
                *self._rank(0),
                *relative,
                *(f"interval.{name}" for name in spread),
                *every,
            ]
        ]
        for index, (outcome, figures) in enumerate(zip(self.outcomes, self._figures, strict=True)):
            cells: list[object] = [*self._rows[index].values()]
            cells += [self._status(index), self._errors[index] or "", " | ".join(outcome.cautions)]
            cells += self._rank(index).values()
            cells += [self._ratio(index, name) for name in self._columns]
            cells += map(outcome.intervals.get, spread)
            lines.append(cells + [figures.get(name) for name in every])
        return lines

    def as_csv(self) -> str:
        return table.as_csv(self.as_rows())

    def as_json(self) -> str:
        runs = [
            {
                "settings": self._rows[index],
                "status": self._status(index),
                "error": self._errors[index],
                "baseline": self._baselines[index],
                "folder": outcome.folder and "/".join(outcome.folder.parts[-2:]),
                **self._rank(index),
                "relative": {name: self._ratio(index, name) for name in self._columns},
                **(
                    {"seeds": outcome.seeds, "interval": outcome.intervals} if outcome.seeds else {}
                ),
                "result": outcome.result,
            }
            for index, outcome in enumerate(self.outcomes)
        ]
        whole = {"format": _FORMAT, "baseline": self._baselines[0], "runs": runs}
        return output.as_json(whole)
