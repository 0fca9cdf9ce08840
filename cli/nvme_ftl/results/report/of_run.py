# SPDX-License-Identifier: MIT
"""The page of one run."""

from typing import Any

from ...support import units
from .. import cautions, faults, summary
from ..explain import operations, story
from . import distributions, over_time
from .page import Page

_SLOWEST_SHOWN = 1  # of each kind


def _course(page: Page, result: dict[str, Any], details: dict[str, Any]) -> None:
    series = over_time.series_of(details, faults.injected(result))
    step = f"Each point covers {units.duration(details['series']['step_ns'])}."
    page.chart("IOPS", step, over_time.iops(series))
    page.chart("Latency", step, over_time.latency(series))
    curves = {kind: details["latency"][kind]["percentiles"] for kind in series.kinds}
    page.chart(
        "Percentiles",
        "The tail is stretched: each step to the right leaves a tenth as many requests.",
        distributions.percentiles(curves, "percentiles"),
    )
    page.chart(
        "Causes of the mean and of the tail",
        "cell and bus are a request's own flash work; host_io is time behind other requests; gc is "
        "time behind GC, merges or wear levelling; map is translation traffic, and the commits of "
        "flushes; reclaim is read reclaim and refresh. "
        "With zones, gc is padding and erasing, and map the journal.",
        distributions.causes(details["latency"]),
    )
    page.chart(
        "Write amplification and free space",
        "Bytes programmed for each byte written, and erased blocks.",
        over_time.space(series, result["drive"]),
    )
    if "energy" in result:
        page.chart(
            "Power",
            f"{step} The energy between two completions is spread evenly, and shading shows the "
            "share of the time asleep.",
            over_time.power(series, result["drive"]),
        )
    if "thermal" in result:
        page.chart(
            "Temperature",
            f"{step} The line is straight between two completions.",
            over_time.temperature(series, result["drive"]),
        )


def fill(
    page: Page, result: dict[str, Any], details: dict[str, Any], own: dict[str, Any] | None = None
) -> None:
    """`own` is the run's latencies.json, if its job left any."""
    for warning in cautions.of(result):
        page.warning(warning)
    page.preformatted(summary.render(result))
    if any(each["bands"] for each in details["latency"].values()):
        if own and any(step[0] for each in own["names"].values() for step in each["steps"]):
            page.chart(
                "The job's own latencies",
                "From its $OUT/latencies.csv, by the time at which each operation ended, from the "
                "drive's first request to its last.",
                over_time.own_latency(
                    over_time.series_of(details, faults.injected(result)), own["names"]
                ),
            )
            page.preformatted("\n\n".join(operations.sections(own, details, _SLOWEST_SHOWN)))
        _course(page, result, details)
    page.chart(
        "Busy time by die",
        "As a share of the run.",
        distributions.dies(details["dies"], details["series"]["length_ns"]),
    )
    page.chart("Wear", "Over the drive's whole life.", distributions.wear(details["wear"]))
    if details.get("slowest"):
        page.heading("The slowest requests")
        page.preformatted(story.render(details, _SLOWEST_SHOWN))
    keys = [[key, units.spell(key, value)] for key, value in result["drive"].items()]
    page.folded_table("The drive's keys", keys)
