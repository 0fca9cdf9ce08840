# SPDX-License-Identifier: MIT
"""The flags that shape a guest."""

import argparse
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..errors import BadInput

DEFAULT_SPEED = 32
_MAX_SPEED = 1024
_SECONDS = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_MEBIBYTES = {"M": 1, "G": 1024}


class GuestOptions(NamedTuple):
    copies: Sequence[str] = ()  # each "PATH" or "PATH:DESTINATION"
    kernel: Path | None = None
    speed: int = DEFAULT_SPEED  # instructions a nanosecond
    memory_mib: int | None = None
    timeout_s: float | None = None


def _speed(text: str) -> int:
    if not (text.isascii() and text.isdigit() and 1 <= int(text) <= _MAX_SPEED):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 1 to {_MAX_SPEED}")
    return int(text)


def _seconds(text: str) -> float:
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]*)", text)
    if not parts or parts[2] not in _SECONDS or float(parts[1]) == 0:
        raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 90, 90s, 10m or 2h")
    return float(parts[1]) * _SECONDS[parts[2]]


def _mebibytes(text: str) -> int:
    if not (parts := re.fullmatch(r"(\d+) ?([MG])(?:iB)?", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 512MiB or 4GiB")
    return int(parts[1]) * _MEBIBYTES[parts[2]]


def add_arguments(parser: argparse.ArgumentParser, timeout: bool = True) -> None:
    group = parser.add_argument_group("guest")
    group.add_argument(
        "--copy",
        action="append",
        default=[],
        metavar="PATH[:DESTINATION]",
        help="bring a file, a folder, or a program with its libraries (default: into /root)",
    )
    group.add_argument("--kernel", type=Path, metavar="FILE", help="boot this bzImage or vmlinux")
    group.add_argument(
        "--guest-speed",
        type=_speed,
        default=DEFAULT_SPEED,
        metavar="N",
        help="the guest's instructions per nanosecond (default: %(default)s)",
    )
    group.add_argument(
        "--memory",
        type=_mebibytes,
        metavar="SIZE",
        help="the guest's memory (default: 1GiB, plus room for what is copied)",
    )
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


def from_args(args: argparse.Namespace) -> GuestOptions:
    if args.kernel:
        _check_kernel(args.kernel)
    timeout_s = getattr(args, "timeout", None)
    return GuestOptions(tuple(args.copy), args.kernel, args.guest_speed, args.memory, timeout_s)
