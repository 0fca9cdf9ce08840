# SPDX-License-Identifier: MIT
"""Reasons not to take a result's figures at face value. They are stored in it, as `cautions`."""

import math
import re
from collections.abc import Iterable
from typing import Any

from ..support import progress
from . import fields, trust

_MUCH_DRIFT = 0.03  # of write amplification, from the second quarter to the last
_LEAST_ERASES_A_PLANE = 32  # in the last quarter, below which GC's bursts would pass for a trend


def _drift(result: dict[str, Any]) -> list[str]:
    """Warns of drifting write amplification, but not across phases, which are meant to differ."""
    if "trend" not in result or len(result.get("phases", ())) > 1:
        return []
    _, *quarters = result["trend"].values()
    second, third, last = (quarter["write_amplification"] for quarter in quarters)
    planes = math.prod(result["drive"][f"nand.{n}"] for n in ("channels", "ways", "dies", "planes"))
    if (
        quarters[-1]["erases"] < _LEAST_ERASES_A_PLANE * planes
        or (last - third) * (third - second) < 0
        or abs(last - second) <= _MUCH_DRIFT * last
        or abs(last - third) <= _MUCH_DRIFT / 3 * last
    ):
        return []
    remedy = (
        ""
        if result["precondition"]["mode"] == "load"
        else ", or replay it with --precondition load"
    )
    return [
        f"write amplification is still drifting: {second:.2f}, {third:.2f} and {last:.2f} in the "
        f"last three quarters of the writes. For its steady state, run longer{remedy}."
    ]


def _idle_arbitration(result: dict[str, Any]) -> list[str]:
    drive = result["drive"]
    if drive.get("host.arbitration", "arrival") == "arrival" or result["arbitration"]["contests"]:
        return []
    return [
        "host.arbitration had nothing to decide: it chooses among flows that wait while "
        f"host.queue_depth, {drive['host.queue_depth']:,}, are inside the drive. Lower that."
    ]


def _unfitted_flush(flat: dict[str, Any]) -> str | None:
    """A result of an earlier release lacks the keys, and is left as it was."""
    syncs = flat["host.flush.requests"] + flat.get("flush.fua_writes", 0)
    is_volatile = flat["drive.buffer.size"] and not flat["drive.buffer.protected"]
    has_cost = flat.get("flush.commits", 1) or flat["drive.flush.time"]
    if not (syncs and is_volatile and flat["host.write.requests"]) or has_cost:
        return None
    return (
        "this drive's flush was never fitted: it only writes the buffer out, where a real drive "
        "with a volatile cache takes 0.4 to 7 ms. For the time of a commit, use a profile such as "
        "consumer-tlc or samsung-980-pro, or set flush.time."
    )


def _beyond_model(flat: dict[str, Any]) -> str | None:
    reads = flat.get("errors.reads_beyond_range")
    if not reads:
        return None
    return (
        f"{reads:,} flash reads met more wear or age than errors.model="
        f"{flat['drive.errors.model']} covers, so their errors are extrapolated"
    )


def _from_figures(result: dict[str, Any]) -> list[str]:
    flat = fields.flatten(result)
    found = [
        result.get("partial") and "the result is partial: the run was cut short",
        result["unphysical"] and "this drive's GC takes no time, so the figures are an upper bound",
        trust.empty_reads_anywhere(flat),
        trust.failed_requests(flat),
        result["faults"]["read_only"]
        and "the drive has no reserve left for its bad blocks, and is read-only",
        trust.no_ratio(flat),
        trust.few_cycles(flat),
        _unfitted_flush(flat),
        _beyond_model(flat),
    ]
    return [*filter(None, found), *_drift(result), *_idle_arbitration(result)]


def of(result: dict[str, Any]) -> list[str]:
    """A result of an older release has none stored, so they come from its figures."""
    return list(result["cautions"]) if "cautions" in result else _from_figures(result)


def added(result: dict[str, Any], more: Iterable[str] = ()) -> dict[str, Any]:
    """The result with its `cautions`. `more` has those that its figures cannot show."""
    return {**result, "cautions": list(dict.fromkeys([*of(result), *more]))}


def warn(result: dict[str, Any]) -> None:
    for caution in of(result):
        progress.warn(caution)


def _kind(sentence: str) -> str:
    return re.sub(r"\d[\d,.]*( [KMGT]?i?B)?", "", sentence)


def one_of_each_kind(sentences: Iterable[str]) -> list[str]:
    """Keeps one of each set of sentences that differ only in their numbers."""
    first: dict[str, str] = {}
    for sentence in sentences:
        first.setdefault(_kind(sentence), sentence)
    return list(first.values())


def of_many(by_run: Iterable[tuple[str, Iterable[str]]]) -> list[str]:
    """Takes each run's label and cautions. Returns each kind once, with the runs that have it."""
    runs = list(by_run)
    kinds: dict[str, list[tuple[str, str]]] = {}
    for label, sentences in runs:
        for sentence in one_of_each_kind(sentences):
            kinds.setdefault(_kind(sentence), []).append((label, sentence))
    said = []
    for (label, sentence), *others in kinds.values():
        is_of_all = len(others) + 1 == len(runs) and all(sentence == s for _, s in others)
        more = f" (and likewise {len(others)} more)" if others else ""
        said.append(sentence if is_of_all else f"{label}{more}: {sentence}")
    return said
