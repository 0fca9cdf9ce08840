# SPDX-License-Identifier: MIT
"""The ranges that must hold data before a job, so that its reads reach flash.

fio lays a file out before it reads it, and this does the same for a bare drive. A range that an
earlier group writes or trims in full is left to that group. replayer/play/lay_out.c does likewise.
"""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from . import amounts, named_files
from .reading import JobFile, number, text
from .targets import Targets, Use

_ONLY_READS = ("read", "randread")
_MIXED = ("rw", "readwrite", "randrw")
_LEAVE_GAPS = ("runtime", "number_ios", "io_size", "norandommap", "zoneskip", "zonerange")


def _reads(use: Use) -> bool:
    mix = [option for name, option in use.options.items() if name.startswith("rwmix")]
    only_writes = any(each.number == (0 if each.name == "rwmixread" else 100) for each in mix[-1:])
    return use.pattern in _ONLY_READS or (use.pattern in _MIXED and not only_writes)


def _is_plain(use: Use) -> bool:
    """Returns whether the job takes its blocks each once, with none skipped."""
    return ":" not in text(use.options, "rw") and not (
        "read_iolog" in use.options
        or "percentage_random" in use.options
        or text(use.options, "random_distribution") not in ("", "random")
    )


def _covers_its_region(use: Use) -> bool:
    has_gaps = any(number(use.options, name) for name in _LEAVE_GAPS)
    return _is_plain(use) and not has_gaps and use.pattern not in (*_ONLY_READS, *_MIXED)


def _reach(use: Use, region: range, block_bytes: int) -> range:
    """Adds the bytes that a sequential read may run into, if it starts just before the end."""
    has_modifier = ":" in text(use.options, "rw")  # a skip, or a run after each random offset
    is_random = use.pattern.startswith("rand")
    follows_on = not is_random or has_modifier or "percentage_random" in use.options
    is_even = not (len(region) % block_bytes or number(use.options, "ba") % block_bytes)
    if not follows_on or (is_even and (is_random or not has_modifier)):
        return region
    return range(region.start, region.stop + block_bytes - len(region) % block_bytes)


def _read_regions(use: Use, source: JobFile, regions: list[range], end_bytes: int) -> list[range]:
    if "read_iolog" in use.options:
        logged = named_files.unwritten_reads(text(use.options, "read_iolog"), source)
        return [range(end_bytes) if logged is None else logged]
    if not _reads(use):
        return []
    is_in_order = use.pattern == "read" and _is_plain(use) and "zonerange" not in use.options
    if {"bsrange", "bssplit", "zoneskip"} & set(use.options):
        return regions
    block_bytes = number(use.options, "bs") or amounts.DEFAULT_BLOCK_BYTES
    regions = [_reach(use, each, block_bytes) for each in regions]
    moved_bytes = amounts.length(use.options, end_bytes).size_bytes // len(regions)
    moved_bytes += -moved_bytes % block_bytes  # fio never shortens its last read
    return [each[:moved_bytes] if is_in_order and moved_bytes else each for each in regions]


def _merged(ranges: Iterable[range]) -> list[range]:
    merged: list[range] = []
    for each in sorted(filter(None, ranges), key=lambda each: each.start):
        if merged and each.start <= merged[-1].stop:
            merged[-1] = range(merged[-1].start, max(merged[-1].stop, each.stop))
        else:
            merged.append(each)
    return merged


def _without(whole: range, holes: Iterable[range]) -> Iterator[range]:
    start = whole.start
    for hole in _merged(holes):
        yield range(start, min(hole.start, whole.stop))
        start = max(start, hole.stop)
    yield range(start, whole.stop)


def ranges(source: JobFile, targets: Targets, drive: int, keys: Mapping[str, Any]) -> str:
    """Returns the value of the device's property `place`. `keys` are those of that drive."""
    end_bytes = keys["capacity_bytes"]
    wanted: list[range] = []
    covered: list[range] = []  # by the groups before this one
    by_group: list[range] = []
    for use in targets.uses:
        if number(use.options, "stonewall"):
            covered, by_group = covered + by_group, []
        if drive not in (drives := targets.bare_drives(use)):
            continue
        if keys["ftl.scheme"] == "zoned" and (
            use.pattern not in _ONLY_READS or "read_iolog" in use.options
        ):
            return ""  # it writes, so fio keeps its reads below the write pointers
        regions = amounts.regions(use.options, end_bytes, len(drives))
        for region in _read_regions(use, source, regions, end_bytes):
            wanted += _without(range(region.start, min(region.stop, end_bytes)), covered)
        by_group += regions if _covers_its_region(use) else []
    return ";".join(f"{each.start}+{len(each)}" for each in _merged(wanted))
