# SPDX-License-Identifier: MIT
"""Rows as aligned columns for a terminal, as Markdown, or as CSV."""

import csv
import io
from collections.abc import Iterable, Sequence

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def render(rows: Sequence[Sequence[str]], text_columns: int = 1, indent: str = "") -> str:
    """The first `text_columns` are set flush left, and the rest flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = [
            cell.ljust(width) if index < text_columns else cell.rjust(width)
            for index, (cell, width) in enumerate(zip(row, widths, strict=True))
        ]
        lines.append((indent + "  ".join(cells)).rstrip())
    return "\n".join(lines)


def as_markdown(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading. Cells must be Markdown already."""
    heading, *lines = (f"| {' | '.join(cell.strip() for cell in row)} |" for row in rows)
    return "\n".join([heading, "|" + "---|" * len(rows[0]), *lines])


def _inert(cell: object) -> object:
    """Keeps a spreadsheet from running a user's text as a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) else cell


def as_csv(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(_inert, row) for row in rows)
    return text.getvalue()
