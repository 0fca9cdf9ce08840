# SPDX-License-Identifier: MIT
"""A study's claims, score and misses as a section of a page. The cells are left to the CSV."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...support import table
from . import count, figures
from .figures import Row


def _text(words: str) -> str:
    return re.sub(r"[\\|*_`<>\[\]]", r"\\\g<0>", " ".join(words.split()))


def _span(values: Sequence[Any], unit: str) -> str:
    """Several cases' values in one cell."""
    if any(isinstance(value, str) for value in values):
        return "; ".join(figures.spell(value, unit) for value in values)
    ends = [end for each in values for end in (each if isinstance(each, list) else [each])]
    known = [end for end in ends if end is not None]
    if not known:
        return "-"
    is_one = figures.spell(min(known), unit) == figures.spell(max(known), unit)
    return figures.spell(known[0] if is_one else [min(known), max(known)], unit)


def claims(all_rows: Sequence[Row]) -> list[list[str]]:
    """A table of the paper's claims; or, if the study has none, of its figures."""
    has_claims = any(row.claim for row in all_rows)
    by_claim: dict[str, list[Row]] = {}
    for row in all_rows:
        if row.claim or not has_claims:
            by_claim.setdefault(row.claim or row.figure, []).append(row)
    lines = [["The paper finds" if has_claims else "Figure", "Paper", "Ours", "Agree"]]
    for claim, rows in by_claim.items():
        judged = [row for row in rows if row.verdict]
        lines.append(
            [
                claim,
                _span([row.paper for row in rows], rows[0].unit),
                _span([row.ours for row in rows], rows[0].unit),
                f"{count.agreeing(judged)} of {len(judged)}" if judged else "-",
            ]
        )
    return lines


def _misses(all_rows: Sequence[Row]) -> Iterator[str]:
    counted = [row for row in all_rows if row.counted_as]
    for why, names in figures.reasons(counted).items():
        missed = sum(row.why == why for row in counted)
        yield f"- *{_text('; '.join(names))} ({missed}).* {why}"


def render(
    title: str,
    caveats: Sequence[str],
    all_rows: Sequence[Row],
    cautions: Sequence[str],
    picture: str | None,
) -> str:
    misses = "\n".join(_misses(all_rows))
    parts = [
        f"## {_text(title)}",
        table.as_markdown([[*map(_text, line)] for line in claims(all_rows)]),
        f"![Our figures against the paper's]({picture})" if picture else "",
        " ".join(count.of(all_rows).sentences()),
        " ".join(map(_text, caveats)),
        "These are the reasons for the misses, each with how many it covers:" * bool(misses),
        misses,
        "\n".join(f"- **Caution:** {_text(caution)}" for caution in cautions),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
