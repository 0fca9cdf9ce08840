# SPDX-License-Identifier: MIT
"""What fio said of a run: its report, its remarks, and for a failure the cause and the remedy."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from ..options import MAX_EXACT_CPUS
from ..results import Sent
from .plan import Plan
from .reading import ANOTHER_ENGINE, number, text

# What fio says, and what to do about it here.
_REMEDIES = {
    r"not loadable|failed to load engine": ANOTHER_ENGINE,
    r"numa": "The guest has one NUMA node. Drop numa_cpu_nodes and numa_mem_policy.",
    r"huge ?pages": "Give the guest some, as with --append hugepages=128.",
    r"Cannot allocate memory|[Oo]ut of memory|failed to allocate": (
        "The guest's memory ran out. Raise --memory."
    ),
    r"No space left": "The file system is full. Raise the drive's size with --set ftl.capacity.",
    r"specify size=": "A new file needs a size: add size= to the job.",
    r"max_active_zones|max_open_zones|[Tt]oo many (open|active)|ETOOMANYREFS|Too many references": (
        "The job keeps more zones open than the drive allows. Give it max_open_zones within the "
        "drive's zoned.max_open and zoned.max_active, or raise those with --set."
    ),
    r"offset extends end|too large for|exceeds": "Raise the drive's size with --set ftl.capacity.",
    r"zone": "zonemode=zbd needs --set ftl.scheme=zoned, or a zonesize for fio to emulate.",
    r"ruh|fdp|FDP": (
        "Data placement needs --set fdp.handles=N, with N above each of the job's plids, and "
        "ioengine=io_uring_cmd."
    ),
    r"md_per_io_size|metadata": "The drive has no metadata. Drop md_per_io_size and pi_*.",
    r"must be a multiple of|not aligned|Invalid argument": (
        "Direct I/O needs bs and offsets that are multiples of the drive's host.lba_size."
    ),
    r"status 127|not found|exec of cmd": "Bring its programs with --copy or --package.",
    r"opendir": "The file system is new. Keep a filled one with --image, or name a directory=.",
}
_OURS = re.compile(r".* : Saving output of prerun in .*|fio: terminating on signal 15|")


class Verdict(NamedTuple):
    report: str | None  # JSON
    remarks: list[str]  # each once, though several clones or both of fio's streams said it


def read(sent: Sent) -> Verdict:
    start = re.search(r'\{\s*"fio version"', sent.fio_output)
    ahead = sent.fio_output[: start.start() if start else None]
    lines = (line.strip() for line in f"{ahead}\n{sent.fio_errors}".splitlines())
    said = [line.removeprefix("fio: ") for line in lines if not _OURS.fullmatch(line)]
    report = sent.fio_output[start.start() :] if start else None
    errors = map(os.strerror, map(int, re.findall(r'"error" : ([1-9]\d*)', report or "")))
    said += [f"a job failed: {error}" for error in errors if error not in "\n".join(said)]
    unique = {re.sub(r"(pid|offset|buflen)=\d+|\.\d+\.\d+", "", line): line for line in said}
    return Verdict(report, list(unique.values()))


def remedies(remarks: list[str], plan: Plan) -> Iterator[str]:
    said, source = "\n".join(remarks), plan.source
    if re.search(r"CPU \d+ too large|cpu_set_affinity|CPU mask", said):
        lists = " ".join(text(options, "cpus_allowed") for _, options in source.jobs())
        count = max(map(int, re.findall(r"\d+", lists)), default=1) + 1
        flags = f"--cpus {count}" if count <= MAX_EXACT_CPUS else f"--clock real --cpus {count}"
        yield f"Give the guest its CPUs with {flags}, or drop the pinning."
    elif "No space left" in said and plan.room_for_files:
        yield f"The file system is full. Use {plan.room_for_files}, or smaller files."
    elif "Invalid argument" in said and any(number(job, "atomic") for _, job in source.jobs()):
        yield "atomic=1 needs --set host.atomic_write_size of at least the job's bs."
    elif remedy := next((r for cause, r in _REMEDIES.items() if re.search(cause, said)), None):
        yield remedy
