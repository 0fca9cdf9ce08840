# SPDX-License-Identifier: MIT
"""The flags that shape a guest."""

import argparse
import os
import re
from collections.abc import Sequence
from pathlib import Path

from ...guest.options import FIO_SPEED, MAX_EXACT_CPUS, SCRIPT_SPEED, GuestOptions
from ...support import units, values
from ...support.errors import BadInput
from . import typed

_MAX_SPEED = 1024
_MAX_CPUS = 64
_SECOND_NS = 10**9
_LONGER_UNITS_S = {"": 1, "m": 60, "min": 60, "h": 3600}
_WALL_UNITS_NS = {
    **units.WRITTEN["time"],
    **{u: s * _SECOND_NS for u, s in _LONGER_UNITS_S.items()},
}
_PACKAGE = re.compile(r"[a-z0-9][a-z0-9+.-]+")  # Debian Policy, 5.6.7
_MOST_APPENDED_BYTES = 1500  # of the 2,048 that Linux takes on x86
_MEBIBYTES = {"M": 1, "G": 1024}


def _seconds(text: str) -> float:
    if not (time_ns := units.parse(text, _WALL_UNITS_NS)):
        raise BadInput(f"'{text}' is not a time such as 90, 90s, 10m or 2h")
    return float(time_ns / _SECOND_NS)


def _mebibytes(text: str) -> int:
    if not (parts := re.fullmatch(r"(\d+) ?([MG])(?:iB)?", text)):
        raise BadInput(f"'{text}' is not a size such as 512MiB or 4GiB")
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
        "--share",
        action="append",
        default=[],
        metavar="DIR[:DESTINATION]",
        help="let the guest read a folder of any size, which it cannot change on the host",
    )
    group.add_argument(
        "--env",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="set a variable for the job or script; without a value, pass yours on",
    )
    group.add_argument(
        "--package",
        action="append",
        default=[],
        metavar="NAME",
        help="install a Debian package, with what it depends on",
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
        "--modules-dir", type=Path, metavar="DIR", help="that kernel's modules, for modprobe"
    )
    group.add_argument(
        "--append", action="append", default=[], metavar="ARGS", help="more kernel arguments"
    )
    group.add_argument(
        "--guest-speed",
        type=typed(values.whole_number(1, _MAX_SPEED)),
        metavar="N",
        help=f"the guest's instructions per nanosecond (default: {SCRIPT_SPEED}, as a real CPU; "
        f"{FIO_SPEED} for --fio)",
    )
    group.add_argument(
        "--memory",
        type=typed(_mebibytes),
        metavar="SIZE",
        help="the guest's memory (default: 1GiB)",
    )
    group.add_argument(
        "--cpus",
        type=typed(values.whole_number(1, _MAX_CPUS)),
        metavar="N",
        help=f"the guest's CPUs, with an NVMe queue each; up to {MAX_EXACT_CPUS} in exact time "
        "(default: 1, or as many as a fio job needs)",
    )
    parser.set_defaults(timeout=None, clock="exact", kvm=False, gdb=None)
    if clock:
        group.add_argument(
            "--clock",
            choices=("exact", "real"),
            help="count instructions, so that runs repeat, or follow the host (default: exact)",
        )
        group.add_argument("--kvm", action="store_true", help="use KVM; needs --clock real")
        group.add_argument(
            "--gdb",
            nargs="?",
            const=0,
            type=typed(values.whole_number(1, 65535)),
            metavar="PORT",
            help="wait for a debugger on a Unix socket, or on this port of loopback",
        )
    if timeout:
        group.add_argument(
            "--timeout",
            type=typed(_seconds),
            metavar="TIME",
            help="fail, with a partial result, after this long by the wall clock, such as 90s",
        )


def _package_names(texts: Sequence[str]) -> list[str]:
    """Checked, sorted, and each once. A text may list several, with commas."""
    names = sorted({name.strip() for text in texts for name in text.split(",")})
    for name in names:
        if not _PACKAGE.fullmatch(name):
            raise BadInput(f"--package: '{name}' is not the name of a Debian package")
    return names


def _variables(texts: Sequence[str]) -> list[tuple[str, str]]:
    chosen: dict[str, str] = {}
    for name, value in map(values.variable, texts):
        if chosen.setdefault(name, value) != value:
            raise BadInput(f"--env gives {name} two values")
    return list(chosen.items())


def _module_list(text: str) -> list[str]:
    return [text] if ".ko" in text else text.split(",")


def _check_clock(args: argparse.Namespace) -> None:
    if args.clock == "real" and args.guest_speed:
        raise BadInput("--guest-speed needs --clock exact: in real time the host sets the speed")
    if args.clock == "exact" and args.kvm:
        raise BadInput("--kvm needs --clock real: exact time counts emulated instructions")
    if args.clock == "exact" and (args.cpus or 1) > MAX_EXACT_CPUS:
        raise BadInput(f"--cpus: {args.cpus} is too many; exact time takes 1 to {MAX_EXACT_CPUS}")
    if args.kvm and not os.access("/dev/kvm", os.R_OK | os.W_OK):
        raise BadInput("--kvm: /dev/kvm is missing, or not yours to use. Leave the flag out.")


def from_args(args: argparse.Namespace) -> GuestOptions:
    _check_clock(args)
    if len(os.fsencode(" ".join(args.append))) > _MOST_APPENDED_BYTES:
        raise BadInput(f"--append: the kernel has room for {_MOST_APPENDED_BYTES} more bytes")
    return GuestOptions(
        copies=tuple(args.copy),
        kernel=args.kernel,
        speed=args.guest_speed,
        memory_mib=args.memory,
        timeout_s=args.timeout,
        packages=_package_names(args.package),
        modules=tuple(name for text in args.module for name in _module_list(text)),
        real_clock=args.clock == "real",
        cpus=args.cpus or 1,
        kvm=args.kvm,
        shares=tuple(args.share),
        variables=_variables(args.env),
        kernel_arguments=tuple(args.append),
        modules_dir=args.modules_dir,
        debugger_port=args.gdb,
    )
