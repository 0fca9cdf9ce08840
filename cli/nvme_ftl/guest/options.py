# SPDX-License-Identifier: MIT
"""What shapes a guest."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

# Instructions a nanosecond. An application's own time counts, so it gets a real CPU's speed. A fio
# job is there to measure the drive, so it gets a CPU that is never in the way.
SCRIPT_SPEED = 4
FIO_SPEED = 32
MAX_EXACT_CPUS = 16


class GuestOptions(NamedTuple):
    copies: Sequence[str] = ()  # each "PATH" or "PATH:DESTINATION"
    kernel: Path | None = None
    speed: int | None = None  # None is the one that suits the job
    memory_mib: int | None = None
    timeout_s: float | None = None
    packages: Sequence[str] = ()
    modules: Sequence[str] = ()  # each a name or a file
    real_clock: bool = False
    cpus: int = 1
    kvm: bool = False
    shares: Sequence[str] = ()  # as `copies`
    variables: Sequence[tuple[str, str]] = ()
    kernel_arguments: Sequence[str] = ()
    modules_dir: Path | None = None
    debugger_port: int | None = None  # 0 is a Unix socket
    seed: int = 1
    request_log: Path | None = None  # of the first drive
    lists_owners: bool = True  # of the blocks of mounted drives, after the job, for `explain`
    tells_image_keys: bool = True  # those that differ from a profile's, as the drive notes them

    def flags(self) -> list[str]:
        """As a user would give them, for the exact clock."""
        given: dict[str, Sequence[object]] = {
            "copy": self.copies,
            "share": self.shares,
            "env": [f"{name}={value}" for name, value in self.variables],
            "package": self.packages,
            "module": self.modules,
            "kernel": [self.kernel],
            "modules-dir": [self.modules_dir],
            "append": self.kernel_arguments,
            "guest-speed": [self.speed],
            "cpus": [self.cpus > 1 and self.cpus],
            "memory": [self.memory_mib and f"{self.memory_mib}MiB"],
            "timeout": [self.timeout_s and f"{self.timeout_s:f}"],
        }
        return [f"--{name}={value}" for name, values in given.items() for value in values if value]
