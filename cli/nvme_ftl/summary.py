# SPDX-License-Identifier: MIT
"""A result in a few readable lines."""

from typing import Any

from . import fields, metrics, progress, table, units

_LATENCIES = {"mean": "mean", "p50": "p50", "p99": "p99", "p99.9": "p999", "max": "max"}
_ODDITIES = {
    "zero_length": "more of zero length skipped",
    "out_of_order": "out of order",
    "wild_timestamps": "wildly stamped",
    "widened": "widened to whole blocks",
    "wrapped": "wrapped",
}
_HYBRIDS = ("bast", "fast", "kast", "superblock", "vbp-fast")
_MANY_UNMAPPED = 0.1  # of the reads


def _active(result: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The kinds of request that the host sent."""
    return {
        kind: figures
        for kind, figures in result["host"].items()
        if isinstance(figures, dict) and figures.get("requests")
    }


def _requests(result: dict[str, Any]) -> str:
    rows = [["", "requests", "IOPS", "MB/s", *_LATENCIES]]
    for kind, figures in _active(result).items():
        rate = figures["bytes"] * 1e3 / result["virtual_ns"] if result["virtual_ns"] else 0
        rows.append(
            [kind, f"{figures['requests']:,}", units.number(figures["iops"]), units.number(rate)]
            + [units.duration(figures["latency_ns"][name]) for name in _LATENCIES.values()]
        )
    return table.render(rows) if len(rows) > 1 else "The drive served no requests."


def _causes(figures: dict[str, Any]) -> str:
    total_ns = figures["latency_ns"]["total"]
    ranked = sorted(figures["causes_ns"].items(), key=lambda cause: -cause[1])
    return ", ".join(f"{name} {ns / total_ns:.1%}" for name, ns in ranked if ns * 2000 >= total_ns)


def _trace(figures: dict[str, int]) -> str:
    parts = [f"{figures['requests']:,} requests"]
    if figures["devices"] > 1:
        parts.append(f"{figures['devices']:,} devices")
    parts += [f"{figures[name]:,} {words}" for name, words in _ODDITIES.items() if figures[name]]
    if figures["rounds"] > 1:
        parts.append(f"{figures['rounds']:,} rounds")
    if figures["measured_rounds"] != figures["rounds"]:
        parts.append(f"the last {figures['measured_rounds']:,} measured")
    return ", ".join(parts)


def _design(drive: dict[str, Any], is_hybrid: bool) -> str:
    scheme = f"scheme {drive['ftl.scheme']}"
    if is_hybrid:
        return scheme if drive["ftl.split"] == "none" else f"{scheme}, split {drive['ftl.split']}"
    return f"{scheme}, allocation {drive['ftl.allocation']}, GC {drive['gc.policy']}"


def _background(result: dict[str, Any], is_hybrid: bool) -> list[list[str]]:
    """The work that the drive did for itself. A part that had none is left out."""
    gc, merges, mapping = result["gc"], result["merges"], result["map"]
    slc, wear, faults = result["slc"], result["wear"], result["faults"]
    rows = []

    def add(is_shown: object, name: str, text: str, figures: dict[str, Any]) -> None:
        if is_shown:
            rows.append([name, text.format(**figures)])

    add(gc["runs"] or not is_hybrid, "GC", "{runs:,} runs moved {moved_units:,} units", gc)
    add(
        is_hybrid,
        "merges",
        "{switch:,} switch, {partial:,} partial and {full:,} full copied {copied_pages:,} pages",
        merges,
    )
    add(
        mapping["misses"],
        "map",
        "{hit_ratio:.1%} hits; {loads:,} loads, {updates:,} updates",
        mapping,
    )
    add(slc["folds"], "SLC cache", "{folds:,} folds moved {folded_units:,} units", slc)
    add(
        wear["levelling_runs"],
        "levelling",
        "{levelling_runs:,} runs moved {levelled_units:,} units",
        wear,
    )
    add(
        faults["bad_blocks"] or faults["read_retries"],
        "faults",
        "{bad_blocks:,} bad blocks, {grown_bad_blocks:,} of them grown; "
        "{read_retries:,} read retries",
        faults,
    )
    if result["recovery"]["ns"]:
        rows.append(["recovery", f"{units.duration(result['recovery']['ns'])} after a power cut"])
    return rows


def render(result: dict[str, Any]) -> str:
    drive, flash, ageing = result["drive"], result["flash"], result["precondition"]
    facts = [
        [f"{kind} latency", _causes(figures)]
        for kind, figures in _active(result).items()
        if figures["latency_ns"]["total"]
    ]
    work = "{reads:,} reads, {programs:,} programs, {erases:,} erases".format(**flash)
    if flash["programs"]:
        work += f"; write amplification {flash['write_amplification']:.3f}"
    facts.append(["flash", work])
    is_hybrid = drive["ftl.scheme"] in _HYBRIDS or any(result["merges"].values())
    facts += _background(result, is_hybrid)
    if ageing["mode"] != "none":
        written = ageing["written_bytes"]
        fulls = written / drive["capacity_bytes"]
        facts.append(
            ["aged", f"{ageing['mode']}: {units.size(written)} written, {fulls:.1f} drive-fulls"]
        )
    if ageing["placed_bytes"]:
        facts.append(
            [
                "placed",
                f"{units.size(ageing['placed_bytes'])} that the trace reads before it writes",
            ]
        )
    if "trace" in result:
        facts.append(["trace", _trace(result["trace"])])
    facts.append(["virtual time", units.duration(result["virtual_ns"])])
    heading = f"{units.size(drive['capacity_bytes'])} drive: {_design(drive, is_hybrid)}"
    if result["unphysical"]:
        heading += " (an upper bound, which no real drive reaches)"
    if result.get("partial"):
        heading += " (PARTIAL: the run was cut short)"
    parts = [heading, _requests(result), table.render(facts, text_columns=2)]
    if own := fields.flatten(result.get("metrics", {}), metrics.PREFIX):
        parts.append(table.render([[name, units.spell(name, own[name])] for name in own]))
    return "\n\n".join(parts)


def lateness(figures: dict[str, int]) -> str:
    """From the lateness.json of a run in real time."""
    mean, p99, most = (units.duration(figures[f"{n}_ns"]) for n in ("mean", "p99_at_most", "max"))
    return f"completions were late by {mean} on average, 99% by at most {p99}, and at worst {most}"


def warnings(result: dict[str, Any]) -> list[str]:
    """Reasons not to take the figures at face value."""
    found = ["the result is partial: the run was cut short"] if result.get("partial") else []
    reads = result["host"]["read"]
    unmapped = min(reads["unmapped"], reads["requests"])  # some may not have completed
    if unmapped > _MANY_UNMAPPED * reads["requests"]:
        found.append(
            f"{unmapped:,} of {reads['requests']:,} reads were of unwritten data, which "
            "touches no flash, so reads look faster than they are. Try --precondition fill."
        )
    for kind, figures in result["host"].items():
        if isinstance(figures, dict) and figures.get("errors"):
            found.append(f"the drive refused or failed {figures['errors']:,} {kind} requests")
    if result["faults"]["read_only"]:
        found.append("the drive has no reserve left for its bad blocks, and is read-only")
    return found


def warn(result: dict[str, Any]) -> None:
    for warning in warnings(result):
        progress.warn(warning)
