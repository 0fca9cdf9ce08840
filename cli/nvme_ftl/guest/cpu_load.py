# SPDX-License-Identifier: MIT
"""How busy a guest's CPUs were while a drive's figures were counted, and whether that matters."""

import json
from pathlib import Path
from typing import NamedTuple

FILE_NAME = "cpus.json"  # which hw-nvme-ftl/cpu-load.c writes

_SATURATED = 0.9
_MOSTLY = 0.5


class CpuLoad(NamedTuple):
    """Shares of the virtual time."""

    cpus: list[float]
    drive: float  # with a request outstanding

    def summary(self) -> str:
        if len(self.cpus) == 1:
            return f"busy {self.cpus[0]:.1%} of the virtual time"
        mean = sum(self.cpus) / len(self.cpus)
        return (
            f"{len(self.cpus)}, busy {mean:.1%} of the virtual time, "
            f"the busiest {max(self.cpus):.1%}"
        )

    def warning(self) -> str | None:
        """One task may move between CPUs, so their sum is set against a drive that idles."""
        busiest, together = max(self.cpus), min(sum(self.cpus), 1)
        if busiest < _SATURATED and not together > _MOSTLY > self.drive:
            return None
        return (
            f"the guest's CPUs, and not the drive, bound this result: one was busy {busiest:.0%} "
            f"of the time, and the drive had a request {self.drive:.0%} of it. To measure the "
            "drive, raise --guest-speed, or spread the work over more --cpus."
        )


def read(folder: Path) -> CpuLoad | None:
    """Returns None for a run in real time, and if no time was counted."""
    if not (folder / FILE_NAME).exists():
        return None
    load = json.loads((folder / FILE_NAME).read_text())
    if not (time_ns := load["time_ns"]):
        return None
    shares = [min(busy_ns / time_ns, 1) for busy_ns in load["busy_ns"]]
    return CpuLoad(shares, load["drive_busy_ns"] / time_ns)
