# SPDX-License-Identifier: MIT
"""A result in a few readable lines."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from ..support import table, units
from . import faults, fields, metrics

_LATENCIES = {"mean": "mean", "p50": "p50", "p99": "p99", "p99.9": "p999", "max": "max"}
_HEADINGS = ("requests", "IOPS", "MB/s", *_LATENCIES)
_MOST_PARTS = 64
_ODDITIES = {
    "zero_length": "more of zero length skipped",
    "out_of_order": "out of order",
    "wild_timestamps": "wildly stamped",
    "widened": "widened to whole blocks",
    "wrapped": "wrapped",
}
_HYBRIDS = ("bast", "fast", "kast", "superblock", "vbp-fast")


def _active(kinds: dict[str, Any]) -> dict[str, dict[str, Any]]:
    """The kinds of request that the host, or one flow, sent."""
    return {
        kind: figures
        for kind, figures in kinds.items()
        if isinstance(figures, dict) and "latency_ns" in figures and figures["requests"]
    }


def _cells(figures: dict[str, Any], virtual_ns: int) -> list[str]:
    rate = figures["bytes"] * 1e3 / virtual_ns if virtual_ns else 0
    latencies = [units.duration(figures["latency_ns"][name]) for name in _LATENCIES.values()]
    return [
        f"{figures['requests']:,}",
        units.number(figures["iops"]),
        units.number(rate),
        *latencies,
    ]


def _requests(result: dict[str, Any]) -> str:
    rows = [
        [kind, *_cells(each, result["virtual_ns"])]
        for kind, each in _active(result["host"]).items()
    ]
    return table.render([["", *_HEADINGS], *rows]) if rows else "The drive served no requests."


def _parts(
    noun: str, parts: dict[str, Any], heading: str, last: Callable[[dict[str, Any]], str]
) -> str:
    """A row for each kind of request of each flow or phase. Its first row has one more figure."""
    rows = [[noun, "", *_HEADINGS, heading]]
    for name, part in list(parts.items())[:_MOST_PARTS]:
        kinds = _active(part.get("host", part))
        for index, (kind, figures) in enumerate(kinds.items()):
            cells = _cells(figures, part["virtual_ns"])
            rows.append(["" if index else name, kind, *cells, "" if index else last(part)])
        rows += [] if kinds else [[name, "", "0", *[""] * len(_HEADINGS)]]
    more = f"\nand {len(parts) - _MOST_PARTS} more; see --json" if len(parts) > _MOST_PARTS else ""
    return table.render(rows, text_columns=2) + more


def _flows(result: dict[str, Any]) -> str:
    if "fairness" not in result:
        return _parts("flow", result["flows"], "", lambda _flow: "")
    return _parts("flow", result["flows"], "slowdown", lambda flow: f"{flow['slowdown']:.2f}")


def _amplification(figures: dict[str, Any]) -> str:
    return f"{value:.3f}" if (value := figures["write_amplification"]) else "-"


def _phases(result: dict[str, Any]) -> str:
    return _parts(
        "phase", result["phases"], "write amp.", lambda each: _amplification(each["flash"])
    )


def _causes(figures: dict[str, Any]) -> str:
    total_ns = figures["latency_ns"]["total"]
    ranked = sorted(figures["causes_ns"].items(), key=lambda cause: -cause[1])
    return ", ".join(f"{name} {ns / total_ns:.1%}" for name, ns in ranked if ns * 2000 >= total_ns)


def _reading(figures: dict[str, Any]) -> str:
    named = figures["units"]
    parts = [f"{role}s in {named[role]}" for role in ("time", "offset", "size") if named[role]]
    parts += [f"op {named['op']}"] if named["op"] else []
    return f"{figures['format']}: {', '.join(parts)}"


def _traces(result: dict[str, Any]) -> list[list[str]]:
    rows = []
    for name, part in [("trace", result), *result.get("flows", {}).items()]:
        if figures := part.get("trace"):
            rows.append([name, _trace(figures)])
            rows += [["read as", _reading(figures)]] if "format" in figures else []
    return rows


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
    if drive["ftl.scheme"] == "zoned":
        size, capacity = drive["zoned.size"], drive["zoned.capacity"]
        holds = f" that hold {units.size(capacity)}" if capacity < size else ""
        return f"{drive['capacity_bytes'] // size:,} zones of {units.size(size)}{holds}"
    if is_hybrid:
        return scheme if drive["ftl.split"] == "none" else f"{scheme}, split {drive['ftl.split']}"
    design = f"{scheme}, allocation {drive['ftl.allocation']}, GC {drive['gc.policy']}"
    if drive.get("fdp.handles"):
        return (
            f"{design}, FDP with {drive['fdp.handles']} handles, {drive['fdp.isolation']} isolation"
        )
    separation = drive.get("ftl.separation", "host-gc")
    return design if separation == "host-gc" else f"{design}, streams by {separation}"


def _handles(handles: dict[str, Any]) -> str:
    """Describes the handles that were written to, or whose earlier data GC moved."""
    rows = [["handle", "host", "flash", "write amplification"]]
    for name, own in handles.items():
        if own["media_bytes"] or own["host_bytes"]:
            sizes = map(units.size, (own["host_bytes"], own["media_bytes"]))
            rows.append([name, *sizes, _amplification(own)])
    return table.render(rows) if rows[1:] else ""


class _Work(NamedTuple):
    """A line of the summary, which is shown if any of its counts is above 0."""

    label: str
    section: str  # of a result; one of an earlier release may lack it
    counts: tuple[str, ...]
    text: str


_MOVED = "{runs:,} runs moved {moved_units:,} units"
_MERGES = "{switch:,} switch, {partial:,} partial and {full:,} full copied {copied_pages:,} pages"
_OCCASIONAL_WORK = (
    _Work("map", "map", ("misses",), "{hit_ratio:.1%} hits; {loads:,} loads, {updates:,} updates"),
    _Work("SLC cache", "slc", ("folds",), "{folds:,} folds moved {folded_units:,} units"),
    _Work(
        "levelling",
        "wear",
        ("levelling_runs",),
        "{levelling_runs:,} runs moved {levelled_units:,} units",
    ),
    _Work(
        "faults",
        "faults",
        ("bad_blocks", "read_retries"),
        "{bad_blocks:,} bad blocks, {grown_bad_blocks:,} of them grown; "
        "{read_retries:,} read retries",
    ),
    _Work(
        "errors",
        "errors",
        ("reads",),
        "a raw bit error rate of {bit_error_rate:.3g}; {retries_per_read:.2f} retries a read, "
        "{uncorrectable_reads:,} reads uncorrectable",
    ),
    _Work("reclaim", "reclaim", ("runs",), _MOVED),
    _Work("refresh", "refresh", ("runs",), _MOVED),
    _Work(
        "parity",
        "parity",
        ("programs",),
        "{programs:,} programs; {short_stripes:,} stripes closed early",
    ),
    _Work("parity", "parity", ("rebuilds",), "{rebuilds:,} reads rebuilt from their stripe"),
)


def _background(result: dict[str, Any], is_hybrid: bool) -> list[list[str]]:
    """The work that the drive did for itself. A part that had none is left out."""
    rows = []
    is_zoned = result["drive"]["ftl.scheme"] == "zoned"
    if result["gc"]["runs"] or not (is_hybrid or is_zoned):
        rows.append(["GC", _MOVED.format(**result["gc"])])
    if is_zoned:
        zones = result["zones"]
        padded, journal = units.size(zones["padded_bytes"]), units.size(zones["journal_bytes"])
        commands = "{resets:,} resets, {finishes:,} finishes".format(**zones)
        rows.append(["zones", f"{commands}; {padded} of padding, {journal} of journal"])
    if is_hybrid:
        rows.append(["merges", _MERGES.format(**result["merges"])])
    for label, section, counts, text in _OCCASIONAL_WORK:
        if any(map(result.get(section, {}).get, counts)):
            rows.append([label, text.format(**result[section])])
    rows += [["fault", line] for line in faults.lines(result)]
    if result["recovery"]["ns"]:
        rows.append(["recovery", f"{units.duration(result['recovery']['ns'])} after a power cut"])
    return rows


def _power(result: dict[str, Any]) -> list[list[str]]:
    energy, power, heat = result.get("energy"), result.get("power"), result.get("thermal")
    if not (energy and power and energy["joules"]):
        return []
    ranked = sorted(energy["by_class"].items(), key=lambda each: -each[1])
    shares = {name: joules / energy["joules"] for name, joules in ranked}
    classes = ", ".join(f"{name} {share:.1%}" for name, share in shares.items() if share >= 0.0005)
    totals = f"{units.number(energy['joules'])} J at {units.number(energy['watts'])} W"
    states = [f"state {power['state']}"]
    if power["held_ns"]:
        states.append("flash operations waited for power")
    if power["wakes"]:
        asleep, waking = map(units.duration, (power["asleep_ns"], power["waking_ns"]))
        times = "once" if power["wakes"] == 1 else f"{power['wakes']:,} times"
        states.append(f"asleep for {asleep}, and woke {times} in {waking}")
    rows = [["energy", f"{totals}: {classes}"], ["power", "; ".join(states)]]
    if heat:
        text = "{celsius:.1f} C at the end, and at most {max_celsius:.1f} C".format(**heat)
        if heat["throttled_ns"]:
            text += f"; throttled for {units.duration(heat['throttled_ns'])}"
        rows.append(["temperature", text])
    return rows


def render(result: dict[str, Any], more_facts: Sequence[list[str]] = ()) -> str:
    """Each of `more_facts` is a name and a text."""
    drive, flash, ageing = result["drive"], result["flash"], result["precondition"]
    facts = [
        [f"{kind} latency", _causes(figures)]
        for kind, figures in _active(result["host"]).items()
        if figures["latency_ns"]["total"]
    ]
    work = "{reads:,} reads, {programs:,} programs, {erases:,} erases".format(**flash)
    if flash["write_amplification"]:
        work += f"; write amplification {flash['write_amplification']:.3f}"
    facts.append(["flash", work])
    is_hybrid = drive["ftl.scheme"] in _HYBRIDS or any(result["merges"].values())
    facts += _background(result, is_hybrid) + _power(result)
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
                f"{units.size(ageing['placed_bytes'])} that the load reads before it writes",
            ]
        )
    facts += _traces(result)
    if "fairness" in result:
        facts.append(
            ["fairness", f"{result['fairness']:.3f}, the least slowdown over the greatest"]
        )
    facts.append(["virtual time", units.duration(result["virtual_ns"])])
    heading = f"{units.size(drive['capacity_bytes'])} drive: {_design(drive, is_hybrid)}"
    if result["unphysical"]:
        heading += " (an upper bound, which no real drive reaches)"
    if result.get("partial"):
        heading += " (PARTIAL: the run was cut short)"
    parts = [heading, _requests(result)]
    flows, phases = result.get("flows", {}), result.get("phases", {})
    parts += [_phases(result)] if phases else []
    parts += [_flows(result)] if flows and list(flows) != list(phases) else []
    parts += filter(None, [_handles(result.get("handles", {}))])
    parts.append(table.render([*facts, *more_facts], text_columns=2))
    if own := fields.flatten(result.get("metrics", {}), metrics.PREFIX):
        parts.append(table.render([[name, units.spell(name, own[name])] for name in own]))
    return "\n\n".join(parts)


def lateness(figures: dict[str, int]) -> str:
    """Summarises the lateness.json of a run in real time."""
    mean, p99, most = (units.duration(figures[f"{n}_ns"]) for n in ("mean", "p99_at_most", "max"))
    return f"completions were late by {mean} on average, 99% by at most {p99}, and at worst {most}"
