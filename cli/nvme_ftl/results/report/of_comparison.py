# SPDX-License-Identifier: MIT
"""The page of a comparison."""

import itertools
import re
import textwrap
from pathlib import Path
from typing import Any

from ...support import units
from .. import cautions, charts, fields, stored, trust
from ..fields import HEADINGS
from . import distributions, sweep_groups, sweep_labels, sweep_lines
from .page import Page

_MOST_BARS = 70
_ROW_INCHES = 0.2
_NOTE_CHARACTERS = 120


def _labels(runs: list[dict[str, Any]]) -> list[str]:
    """Labels rows by the settings that differ, and by number if those do not tell them apart."""
    labels = sweep_labels.of_rows(runs, sweep_labels.varied(runs) or list(runs[0]["settings"]))
    if len(set(labels)) == len(labels):
        return labels
    return [f"row {number}: {label}" for number, label in enumerate(labels, 1)]


def _table(runs: list[dict[str, Any]], columns: list[str]) -> list[list[str]]:
    ranked = ["Pareto rank"] if "pareto_rank" in runs[0] else []
    rows = [["", *runs[0]["settings"], *(HEADINGS.get(name, name) for name in columns), *ranked]]
    for run in runs:
        cells = []
        for name in columns:
            ratio = run["relative"][name]
            change = "" if ratio is None or run["is_baseline"] else f"\n{units.change(ratio)}"
            value = run["figures"].get(name, "-")
            if name in run.get("interval", ()):
                change = f" ± {units.spell(name, run['interval'][name])}{change}"
            cells.append(run["status"] if not run["result"] else units.spell(name, value) + change)
        cells += ["-" if run["pareto_rank"] is None else str(run["pareto_rank"])] if ranked else []
        marks = ["baseline"] * run["is_baseline"] + ["caution"] * bool(run["cautions"])
        rows.append([", ".join(marks), *run["settings"].values(), *cells])
    return rows


def _bars(runs: list[dict[str, Any]], name: str) -> Any:
    figure, (axes,) = charts.panels(1, 1)
    values = [run["figures"][name] for run in runs]
    if len(runs) <= _MOST_BARS:
        figure.set_figheight(0.8 + _ROW_INCHES * max(len(runs), 4))
        colours = [charts.COLOURS[6 if run["is_baseline"] else 0] for run in runs]
        errors = [run.get("interval", {}).get(name, 0) for run in runs]
        bars = axes.barh(
            range(len(runs)), values, xerr=errors if any(errors) else None, color=colours
        )
        axes.bar_label(bars, [units.spell(name, value) for value in values], padding=3, fontsize=8)
        axes.set_yticks(range(len(runs)), [charts.plain(run["label"]) for run in runs])
        axes.set(ylim=(len(runs) - 0.4, -0.6), xticks=[])
        axes.set_xlabel(charts.plain(sweep_labels.axis_name(name)))
        axes.set_ylabel(charts.plain(", ".join(sweep_labels.varied(runs))))
        axes.margins(x=0.12)
        axes.grid(False)
        axes.spines["bottom"].set_visible(False)
    else:
        axes.plot(values, ".", markersize=3, rasterized=True)
        axes.set(xlabel="row", ylabel=charts.plain(name))
    return figure


def _doubt(run: dict[str, Any], name: str) -> str | None:
    if not run["cautions"]:
        return None
    return trust.of_figure(name, fields.flatten(run["result"]), allows_empty_reads=False)


def _note_doubts(figure: Any, labels: list[str]) -> None:
    """A plot's file leaves the page and its cautions behind, so it names such rows itself."""
    text = f"Not reliably measured (see the report's cautions): {'; '.join(labels)}"
    lines = textwrap.wrap(text, _NOTE_CHARACTERS, max_lines=2, placeholder=" …")
    figure.supxlabel("\n".join(map(charts.plain, lines)), fontsize=8)


def _chart(runs: list[dict[str, Any]], name: str) -> charts.Chart:
    """Prefers groups of traces, then lines over an amount, then other groups, then plain bars."""
    amount, group = sweep_lines.numeric_key(runs), sweep_groups.group_key(runs)
    columns = {name: [run["figures"][name] for run in runs]}
    if "interval" in runs[0]:
        columns["interval"] = [run["interval"].get(name) for run in runs]
    divisors = sweep_groups.divisors(runs, group, name) if group else [None]
    if group and all(divisors) and (group == "trace" or not amount):
        figure = sweep_groups.chart(runs, group, name)
        columns["relative"] = [a / b for a, b in zip(columns[name], divisors, strict=True)]
    else:
        figure = sweep_lines.chart(runs, amount, name) if amount else _bars(runs, name)
    if any(doubts := [_doubt(run, name) for run in runs]):
        columns["caution"] = [doubt or "" for doubt in doubts]
        _note_doubts(figure, [run["label"] for run in itertools.compress(runs, doubts)])
    cells = zip(runs, *columns.values(), strict=True)
    rows = [[*run["settings"].values(), *own] for run, *own in cells]
    return charts.Chart(re.sub(r"\W", "-", name), figure, [[*runs[0]["settings"], *columns], *rows])


def _curves(page: Page, folder: Path, runs: list[dict[str, Any]]) -> None:
    details = {
        run["label"]: stored.read(folder / "runs" / Path(run["folder"]).name, "details.json")
        for run in runs
        if run["folder"] and run["result"]
    }
    if lacking := [label for label, each in details.items() if not each]:
        page.warning(f"runs/ has no details of {'; '.join(lacking)}, so no percentiles are drawn.")
    for kind in charts.KIND_COLOURS:
        curves = {
            label: each["latency"][kind]["percentiles"]
            for label, each in details.items()
            if each and each["latency"].get(kind, {}).get("percentiles")
        }
        if curves:
            chart = distributions.percentiles(curves, f"{kind}-percentiles")
            page.chart(f"Percentiles of {kind} latency", "A line for each row.", chart)


def fill(page: Page, folder: Path, comparison: dict[str, Any]) -> None:
    labels = _labels(comparison["runs"])
    runs = [
        run
        | {
            "figures": fields.measured(run["result"] or {}),
            "cautions": cautions.of(run["result"]) if run["result"] else [],
            "label": labels[index],
            "is_baseline": index == run.get("baseline", comparison["baseline"]),
        }
        for index, run in enumerate(comparison["runs"])
    ]
    columns = list(runs[0]["relative"])
    page.table(_table(runs, columns), 1 + len(runs[0]["settings"]))
    for run in runs:
        if run["status"] == "failed":
            page.warning(f"{run['label']} failed: {run['error']}")
    for caution in cautions.of_many((run["label"], run["cautions"]) for run in runs):
        page.warning(caution)
    for name in columns:
        if having := [run for run in runs if isinstance(run["figures"].get(name), int | float)]:
            caption = f"By {', '.join(runs[0]['settings'])}."
            if seeds := having[0].get("seeds"):
                caption += f" Means of {len(seeds)} seeds, with 95% intervals."
            page.chart(name, caption, _chart(having, name))
    if len(runs) <= len(charts.COLOURS):
        _curves(page, folder, runs)
