# SPDX-License-Identifier: MIT
"""The page's parts. All text is escaped here, and nowhere else."""

import base64
from collections.abc import Sequence
from html import escape

from ...support import table
from .. import charts

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.5rem } h2 { font-size: 1.15rem; margin: 2.2rem 0 .4rem }
.wide { overflow-x: auto; margin: .8rem 0 }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: .2rem .7rem; text-align: right; vertical-align: top; white-space: pre;
         border-bottom: 1px solid #e3e3e3 }
.text { text-align: left; white-space: normal; overflow-wrap: normal }
figure { margin: .5rem 0 } img { width: 100%; max-width: 56rem }
figcaption { color: #555; font-size: .9rem } pre { overflow-x: auto; font-size: .85rem }
.warning { border-left: 4px solid #e69f00; background: #fff7e6; padding: .4rem .8rem }
summary { cursor: pointer; margin-top: 1.5rem }
"""
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def _embedded(kind: str, text: str) -> str:
    return f"data:{kind};base64,{base64.b64encode(text.encode(errors='replace')).decode()}"


def _table(rows: Sequence[Sequence[str]], text_columns: int, has_heading: bool) -> str:
    lines = []
    for index, row in enumerate(rows):
        tag = "th" if has_heading and index == 0 else "td"
        cells = (
            f"<{tag}{' class=text' if column < text_columns else ''}>{escape(cell)}</{tag}>"
            for column, cell in enumerate(row)
        )
        lines.append(f"<tr>{''.join(cells)}</tr>")
    return "<div class=wide><table>\n" + "\n".join(lines) + "\n</table></div>"


class Page:
    def __init__(self, title: str) -> None:
        self._title = escape(title)
        self._plots: dict[str, bytes] = {}  # the files of its charts, by name
        self._parts: list[str] = []

    def heading(self, text: str) -> None:
        self._parts.append(f"<h2>{escape(text)}</h2>")

    def warning(self, text: str) -> None:
        self._parts.append(f"<p class=warning>{escape(text)}</p>")

    def preformatted(self, text: str) -> None:
        self._parts.append(f"<pre>{escape(text)}</pre>")

    def table(
        self, rows: Sequence[Sequence[str]], text_columns: int = 1, has_heading: bool = True
    ) -> None:
        self._parts.append(_table(rows, text_columns, has_heading))

    def folded_table(self, summary: str, rows: Sequence[Sequence[str]]) -> None:
        inside = _table(rows, 2, has_heading=False)
        self._parts.append(f"<details><summary>{escape(summary)}</summary>{inside}</details>")

    def chart(self, heading: str, caption: str, chart: charts.Chart) -> None:
        self._plots |= charts.files_of(chart)
        drawing = _embedded("image/svg+xml", self._plots[f"{chart.name}.svg"].decode())
        data = _embedded("text/csv", table.as_csv(chart.rows))
        self.heading(heading)
        self._parts.append(
            f'<figure><img alt="{escape(heading)}" src="{drawing}"><figcaption>{escape(caption)} '
            f'<a download="{escape(chart.name)}.csv" href="{data}">CSV</a></figcaption></figure>'
        )

    def files(self) -> dict[str, str | bytes]:
        """Returns the page and its plots, by their names in a run's folder."""
        plots = {f"plots/{name}": data for name, data in self._plots.items()}
        return {"report.html": self._html(), **plots}

    def _html(self) -> str:
        body = "\n".join(self._parts)
        return (
            '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">\n'
            '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
            f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
            f"<title>{self._title}</title><style>{_STYLE}</style></head>\n"
            f"<body><h1>{self._title}</h1>\n{body}\n</body></html>\n"
        )
