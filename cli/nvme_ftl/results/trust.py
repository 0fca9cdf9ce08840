# SPDX-License-Identifier: MIT
"""Whether a run could measure a figure. Each function gives the reason why it could not, or None.

They read a flattened result. `part` is "" for the whole run, or a prefix such as "phases.load.".
"""

import math
import re
from collections.abc import Mapping
from typing import Any

from ..support import units

Figures = Mapping[str, Any]

_MANY_UNMAPPED = 0.1  # of the reads
# A run has a wave of GC more or less than its share, so this bounds the error at an eighth.
_LEAST_CYCLES = 8
_ERRORS = re.compile(r"(?:(nvme\d+)\.)?host\.(\w+)\.errors")
_OF_READS = re.compile(r"(|(?:phases|flows)\.[^.]+\.)(?:host\.)?read\.(?:iops|\w+_ns\..*)")
_PHASES_UNMAPPED = re.compile(r"phases\.([^.]+)\.host\.read\.unmapped")
_AMPLIFICATION = re.compile(r"(|phases\.[^.]+\.)flash\.write_amplification")
_OF_A_HANDLE = re.compile(r"(handles\.\d+\.)write_amplification")


def failed_requests(figures: Figures) -> str | None:
    counts = [
        " ".join(filter(None, (units.number(count), *kind.groups())))
        for name, count in figures.items()
        if (kind := _ERRORS.fullmatch(name)) and count
    ]
    if not counts:
        return None
    return (
        f"{' and '.join(counts)} requests were refused, failed or aborted, and the other figures "
        "leave them out"
    )


def empty_reads(figures: Figures, part: str = "") -> str | None:
    reads = figures.get(f"{part}host.read.requests", 0)
    unmapped = min(figures.get(f"{part}host.read.unmapped", 0), reads)  # some may be in flight
    if unmapped <= _MANY_UNMAPPED * reads:
        return None
    return (
        f"{units.number(unmapped)} of {units.number(reads)} reads were of unwritten data, which "
        "touches no flash, so reads look faster than they are. Try --precondition fill."
    )


def empty_reads_anywhere(figures: Figures) -> str | None:
    """A phase's own figures mislead even if its reads are few among the run's."""
    phases = (of[1] for name in figures if (of := _PHASES_UNMAPPED.fullmatch(name)))
    whys = ((phase, empty_reads(figures, f"phases.{phase}.")) for phase in phases)
    in_phases = (f"in the phase {phase}, {why}" for phase, why in whys if why)
    return empty_reads(figures) or next(in_phases, None)


def no_ratio(figures: Figures, part: str = "") -> str | None:
    terms = [figures.get(f"{part}flash.{name}") for name in ("drained_bytes", "host_programs")]
    if not figures.get(f"{part}host.write.bytes") or 0 not in terms:
        return None
    return (
        "all that was written is still in the drive's buffer, so there is no write amplification, "
        f"and write latency is the buffer's. Write more than its "
        f"{units.size(figures['drive.buffer.size'])}, or flush."
    )


def _meets_gc(figures: Figures, part: str, block_bytes: int) -> bool:
    """Whether GC copied data in the run, or the run fell between two of its waves."""
    if figures[f"{part}gc.runs"] or any(
        figures[f"merges.{each}"] for each in ("switch", "partial", "full")
    ):
        return bool(figures[f"{part}gc.moved_units"] or figures["merges.copied_pages"])
    is_aged = figures["precondition.mode"] in ("steady", "load") or (
        figures["precondition.from_image"] and figures["wear.max"]
    )
    is_full = figures[f"{part}gc.free_blocks"] * block_bytes < figures["drive.capacity_bytes"] / 2
    return bool(is_aged and is_full and figures["drive.ftl.scheme"] != "zoned")


def _rounded_up(count: float) -> int:
    """Rounds up to two significant digits."""
    step = 10 ** max(len(str(math.ceil(count))) - 2, 0)
    return int(math.ceil(count / step) * step)


def few_cycles(figures: Figures, part: str = "") -> str | None:
    """GC comes in waves, one each time that the host has filled a block in every plane."""
    writes, pages = (
        figures.get(part + name) for name in ("host.write.requests", "flash.host_programs")
    )
    if not writes or pages is None:
        return None
    shape = ("channels", "ways", "dies", "planes", "pages")
    cycle_pages = math.prod(figures[f"drive.nand.{key}"] for key in shape)
    page_bytes = figures["drive.nand.page_size"]
    if pages >= _LEAST_CYCLES * cycle_pages or not _meets_gc(
        figures, part, figures["drive.nand.pages"] * page_bytes
    ):
        return None
    drained_bytes = figures[f"{part}flash.drained_bytes"]
    # Padding makes a page hold less of the host's data, and rewrites in the buffer more.
    held_bytes = drained_bytes / pages if pages and drained_bytes else page_bytes
    written_bytes = figures[f"{part}host.write.bytes"]
    if 2 * drained_bytes < written_bytes:  # the pages that are still on their way would skew that
        held_bytes = max(held_bytes, page_bytes)
    needed_bytes = (_LEAST_CYCLES + 0.5) * cycle_pages * held_bytes + figures["drive.buffer.size"]
    needed = _rounded_up(needed_bytes * writes / written_bytes)
    return (
        f"GC comes in waves, and the writes cover only {100 * pages // cycle_pages / 100} of its "
        "cycles, so write amplification and latency depend on where the run began. It needs "
        f"{_LEAST_CYCLES} cycles, which is about {needed:,} such writes."
    )


def of_figure(name: str, figures: Figures, allows_empty_reads: bool) -> str | None:
    """Why a check on this figure cannot pass."""
    if of := _AMPLIFICATION.fullmatch(name):
        return (
            " ".join(filter(None, (no_ratio(figures, of[1]), few_cycles(figures, of[1])))) or None
        )
    if of := _OF_A_HANDLE.fullmatch(name):
        is_buffered = 0 in (figures.get(f"{of[1]}{n}_bytes") for n in ("drained", "media"))
        return "the handle's writes are still in the buffer" if is_buffered else few_cycles(figures)
    if (of := _OF_READS.fullmatch(name)) and not allows_empty_reads:
        why = empty_reads(figures, of[1] if of[1].startswith("phases.") else "")
        return why and f"{why} If you mean to time such reads, add --no-place."
    return None
