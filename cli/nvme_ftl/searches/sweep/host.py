# SPDX-License-Identifier: MIT
"""How much of this machine a sweep may use."""

import math
import os
from pathlib import Path

from ...drive.drive import Drive

_CGROUPS = Path("/sys/fs/cgroup")
_MEMORY_SHARE = 0.9
GUEST_BYTES = 1536 * 2**20  # with QEMU itself


def _control_groups() -> list[Path]:
    """Returns our control group and its ancestors, any of which may hold a container's limit."""
    try:
        lines = Path("/proc/self/cgroup").read_text().splitlines()
    except OSError:
        return []
    ours = next((Path(line.removeprefix("0::/")) for line in lines if line[:4] == "0::/"), Path())
    return [_CGROUPS / part for part in (ours, *ours.parents)]


def _numbers(path: Path) -> list[int]:
    """Returns no numbers if the file is missing or says "max"."""
    try:
        return [int(word) for word in path.read_text().split()]
    except (OSError, ValueError):
        return []


def cores() -> int:
    quotas = [_numbers(group / "cpu.max") for group in _control_groups()]
    return min([len(os.sched_getaffinity(0)), *(math.ceil(q[0] / q[1]) for q in quotas if q)])


def memory_bytes() -> int:
    """Returns the memory for a sweep: a share of what is free, within the library's limit."""
    limits = [Drive().describe()["memory"]["available_bytes"]]
    for line in Path("/proc/meminfo").read_text().splitlines():
        if line.startswith("MemAvailable:"):
            limits.append(int(line.split()[1]) * 1024)
    return int(min(limits) * _MEMORY_SHARE)
