# SPDX-License-Identifier: MIT
"""The charts of a run's course."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from ...support import units
from .. import charts

_AMPLIFICATION_POINTS = 64
_LEAST_BUFFERS = 8
_GC_COLOUR = "#888888"
_PHASE_COLOUR = "#333333"
_FAULT_COLOUR = "#cc3311"
_MOST_PHASE_MARKS = 40
_POWER_SUMS = ("joules", "asleep_ns", "throttled_ns")


class Series(NamedTuple):
    steps: list[dict[str, Any]]
    edges_ns: list[int]  # one more than the steps
    kinds: list[str]
    gc_shares: list[float]  # of the dies' time
    phases: list[tuple[str, int]]  # each name, and its start
    strikes: list[tuple[str, int, int]]  # of each fault: its kind, its first and its last

    @property
    def lengths_ns(self) -> list[int]:
        return [end - start for start, end in pairwise(self.edges_ns)]


def _kinds_in(step: dict[str, Any]) -> list[str]:
    """The details of earlier releases have only reads and writes."""
    return [kind for kind in charts.KIND_COLOURS if kind in step]


def series_of(details: dict[str, Any], injected: Sequence[dict[str, Any]] = ()) -> Series:
    """The last step is cut short by the run's end. If it is a sliver, it joins the one before."""
    stored = details["series"]
    steps = stored["steps"]
    edges_ns = [index * stored["step_ns"] for index in range(len(steps))]
    edges_ns.append(max(stored["length_ns"], edges_ns[-1] + 1))
    if len(steps) > 1 and edges_ns[-1] - edges_ns[-2] < stored["step_ns"] / 2:
        steps = [*steps[:-2], _merged(steps[-2:])]
        del edges_ns[-2]
    kinds = [kind for kind in _kinds_in(steps[0]) if any(step[kind]["requests"] for step in steps)]
    phases = [(phase["name"], phase["start_ns"]) for phase in details.get("phases", ())]
    strikes = [
        (
            each["spec"].partition(",")[0],
            each["first_strikes"][0]["time_ns"],
            each["last_strike_ns"],
        )
        for each in injected
        if each["strikes"] and each["last_strike_ns"] >= 0
    ]
    series = Series(steps, edges_ns, kinds, [], phases, strikes)
    for step, length_ns in zip(steps, series.lengths_ns, strict=True):
        series.gc_shares.append(min(step["gc_busy_ns"] / length_ns / len(details["dies"]), 1))
    return series


def _merged(steps: Sequence[dict[str, Any]]) -> dict[str, Any]:
    whole: dict[str, Any] = {
        name: sum(step[name] for step in steps) for name in ("programs", "gc_busy_ns")
    }
    for kind in _kinds_in(steps[0]):
        whole[kind] = {
            name: (max if name.startswith("max") else sum)(step[kind][name] for step in steps)
            for name in steps[0][kind]
        }
    if "power" in steps[0]:
        whole["power"] = {
            name: sum(step["power"][name] for step in steps) if name in _POWER_SUMS else last
            for name, last in steps[-1]["power"].items()
        }
    return whole | {"free_blocks": steps[-1]["free_blocks"]}


def _mark(axes: Any, name: str, place: float, colour: str) -> None:
    axes.axvline(place, color=colour, linewidth=0.8, linestyle="--")
    axes.annotate(
        charts.plain(name),
        (place, 1),
        (3, -3),
        xycoords=axes.get_xaxis_transform(),
        textcoords="offset points",
        rotation=90,
        va="top",
        fontsize=8,
        color=colour,
        annotation_clip=False,
    )


def _time_axis(axes: Any, series: Series, labelled: bool = True) -> list[float]:
    """Returns the steps' edges in the axis's unit."""
    fitting = [unit for unit, ns in units.TIME_UNITS_NS.items() if ns <= series.edges_ns[-1]]
    edges = [edge / units.TIME_UNITS_NS[fitting[-1]] for edge in series.edges_ns]
    axes.set_xlim(0, edges[-1])
    unit_ns = units.TIME_UNITS_NS[fitting[-1]]
    for name, start_ns in series.phases[:_MOST_PHASE_MARKS]:
        _mark(axes, name, start_ns / unit_ns, _PHASE_COLOUR)
    for kind, first_ns, last_ns in series.strikes[:_MOST_PHASE_MARKS]:
        first = max(first_ns, 0) / unit_ns
        _mark(axes, f"fault: {kind}", first, _FAULT_COLOUR)
        axes.axvspan(first, last_ns / unit_ns, color=_FAULT_COLOUR, alpha=0.08, linewidth=0)
    if labelled:
        axes.set_xlabel(f"virtual time ({fitting[-1]})")
    return edges


