# SPDX-License-Identifier: MIT
"""Our figures beside the paper's."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .. import table
from ..errors import BadInput
from .file import Figure
from .formula import Formulas

TOLERANCE = 0.15
_MOST_LABELS = 6


class Row(NamedTuple):
    figure: str
    case: str
    unit: str
    paper: Any  # a number, a range, some labels, or None
    ours: float | str | None
    difference: float | None  # relative to the paper's figure, or to the nearer end of its range
    verdict: str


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


def _papers(figure: Figure, cases: Sequence[str]) -> dict[str, Any]:
    """A key of the paper's table applies to each case that has all of its labels."""
    papers: dict[str, Any] = {}
    for key, value in (
        figure.paper if isinstance(figure.paper, Mapping) else {"": figure.paper}
    ).items():
        matching = [case for case in cases if set(key.split()) <= set(case.split())]
        if key and not matching:
            raise BadInput(f"{figure.name}: the case '{key}' is not one of {', '.join(cases)}")
        papers |= dict.fromkeys(matching, value)
    return papers


def rows(figure: Figure, formulas: Formulas) -> Iterator[Row]:
    cells = formulas.evaluate(figure.value).cells
    cases = {" ".join(labels): value for labels, value in cells.items()}
    papers = _papers(figure, list(cases))
    for case, value in cases.items():
        ours = value * 100 if figure.unit == "%" and not isinstance(value, str) else value
        judgement = _judge(ours, papers.get(case), figure.neutral)
        known = ours if isinstance(ours, str) or math.isfinite(ours) else None
        yield Row(figure.name, case, figure.unit, papers.get(case), known, *judgement)


def _spell(value: Any, unit: str) -> str:
    if value is None:
        return "-"
    if isinstance(value, str):
        labels = value.split()
        more = f" and {len(labels) - _MOST_LABELS} more" if len(labels) > _MOST_LABELS else ""
        return " ".join(labels[:_MOST_LABELS]) + more
    if isinstance(value, list):
        return f"{_spell(value[0], '')} to {_spell(value[1], unit)}"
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
                _spell(row.paper, row.unit),
                _spell(row.ours, row.unit),
                "" if row.difference is None else f"{row.difference:+.0%}",
                row.verdict,
            ]
        )
    return table.render(lines)
