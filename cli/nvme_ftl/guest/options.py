# SPDX-License-Identifier: MIT
"""The options that shape a guest."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from ..drive import times
from ..load.load import Env
from ..support import values
from ..support.errors import BadInput
from ..support.option import Option, Without, itself

# Instructions a nanosecond. An application's own time counts, so it gets a real CPU's speed. A fio
# job is there to measure the drive, so it gets a CPU that is never in the way.
SCRIPT_SPEED = 4
FIO_SPEED = 32
MAX_EXACT_CPUS = 16

_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+")  # Debian Policy, 5.6.7
_USUAL_TIMEOUTS = "nvme_core.io_timeout=30 nvme_core.admin_timeout=60"
_MOST_APPENDED_BYTES = 1500  # of the 2,048 that Linux takes on x86


def _mebibytes(text: str) -> int:
    if not (parts := re.fullmatch(r"(\d+) ?([MG])(?:iB)?", text)):
        raise BadInput(f"'{text}' is not a size such as 512MiB or 4GiB")
    return int(parts[1]) * {"M": 1, "G": 1024}[parts[2]]


def _package_names(texts: list[str]) -> list[str]:
    """Checked, sorted, and each once. A text may list several, with commas."""
    names = sorted({name.strip() for text in texts for name in text.split(",")})
    for name in names:
        if not _PACKAGE.fullmatch(name):
            raise BadInput(f"--package: '{name}' is not the name of a Debian package")
    return names


def _module_names(texts: list[str]) -> list[str]:
    return [name for text in texts for name in ([text] if ".ko" in text else text.split(","))]


def _brought(metavar: str, help_text: str, keyword: str) -> Option:
    """A folder may be huge, so a sweep keys what it holds by sizes and times, and not here."""

    def origins(text: str) -> list[str]:
        return [*filter(None, (text, text.rpartition(":")[0]))]

    return Option(metavar, help_text, keyword=keyword, gather=tuple, reads=origins, digest=str)


class GuestOptions(NamedTuple):
    """The guest."""

    setup: Annotated[
        Path | None,
        Option(
            "FILE",
            "a script to run once; the guest and its drives are saved after it, and the work "
            "starts from there",
            Path,
            is_once=True,
            reads=itself,
            is_common=True,
        ),
    ] = None
    copies: Annotated[
        Sequence[str],
        _brought(
            "PATH[:DESTINATION]",
            "bring a file, a folder, or a program with its libraries (default: into /root)",
            "copy",
        )._replace(is_common=True),
    ] = ()
    shares: Annotated[
        Sequence[str],
        _brought(
            "DIR[:DESTINATION]",
            "let the guest read a folder of any size, which it cannot change on the host",
            "share",
        ),
    ] = ()
    env: Env = ()
    packages: Annotated[
        Sequence[str],
        Option(
            "NAME",
            "install a Debian package, with what it depends on",
            keyword="package",
            gather=_package_names,
            is_common=True,
        ),
    ] = ()
    modules: Annotated[
        Sequence[str],
        Option(
            "NAME|FILE",
            "load one of the kernel's modules, such as xfs, or your own .ko",
            keyword="module",
            gather=_module_names,
            reads=itself,
        ),
    ] = ()
    kernel: Annotated[
        Path | None, Option("FILE", "boot this bzImage or vmlinux", Path, reads=itself)
    ] = None
    modules_dir: Annotated[
        Path | None, Option("DIR", "that kernel's modules, for modprobe", Path, reads=itself)
    ] = None
    kernel_arguments: Annotated[
        Sequence[str], Option("ARGS", "more kernel arguments", keyword="append", gather=tuple)
    ] = ()
    speed: Annotated[
        int | None,
        Option(
            "N",
            f"the guest's instructions per nanosecond (default: {SCRIPT_SPEED}, as a real CPU; "
            f"{FIO_SPEED} for --fio)",
            values.whole_number(1, 1024),
            "guest_speed",
        ),
    ] = None
    memory_mib: Annotated[
        int | None,
        Option(
            "SIZE", "the guest's memory (default: 1GiB)", _mebibytes, "memory", spell="{}MiB".format
        ),
    ] = None
    cpus: Annotated[
        int,
        Option(
            "N",
            f"the guest's CPUs, with an NVMe queue each; up to {MAX_EXACT_CPUS} in exact time "
            "(default: 1, or as many as a fio job needs)",
            values.whole_number(1, 64),
        ),
    ] = 1
    clock: Annotated[
        str,
        Option(
            "CLOCK",
            "count instructions, so that runs repeat, or follow the host (default: exact)",
            choices=("exact", "real"),
        ),
    ] = "exact"
    hot_plug: Annotated[
        bool, Option("", "put each drive in a PCIe hot-plug slot, whose link the guest can disable")
    ] = False
    kvm: Annotated[bool, Option("", "use KVM; needs --clock real")] = False
    debugger_port: Annotated[
        int | None,
        Option(
            "PORT",
            "wait for a debugger on a Unix socket, or on this port of loopback",
            lambda text: values.whole_number(1, 65535)(text) if text else 0,
            "gdb",
            bare="",
        ),
    ] = None  # 0 is a Unix socket
    timeout_s: Annotated[
        float | None,
        Option(
            "TIME",
            "fail, with a partial result, after this long by the wall clock, such as 90s",
            times.wall_seconds,
            "timeout",
        ),
    ] = None
    explicit: Sequence[str] = ()
    seed: int = 1
    request_log: Path | None = None  # of the first drive
    lists_owners: bool = True  # of the blocks of mounted drives, after the job, for `explain`
    tells_image_keys: bool = True  # those that differ from a profile's, as the drive notes them
    watches_errors: bool = False  # keeps the system calls that fail, and the kernel's log

    @property
    def real_clock(self) -> bool:
        return self.clock == "real"

    def for_kind(self, kind: str) -> "GuestOptions":
        """Gives the options the speed that such a job gets by default."""
        return self._replace(speed=self.speed or (FIO_SPEED if kind == "fio" else SCRIPT_SPEED))

    def with_usual_timeouts(self) -> "GuestOptions":
        """Linux's own, in place of our hour. The user's arguments come later, and so win."""
        others = [each for each in self.kernel_arguments if each != _USUAL_TIMEOUTS]
        return self._replace(kernel_arguments=(_USUAL_TIMEOUTS, *others))

    def validate(self) -> None:
        if self.real_clock and self.speed:
            raise BadInput(
                "--guest-speed needs --clock exact: in real time the host sets the speed"
            )
        if self.kvm and not self.real_clock:
            raise BadInput("--kvm needs --clock real: exact time counts emulated instructions")
        if self.cpus > MAX_EXACT_CPUS and not self.real_clock:
            raise BadInput(
                f"--cpus: {self.cpus} is too many; exact time takes 1 to {MAX_EXACT_CPUS}"
            )
        if self.kvm and not os.access("/dev/kvm", os.R_OK | os.W_OK):
            raise BadInput("--kvm: /dev/kvm is missing, or not yours to use. Leave the flag out.")
        if len(os.fsencode(" ".join(self.kernel_arguments))) > _MOST_APPENDED_BYTES:
            raise BadInput(f"--append: the kernel has room for {_MOST_APPENDED_BYTES} more bytes")


# For a search, whose runs must repeat and have nobody to watch them.
ExactGuest = Annotated[GuestOptions, Without(("clock", "kvm", "gdb"))]