def _mark_gc(axes: Any, series: Series, edges: list[float]) -> None:
    if any(series.gc_shares):
        behind = axes.twinx()
        shares = [100 * share for share in series.gc_shares]
        behind.stairs(shares, edges, fill=True, color=_GC_COLOUR, alpha=0.25, linewidth=0)
        behind.set(ylim=(0, 100), ylabel="shaded: dies' time in GC (%)")
        behind.grid(False)
        axes.set_zorder(behind.get_zorder() + 1)
        axes.patch.set_visible(False)


def _line(axes: Any, values: Sequence[float], edges: Sequence[float], **style: Any) -> None:
    """Points too, where a value has no neighbour to be joined to."""
    middles = [(start + end) / 2 for start, end in pairwise(edges)]
    gaps = len(values) < 2 or any(map(math.isnan, values))
    axes.plot(middles, values, marker="." if gaps else "", markersize=3, **style)


def _rows(series: Series, columns: dict[str, Sequence[float]]) -> list[Sequence[object]]:
    cells = zip(series.edges_ns, series.edges_ns[1:], *columns.values(), strict=False)
    return [
        ["start_ns", "end_ns", *columns],
        *([None if math.isnan(cell) else cell for cell in row] for row in cells),
    ]


def iops(series: Series) -> charts.Chart:
    figure, (axes,) = charts.panels(1, 1)
    edges = _time_axis(axes, series)
    columns: dict[str, Sequence[float]] = {}
    for kind in series.kinds:
        columns[f"{kind}_iops"] = rates = [
            step[kind]["requests"] * 1e9 / length_ns
            for step, length_ns in zip(series.steps, series.lengths_ns, strict=True)
        ]
        _line(axes, rates, edges, label=kind, color=charts.KIND_COLOURS[kind])
    axes.set(ylabel="IOPS", ylim=(0, None))
    charts.label_counts(axes.yaxis)
    _mark_gc(axes, series, edges)
    charts.legend_above(axes)
    return charts.Chart("iops", figure, _rows(series, columns | {"gc_share": series.gc_shares}))


class _Latencies(NamedTuple):
    """One pair of lines. A step with nothing in it is NaN."""

    name: str
    colour: str
    means_ns: list[float]
    worst_ns: list[float]


def _latency_chart(name: str, series: Series, pairs: Sequence[_Latencies]) -> charts.Chart:
    figure, (axes,) = charts.panels(1, 1)
    edges = _time_axis(axes, series)
    columns: dict[str, Sequence[float]] = {}
    for whose, colour, means, worst in pairs:
        columns |= {f"{whose}_mean_ns": means, f"{whose}_max_ns": worst}
        label = charts.plain(whose)
        _line(axes, means, edges, label=f"{label}, mean", color=colour)
        _line(axes, worst, edges, label=f"{label}, max", color=colour, linewidth=0.6, alpha=0.6)
    charts.label_durations(axes, "y")
    _mark_gc(axes, series, edges)
    charts.legend_above(axes)
    return charts.Chart(name, figure, _rows(series, columns))


def latency(series: Series) -> charts.Chart:
    pairs = []
    for kind in series.kinds:
        traffic = [step[kind] for step in series.steps]
        means = [t["latency_ns"] / t["requests"] if t["requests"] else math.nan for t in traffic]
        worst = [t["max_latency_ns"] if t["requests"] else math.nan for t in traffic]
        pairs.append(_Latencies(kind, charts.KIND_COLOURS[kind], means, worst))
    return _latency_chart("latency", series, pairs)


def own_latency(series: Series, by_name: dict[str, Any]) -> charts.Chart:
    """A step of a name has the count, the sum and the most of the job's own latencies."""
    pairs = []
    last = len(series.steps) - 1  # which may have been joined with a sliver
    for index, (name, course) in enumerate(by_name.items()):
        groups = [*([step] for step in course["steps"][:last]), course["steps"][last:]]
        means, worst = [], []
        for counts, sums, most in (zip(*group, strict=True) for group in groups):
            means.append(sum(sums) / sum(counts) if any(counts) else math.nan)
            worst.append(max(most) if any(counts) else math.nan)
        pairs.append(_Latencies(name, f"C{index}", means, worst))
    return _latency_chart("own-latency", series, pairs)


