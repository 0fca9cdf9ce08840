# SPDX-License-Identifier: MIT
"""Our figures beside the paper's."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ...support import table
from ...support.errors import BadInput
from .file import Figure
from .formula import Formulas

TOLERANCE = 0.15
MISSES = ("off", "opposite", "undefined", "differs")
_MOST_LABELS = 6


class Row(NamedTuple):
    figure: str
    case: str
    unit: str
    paper: Any  # a number, a range, some labels, or None
    ours: float | str | None
    difference: float | None  # relative to the paper's figure, or to the nearer end of its range
    verdict: str
    why: str = ""  # for a miss
    on_others: bool = False  # on traces that are not the paper's, and so left out of the count
    cautions: str = ""  # of the experiments that it comes from


def _judge(ours: float | str, paper: Any, neutral: float | None) -> tuple[float | None, str]:
    if paper is None:
        return None, ""
    if isinstance(paper, str) and isinstance(ours, str):
        theirs, found = set(paper.split()), set(ours.split())
        return None, "same" if found == theirs else "overlaps" if found & theirs else "differs"
    ends = paper if isinstance(paper, list) and len(paper) == 2 else [paper]
    if not isinstance(ours, str) and any(isinstance(end, str) for end in ends):
        raise BadInput(f"the paper's figure, {paper!r}, must be a number, without quotes")
    if isinstance(ours, str) or not all(isinstance(end, int | float) for end in ends):
        raise BadInput(f"the paper's figure, {paper!r}, cannot be compared with ours, {ours!r}")
    if math.isnan(ours):
        return None, "undefined"
    nearest = min(max(ours, min(ends)), max(ends))
    difference = ours / nearest - 1 if nearest else None
    if neutral is not None and (ours - neutral) * (nearest - neutral) < 0:
        return difference, "opposite"
    close = ours == nearest or (difference is not None and abs(difference) <= TOLERANCE)
    return difference, "close" if close else "off"


def _by_case(figure: Figure, given: Any, cases: Sequence[str]) -> dict[str, Any]:
    """A key of a table applies to each case that has all of its labels."""
    found: dict[str, Any] = {}
    for key, value in (given if isinstance(given, Mapping) else {"": given}).items():
        matching = [case for case in cases if set(key.split()) <= set(case.split())]
        if key and not matching:
            raise BadInput(f"{figure.name}: the case '{key}' is not one of {', '.join(cases)}")
        found |= dict.fromkeys(matching, value)
    return found


def rows(
    figure: Figure,
    formulas: Formulas,
    on_others: Collection[str],
    cautions: Mapping[str, Sequence[str]],
) -> Iterator[Row]:
    """`on_others` names the experiments whose traces are not the paper's."""
    formulas.used.clear()
    cells = formulas.evaluate(figure.value).cells
    cases = {" ".join(labels): value for labels, value in cells.items()}
    papers = _by_case(figure, figure.paper, list(cases))
    reasons = _by_case(figure, figure.why, list(cases))
    is_other = not formulas.used.isdisjoint(on_others)
    doubts = " | ".join(each for name in sorted(formulas.used) for each in cautions.get(name, ()))
    for case, value in cases.items():
        ours = value * 100 if figure.unit == "%" and not isinstance(value, str) else value
        difference, verdict = _judge(ours, papers.get(case), figure.neutral)
        known = ours if isinstance(ours, str) or math.isfinite(ours) else None
        why = " ".join(str(reasons.get(case) or "").split()) if verdict in MISSES else ""
        yield Row(
            figure.name,
            case,
            figure.unit,
            papers.get(case),
            known,
            difference,
            verdict,
            why,
            is_other,
            doubts,
        )


class Count(NamedTuple):
    """A tally of the figures for which the paper has a number."""

    numeric: int
    close: int
    opposite: int

    def sentence(self) -> str:
        return (
            f"{self.close} of {self.numeric} numeric figures are within {TOLERANCE:.0%} of the "
            f"paper's, and {self.opposite} point the opposite way."
        )


def count(all_rows: Sequence[Row]) -> Count:
    """Without the rows that depart from the paper's set-up: causes and other traces."""
    verdicts = [
        row.verdict
        for row in all_rows
        if not (
            isinstance(row.paper, str | None) or row.on_others or row.figure.startswith("Cause")
        )
    ]
    return Count(len(verdicts), verdicts.count("close"), verdicts.count("opposite"))


def reasons(all_rows: Sequence[Row]) -> dict[str, list[str]]:
    """Each reason that the study gives, with the figures whose misses it explains."""
    found: dict[str, dict[str, None]] = {}
    for row in all_rows:
        if row.why:
            found.setdefault(row.why, {})[row.figure] = None
    return {why: list(names) for why, names in found.items()}


def spell(value: Any, unit: str) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        labels = value.split()
        more = f" and {len(labels) - _MOST_LABELS} more" if len(labels) > _MOST_LABELS else ""
        return " ".join(labels[:_MOST_LABELS]) + more
    if isinstance(value, list):
        return f"{spell(value[0], '')} to {spell(value[1], unit)}"
    digits = f"{value:,.0f}" if abs(value) >= 999.5 else f"{value:.3g}"
    return digits + unit if unit in ("", "%", "x") else f"{digits} {unit}"


def render(all_rows: Sequence[Row]) -> str:
    lines = [["", "paper", "ours", "difference", ""]]
    for index, row in enumerate(all_rows):
        if row.case and (index == 0 or all_rows[index - 1].figure != row.figure):
            lines.append([row.figure, "", "", "", ""])
        lines.append(
            [
                f"  {row.case}" if row.case else row.figure,
                spell(row.paper, row.unit),
                spell(row.ours, row.unit),
                "" if row.difference is None else f"{row.difference:+.0%}",
                row.verdict + " !" * bool(row.cautions),
            ]
        )
    return table.render(lines)
