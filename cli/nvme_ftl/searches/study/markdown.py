# SPDX-License-Identifier: MIT
"""A study's figures as a section of a page."""

import itertools
import re
from collections.abc import Iterator, Sequence

from . import figures
from .figures import Row


def _text(words: str) -> str:
    return re.sub(r"[\\|*_`<>\[\]]", r"\\\g<0>", " ".join(words.split()))


def _ours(row: Row) -> str:
    spelt = _text(figures.spell(row.ours, row.unit))
    return f"**{spelt}**" if row.verdict in figures.MISSES else spelt


def _lines(all_rows: Sequence[Row]) -> Iterator[str]:
    """Cases that differ only in their last label share a line."""
    for name, of_figure in itertools.groupby(all_rows, lambda row: row.figure):
        title = _text(name)
        for start, group in itertools.groupby(of_figure, lambda row: row.case.rpartition(" ")[0]):
            rows = list(group)
            ends = ", ".join(row.case.rpartition(" ")[2] for row in rows)
            papers = [_text(figures.spell(row.paper, row.unit)) for row in rows]
            cells = (
                title,
                _text(f"{start}: {ends}" if start else ends),
                "; ".join(papers if len(set(papers)) > 1 else papers[:1]),
                "; ".join(map(_ours, rows)),
            )
            yield f"| {' | '.join(cells)} |"
            title = ""


def render(
    title: str, caveats: Sequence[str], all_rows: Sequence[Row], cautions: Sequence[str]
) -> str:
    parts = [
        f"## {_text(title)}",
        " ".join(map(_text, [*caveats, figures.count(all_rows).sentence()])),
        "\n".join(["| Figure | Cases | Paper | Ours |", "|---|---|---|---|", *_lines(all_rows)]),
        "\n".join(
            f"- *{_text('; '.join(names))}.* {why}"
            for why, names in figures.reasons(all_rows).items()
        ),
        "\n".join(f"- **Caution:** {_text(caution)}" for caution in cautions),
    ]
    return "\n\n".join(filter(None, parts)) + "\n"