def _amplification(series: Series, drive: dict[str, Any]) -> list[float]:
    """Over stretches that write far more than the buffer holds, as it puts programs off."""
    total_bytes = left_bytes = sum(step["write"]["bytes"] for step in series.steps)
    least_bytes = max(total_bytes / _AMPLIFICATION_POINTS, _LEAST_BUFFERS * drive["buffer.size"])
    values: list[float] = []
    programs = written = 0
    for count, step in enumerate(series.steps, 1):
        programs += step["programs"]
        written += step["write"]["bytes"]
        left_bytes -= step["write"]["bytes"]
        if count == len(series.steps) or min(written, left_bytes) >= max(least_bytes, 1):
            ratio = programs * drive["nand.page_size"] / written if written else math.nan
            values += [ratio] * (count - len(values))
            programs = written = 0
    return values


def space(series: Series, drive: dict[str, Any]) -> charts.Chart:
    figure, (left, right) = charts.panels(2, 2)
    edges = _time_axis(left, series)
    _time_axis(right, series)
    amplification = _amplification(series, drive)
    free = [step["free_blocks"] for step in series.steps]
    _line(left, amplification, edges)
    _line(right, free, edges)
    for axes, label, values in (
        (left, "write amplification", amplification),
        (right, "free blocks", free),
    ):
        top = max((value for value in values if value > 0), default=1)
        axes.set(ylabel=label, ylim=(0, 1.08 * top))
    columns = {"write_amplification": amplification, "free_blocks": free}
    return charts.Chart("space", figure, _rows(series, dict(columns)))


def _shade(axes: Any, series: Series, edges: list[float], name: str, colour: str) -> list[float]:
    """Shades each step up to the share of it that `name` has. Returns those shares."""
    shares = [
        min(step["power"][f"{name}_ns"] / length_ns, 1)
        for step, length_ns in zip(series.steps, series.lengths_ns, strict=True)
    ]
    if any(shares):
        style = {"color": colour, "alpha": 0.15, "linewidth": 0, "label": name}
        axes.stairs(shares, edges, fill=True, transform=axes.get_xaxis_transform(), **style)
    return shares


def power(series: Series, drive: dict[str, Any]) -> charts.Chart:
    figure, (axes,) = charts.panels(1, 1)
    edges = _time_axis(axes, series)
    watts = [
        step["power"]["joules"] * 1e9 / length_ns
        for step, length_ns in zip(series.steps, series.lengths_ns, strict=True)
    ]
    states = [step["power"]["state"] for step in series.steps]
    _line(axes, watts, edges, label="power")
    for state in sorted(set(states)):
        if cap := drive[f"power.cap_{state}"]:
            caps = [cap if each == state else math.nan for each in states]
            style = {"color": charts.COLOURS[1 + state], "linewidth": 1.5, "linestyle": "--"}
            axes.stairs(caps, edges, baseline=None, label=f"cap of state {state}", **style)
    asleep = _shade(axes, series, edges, "asleep", charts.COLOURS[0])
    axes.set(ylabel="watts", ylim=(0, None))
    charts.legend_above(axes)
    columns = {"watts": watts, "state": states, "asleep_share": asleep}
    return charts.Chart("power", figure, _rows(series, dict(columns)))


def temperature(series: Series, drive: dict[str, Any]) -> charts.Chart:
    figure, (axes,) = charts.panels(1, 1)
    edges = _time_axis(axes, series)
    celsius = [step["power"]["celsius"] for step in series.steps]
    _line(axes, celsius, edges, label="temperature")
    limit = drive["thermal.throttle"]
    axes.axhline(limit, color=_FAULT_COLOUR, linewidth=0.8, linestyle="--", label="limit")
    throttled = _shade(axes, series, edges, "throttled", _FAULT_COLOUR)
    axes.set(ylabel="degrees Celsius", ylim=(drive["thermal.ambient"], max(*celsius, limit) + 5))
    charts.legend_above(axes)
    columns = {"celsius": celsius, "throttled_share": throttled}
    return charts.Chart("temperature", figure, _rows(series, dict(columns)))
