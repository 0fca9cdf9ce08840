# SPDX-License-Identifier: MIT
"""The charts of how latency, work and wear are spread."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ...support import units
from .. import charts

CAUSE_COLOURS = {
    "cell": charts.COLOURS[0],
    "bus": charts.COLOURS[5],
    "host_io": charts.COLOURS[1],
    "gc": charts.COLOURS[3],
    "map": charts.COLOURS[4],
    "buffer": charts.COLOURS[2],
    "controller": charts.COLOURS[6],
    "link": charts.COLOURS[7],
    "reclaim": "#882255",
}
_TAILS = {"all": 1, "slowest 1%": 0.01, "slowest 0.1%": 0.001}
_NAMED_DIES = 16


def percentiles(curves: Mapping[str, Sequence[Sequence[float]]], name: str) -> charts.Chart:
    """Each curve is a list of [share of the requests, latency]."""
    figure, (axes,) = charts.panels(1, 1)
    rows: list[Sequence[object]] = [["series", "percentile", "latency_ns"]]
    for label, curve in curves.items():
        nines = [-math.log10(1 - share) for share, _ in curve]
        style = {"color": charts.KIND_COLOURS.get(label), "marker": "." if len(curve) < 5 else ""}
        axes.plot(nines, [ns for _, ns in curve], label=charts.plain(label), **style)
        rows += [[label, round(100 * share, 4), ns] for share, ns in curve]
    most = max(round(-math.log10(1 - curve[-1][0]), 3) for curve in curves.values())
    ticks = [0, 0.5, *(1 - 0.1**nines for nines in range(1, int(most) + 1))]
    axes.set_xticks([-math.log10(1 - share) for share in ticks], [f"{100 * s:g}" for s in ticks])
    axes.set_xlabel("percentile")
    charts.label_durations(axes, "y")
    charts.legend(axes)
    return charts.Chart(name, figure, rows)


def tail_causes(bands: Sequence[dict[str, Any]], share: float) -> dict[str, float]:
    """Mean time by cause, of the slowest `share`. The band where that ends counts in part."""
    wanted = left = max(share * sum(band["requests"] for band in bands), 1)
    means: dict[str, float] = {}
    for band in reversed(bands):
        taken = min(left, band["requests"])
        left -= taken
        for cause, total_ns in band["causes_ns"].items():
            means[cause] = means.get(cause, 0) + total_ns * taken / band["requests"] / wanted
    return means


def causes(latency: Mapping[str, Any]) -> charts.Chart:
    bars = {
        f"{kind}, {tail}": tail_causes(each["bands"], share)
        for kind, each in latency.items()
        for tail, share in _TAILS.items()
        if each["bands"]
    }
    figure, (axes,) = charts.panels(1, 1)
    totals = [sum(means.values()) for means in bars.values()]
    names = list(next(iter(bars.values())))
    starts = [0.0] * len(bars)
    for cause in names:
        shares = [
            100 * m[cause] / (total or 1) for m, total in zip(bars.values(), totals, strict=True)
        ]
        if any(shares):
            colour = CAUSE_COLOURS.get(cause)
            axes.barh(
                range(len(bars)), shares, left=starts, label=charts.plain(cause), color=colour
            )
            starts = [start + share for start, share in zip(starts, shares, strict=True)]
    labels = [f"{bar}: {units.duration(total)}" for bar, total in zip(bars, totals, strict=True)]
    axes.set_yticks(range(len(bars)), list(map(charts.plain, labels)))
    axes.set(xlim=(0, 100), xlabel="share of the latency (%)")
    axes.invert_yaxis()
    axes.grid(False)
    if any(totals):
        charts.legend(axes)
    rows = [[bar, *means.values()] for bar, means in bars.items()]
    return charts.Chart("causes", figure, [["requests", *(f"{n}_ns" for n in names)], *rows])


def dies(all_dies: Sequence[dict[str, Any]], length_ns: int) -> charts.Chart:
    figure, (axes,) = charts.panels(1, 1)
    # A drive may go on working after the last request, as in idle GC.
    length_ns = max(length_ns, 1, *(sum(die["busy_ns"].values()) for die in all_dies))
    edges = [index - 0.5 for index in range(len(all_dies) + 1)]
    floor = [0.0] * len(all_dies)
    work = {"host": charts.COLOURS[0], "gc": CAUSE_COLOURS["gc"], "map": CAUSE_COLOURS["map"]}
    for name, colour in work.items():
        top = [
            f + 100 * d["busy_ns"][name] / length_ns for f, d in zip(floor, all_dies, strict=True)
        ]
        if top != floor or name == "host":
            axes.stairs(top, edges, baseline=floor, fill=True, label=name, color=colour)
        floor = top
    places = [(die["channel"], die["way"], die["die"]) for die in all_dies]
    if len(places) <= _NAMED_DIES:
        axes.set_xticks(range(len(places)), ["{:d}.{:d}.{:d}".format(*place) for place in places])
        axes.vlines(edges, 0, 100, color="white", linewidth=3)
    axes.set_xlabel("die (channel.way.die)" if len(places) <= _NAMED_DIES else "die, by channel")
    axes.set(ylabel="busy (%)", ylim=(0, 100), xlim=(edges[0], edges[-1]))
    axes.grid(False, axis="x")
    charts.legend(axes)
    rows = [
        [*place, *(die["busy_ns"][name] for name in work)]
        for place, die in zip(places, all_dies, strict=True)
    ]
    heading = ["channel", "way", "die", *(f"{name}_ns" for name in work)]
    return charts.Chart("dies", figure, [heading, *rows])


def wear(counts: Sequence[Sequence[int]]) -> charts.Chart:
    """Each of `counts` is [erases, blocks]."""
    figure, (axes,) = charts.panels(1, 1)
    width = 1 + (counts[-1][0] - counts[0][0]) // 100
    bins: Counter[int] = Counter()
    for erases, blocks in counts:
        bins[erases // width * width] += blocks
    axes.bar([first + (width - 1) / 2 for first in bins], list(bins.values()), 0.85 * width)
    span = max(min(bins) - 1.5, -0.6), max(bins) + width + 0.5
    axes.set(xlabel="erases", ylabel="blocks", xlim=span)
    axes.xaxis.get_major_locator().set_params(integer=True)
    axes.grid(False, axis="x")
    return charts.Chart("wear", figure, [["erases", "blocks"], *counts])
