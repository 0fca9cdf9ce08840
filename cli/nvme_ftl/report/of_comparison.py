# SPDX-License-Identifier: MIT
"""The page of a comparison."""

import re
from pathlib import Path
from typing import Any

from .. import charts, fields, stored, units
from . import distributions
from .page import Page

_MOST_BARS = 70
_MOST_LABEL_CHARACTERS = 48
_ROW_INCHES = 0.2


def _label(run: dict[str, Any]) -> str:
    text = ", ".join(run["settings"].values())
    return text if len(text) <= _MOST_LABEL_CHARACTERS else "…" + text[-_MOST_LABEL_CHARACTERS:]


def _table(runs: list[dict[str, Any]], columns: list[str], baseline: int) -> list[list[str]]:
    ranked = ["Pareto rank"] if "pareto_rank" in runs[0] else []
    short = [name.removeprefix("host.").replace("latency_ns.", "") for name in columns]
    rows = [["", *runs[0]["settings"], *short, *ranked]]
    for index, run in enumerate(runs):
        cells = []
        for name in columns:
            ratio = run["relative"][name]
            change = "" if ratio is None or index == baseline else f" ({ratio - 1:+.0%})"
            value = run["figures"].get(name)
            cells.append(run["status"] if not run["result"] else units.spell(name, value) + change)
        cells += ["-" if run["pareto_rank"] is None else str(run["pareto_rank"])] if ranked else []
        rows.append(["baseline" if index == baseline else "", *run["settings"].values(), *cells])
    return rows


def _bars(runs: list[dict[str, Any]], name: str, baseline: dict[str, Any]) -> charts.Chart:
    figure, (axes,) = charts.panels(1, 1)
    values = [run["figures"][name] for run in runs]
    if len(runs) <= _MOST_BARS:
        figure.set_figheight(0.6 + _ROW_INCHES * max(len(runs), 4))
        colours = [charts.COLOURS[6 if run is baseline else 0] for run in runs]
        bars = axes.barh(range(len(runs)), values, color=colours)
        axes.bar_label(bars, [units.spell(name, value) for value in values], padding=3, fontsize=8)
        axes.set_yticks(range(len(runs)), [charts.plain(_label(run)) for run in runs])
        axes.set(ylim=(len(runs) - 0.4, -0.6), xticks=[])
        axes.margins(x=0.12)
        axes.grid(False)
        axes.spines["bottom"].set_visible(False)
    else:
        axes.plot(values, ".", markersize=3, rasterized=True)
        axes.set(xlabel="row", ylabel=charts.plain(name))
    rows = [[*run["settings"].values(), value] for run, value in zip(runs, values, strict=True)]
    return charts.Chart(re.sub(r"\W", "-", name), figure, [[*runs[0]["settings"], name], *rows])


def _curves(page: Page, folder: Path, runs: list[dict[str, Any]]) -> None:
    details = {
        _label(run): stored.read(folder / "runs" / Path(run["folder"]).name, "details.json")
        for run in runs
        if run["folder"]
    }
    for kind in ("read", "write"):
        curves = {
            label: each["latency"][kind]["percentiles"]
            for label, each in details.items()
            if each and each["latency"][kind]["percentiles"]
        }
        if curves:
            chart = distributions.percentiles(curves, f"{kind}-percentiles")
            page.chart(f"Percentiles of {kind} latency", "A line for each row.", chart)


def fill(page: Page, folder: Path, comparison: dict[str, Any]) -> None:
    runs = [run | {"figures": fields.flatten(run["result"] or {})} for run in comparison["runs"]]
    columns = list(runs[0]["relative"])
    page.table(_table(runs, columns, comparison["baseline"]), 1 + len(runs[0]["settings"]))
    for run in runs:
        if run["error"]:
            page.warning(f"{_label(run)} failed: {run['error']}")
    for name in columns:
        if having := [run for run in runs if isinstance(run["figures"].get(name), int | float)]:
            caption = f"By {', '.join(runs[0]['settings'])}."
            page.chart(name, caption, _bars(having, name, runs[comparison["baseline"]]))
    if len(runs) <= len(charts.COLOURS):
        _curves(page, folder, runs)
