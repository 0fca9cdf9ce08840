# SPDX-License-Identifier: MIT
"""A comparison's figure as lines over a numeric key, fit for a paper."""

import itertools
from typing import Any

from ...support import units
from .. import charts
from . import sweep_labels
from .sweep_labels import Runs

# Together with the colours, these tell lines apart in greyscale too.
_MARKERS = "os^DvPX*<>hp"
_DASHES = ("-", "--", "-.", ":")
_SCALES = {"time": units.TIME_UNITS_NS, "size": units.SIZE_UNITS_BYTES, None: {"": 1}}


def _other_keys(runs: Runs, key: str) -> list[str]:
    return [other for other in sweep_labels.varied(runs) if other != key]


def _lines(runs: Runs, key: str) -> dict[str, Runs]:
    lines: dict[str, Runs] = {}
    for label, run in zip(sweep_labels.of_rows(runs, _other_keys(runs, key)), runs, strict=True):
        lines.setdefault(label, []).append(run)
    return lines


def numeric_key(runs: Runs) -> str | None:
    """The varied key with the most values, all amounts, if it leaves few enough lines."""
    keys = [
        key
        for key in runs[0]["settings"]
        if key not in ("seed", "device", "trace", "workload.randseed")
        and len(set(units.amounts(sweep_labels.values(runs, key)) or ())) > 1
        and len(_lines(runs, key)) <= len(_MARKERS)
    ]
    return max(keys, key=lambda key: len(sweep_labels.values(runs, key)), default=None)


def chart(runs: Runs, key: str, name: str) -> Any:
    """Returns the figure. Each run has the field `name`."""
    figure, (axes,) = charts.panels(1, 1)
    labels = sweep_labels.values(runs, key)
    places = dict(zip(labels, units.amounts(labels) or (), strict=True))
    scales = _SCALES[units.dimension(name)]
    largest = max(run["figures"][name] for run in runs)
    unit = [unit for unit, scale in scales.items() if scale <= max(largest, 1)][-1]
    lines = _lines(runs, key)
    styles = zip(_MARKERS, itertools.cycle(_DASHES), strict=False)
    drawn = []
    for line, (marker, dashes) in zip(lines.values(), styles, strict=False):
        points = sorted(line, key=lambda run: places[run["settings"][key]])
        errors = [run.get("interval", {}).get(name, 0) / scales[unit] for run in points]
        drawn.append(
            axes.errorbar(
                [places[run["settings"][key]] for run in points],
                [run["figures"][name] / scales[unit] for run in points],
                errors if any(errors) else None,
                marker=marker,
                linestyle=dashes,
                capsize=3,
                markersize=5,
                markerfacecolor="white",
            )
        )
    charts.label_amounts(axes, places)
    axes.set_xlabel(charts.plain(key))
    heading = sweep_labels.axis_name(name)
    axes.set_ylabel(charts.plain(f"{heading} ({unit})" if unit else heading))
    axes.update_datalim([(places[labels[0]], 0)])  # so that the top's margin suits an axis from 0
    axes.autoscale_view()
    axes.set_ylim(bottom=min(0, *(run["figures"][name] for run in runs)))
    charts.label_counts(axes.yaxis)
    if len(lines) > 1:
        title = charts.plain(", ".join(_other_keys(runs, key)))
        charts.legend(axes, drawn, list(map(charts.plain, lines)), title=title)
    return figure
