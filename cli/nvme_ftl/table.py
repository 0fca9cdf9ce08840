# SPDX-License-Identifier: MIT
"""Aligned columns for a terminal."""

from collections.abc import Sequence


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
