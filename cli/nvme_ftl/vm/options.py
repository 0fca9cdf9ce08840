# SPDX-License-Identifier: MIT
"""The flags that shape a guest."""

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from .. import values
from ..errors import BadInput
from . import extras

DEFAULT_SPEED = 32
_MAX_SPEED = 1024
_MAX_CPUS = 64
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_MEBIBYTES = {"M": 1, "G": 1024}


class GuestOptions(NamedTuple):
    copies: Sequence[str] = ()  # each "PATH" or "PATH:DESTINATION"
    kernel: Path | None = None
    speed: int = DEFAULT_SPEED  # instructions a nanosecond
    memory_mib: int | None = None
    timeout_s: float | None = None
    packages: Sequence[str] = ()
    modules: Sequence[str] = ()  # each a name or a file
    real_clock: bool = False
    cpus: int = 1
    kvm: bool = False


def _seconds(text: str) -> float:
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", text)
    if not parts or parts[2] not in _SECONDS or float(parts[1]) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 90, 90s, 10m or 2h")
    return float(parts[1]) * _SECONDS[parts[2]]


def _mebibytes(text: str) -> int:
    if not (parts := re.fullmatch(r"(\d+) ?([MG])(?:iB)?", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 512MiB or 4GiB")
    return int(parts[1]) * _MEBIBYTES[parts[2]]


def add_arguments(
    parser: argparse.ArgumentParser, timeout: bool = True, clock: bool = True
) -> None:
    group = parser.add_argument_group("guest")
    group.add_argument(
        "--copy",
        action="append",
        default=[],
        metavar="PATH[:DESTINATION]",
        help="bring a file, a folder, or a program with its libraries (default: into /root)",
    )
    group.add_argument(
        "--package",
        action="append",
        default=[],
        metavar="NAME",
        help="add a Debian package, with what it depends on",
    )
    group.add_argument(
        "--module",
        action="append",
        default=[],
        metavar="NAME|FILE",
        help="load one of the kernel's modules, such as xfs, or your own .ko",
    )
    group.add_argument("--kernel", type=Path, metavar="FILE", help="boot this bzImage or vmlinux")
    group.add_argument(
        "--guest-speed",
        type=values.whole_number(1, _MAX_SPEED),
        metavar="N",
        help=f"the guest's instructions per nanosecond (default: {DEFAULT_SPEED})",
    )
    group.add_argument(
        "--memory",
        type=_mebibytes,
        metavar="SIZE",
        help="the guest's memory (default: 1GiB, plus room for what is copied)",
    )
    parser.set_defaults(timeout=None, clock="exact", cpus=1, kvm=False)
    if clock:
        group.add_argument(
            "--clock",
            choices=("exact", "real"),
            help="count instructions, so that runs repeat, or follow the host (default: exact)",
        )
        group.add_argument(
            "--cpus", type=values.whole_number(1, _MAX_CPUS), metavar="N", help="needs --clock real"
        )
        group.add_argument("--kvm", action="store_true", help="use KVM; needs --clock real")
    if timeout:
        group.add_argument(
            "--timeout",
            type=_seconds,
            metavar="TIME",
            help="fail if the guest runs longer by the wall clock, such as 90s or 10m",
        )


def _check_kernel(path: Path) -> None:
    try:
        with path.open("rb") as file:
            start = file.read(0x206)
    except OSError as error:
        raise BadInput(f"--kernel: cannot read {path}: {error.strerror}") from error
    if not (start.startswith(b"\x7fELF") or start[0x202:] == b"HdrS"):
        raise BadInput(f"--kernel: {path} is neither an x86 bzImage nor a vmlinux")


def _module_list(text: str) -> list[str]:
    return [text] if ".ko" in text else text.split(",")


def _check_clock(args: argparse.Namespace) -> None:
    if args.clock == "real" and args.guest_speed:
        raise BadInput("--guest-speed needs --clock exact: in real time the host sets the speed")
    if args.clock == "exact" and (args.kvm or args.cpus > 1):
        flag = "--kvm" if args.kvm else f"--cpus {args.cpus}"
        raise BadInput(f"{flag} needs --clock real: exact time is that of one emulated CPU")
    if args.kvm and not os.access("/dev/kvm", os.R_OK | os.W_OK):
        raise BadInput("--kvm: /dev/kvm is missing, or not yours to use. Leave the flag out.")


def from_args(args: argparse.Namespace) -> GuestOptions:
    _check_clock(args)
    if args.kernel:
        _check_kernel(args.kernel)
    return GuestOptions(
        copies=tuple(args.copy),
        kernel=args.kernel,
        speed=args.guest_speed or DEFAULT_SPEED,
        memory_mib=args.memory,
        timeout_s=args.timeout,
        packages=extras.package_names(args.package),
        modules=tuple(name for text in args.module for name in _module_list(text)),
        real_clock=args.clock == "real",
        cpus=args.cpus,
        kvm=args.kvm,
    )
