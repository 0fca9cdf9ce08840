# SPDX-License-Identifier: MIT
"""Writes docs/validation/papers.md and its CSV: /usr/bin/python3 docs/make_papers.py [FLAG...]

It runs the five studies with reproduce's FLAGs, or takes up the results of the last time.
"""

import csv
import json
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

_DOCS = Path(__file__).resolve().parent
_STUDIES = ("vbp-fast", "ftl-mm", "lsftl", "fmmu", "dynamic-allocation")
_PICTURES = {
    "fmmu": ("firmware", "Random reads by firmware time"),
    "dynamic-allocation": ("strategies", "IOPS and response time of the 65 strategies"),
}
_FIELDS = ("figure", "case", "unit", "paper", "ours", "verdict", "counted_as", "no_effect", "why")
_OPENING = """# The papers

This page sets the main claims of the five papers that the schemes come from beside our results.
[papers.csv](papers.csv) has every figure, and the reason for each miss. `docs/make_papers.py`
writes both from [`reproduce`](../guides/reproduce.md), in its quick form and with one seed. Each
paper's profile cites the section behind each of its choices, and each study in `studies/` says
what it assumes.

The papers' traces are replaced by [stand-ins](../guides/reproduce.md#traces), which have the
published statistics and the locality of a real slice. No constant and no stand-in is fitted to a
figure. On the same real traces, the model [agrees with the allocation paper's own
simulator](other-tools.md#the-allocation-papers-simulator).

In each plot the grey band is 15% to either side, and a hollow mark is a figure that a model with
no effect would pass too. [The count](#the-count) of all five comes last.
"""
_COUNT = """## The count

A figure is [close](../reference/studies.md#the-count) if it is within 15% of the paper's, and not
opposite. A model with no effect answers 1 to every ratio and 0 to every saving. It ranks by lot.

| Study | Close | With no effect | Close, of those that it misses | Opposite | Rankings \
that match or overlap | With no effect | Arithmetic |
|---|---|---|---|---|---|---|---|"""


def _score(name: str, count: dict[str, float]) -> str:
    def of(agreeing: float, field: str) -> str:
        return f"{agreeing} of {count[field]}" if count[field] else "-"

    cells = [
        name,
        of(count["close"], "numeric"),
        count["no_effect_close"],
        of(count["telling_close"], "telling"),
        count["opposite"],
        of(count["rankings_same"] + count["rankings_overlap"], "rankings"),
        f"{count['rankings_by_chance']:.1f}" if count["rankings"] else "-",
        of(count["arithmetic_close"], "arithmetic"),
    ]
    return f"| {' | '.join(map(str, cells))} |"


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return " to ".join(map(str, value))
    return f"{value:.4g}" if isinstance(value, float) else value


def _section(study: str, folder: Path) -> str:
    shutil.copyfile(folder / "agreement.png", _DOCS / f"pictures/{study}.png")
    text = (folder / "figures.md").read_text()
    text = text.replace("(agreement.png)", f"(../pictures/{study}.png)")
    if study in _PICTURES:
        name, caption = _PICTURES[study]
        shutil.copyfile(folder / f"{name}.png", _DOCS / f"pictures/{name}.png")
        text += f"\n![{caption}](../pictures/{name}.png)\n"
    return text


def main() -> None:
    counts, sections, rows = {}, [], [["study", *_FIELDS]]
    for study in _STUDIES:
        folder = _DOCS.parent / "build/papers" / study
        command = [_DOCS.parent / "nvme-ftl", "reproduce", study, "--json", "--out", folder]
        found = json.loads(subprocess.check_output([*command, *sys.argv[1:]]))
        counts[f"`{study}`"] = found["count"]
        sections.append(_section(study, folder))
        rows += [[study, *(_cell(row[field]) for field in _FIELDS)] for row in found["figures"]]
    counts["All"] = {key: sum(each[key] for each in counts.values()) for key in found["count"]}
    scores = [_score(name, count) for name, count in counts.items()]
    page = "\n".join([_OPENING, *sections, _COUNT, *scores, ""])
    (_DOCS / "validation/papers.md").write_text(page)
    with (_DOCS / "validation/papers.csv").open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows(rows)


if __name__ == "__main__":
    main()
