# SPDX-License-Identifier: MIT
"""The DRIVE flags, which most commands share."""

import argparse
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import replayer

SINGLE_FLAGS = ("profile", "precondition", "seed")


class Drive(NamedTuple):
    profile: str = "default"
    settings: Sequence[str] = ()  # each "section.key=value", in order
    precondition: str = "none"
    seed: int = 1
    allow_unused: bool = False  # for sweeps, where another run may use the key
    explicit: Sequence[str] = ()  # flags given outright, which override a recording's drive

    def replayer_arguments(self) -> list[str]:
        return [
            *(
                f"--{name}={getattr(self, name)}"
                for name in SINGLE_FLAGS
                if name in self.explicit or getattr(self, name) != self._field_defaults[name]
            ),
            *(f"--set={setting}" for setting in self.settings),
            *(["--allow-unused"] if self.allow_unused else []),
        ]

    def describe(self) -> dict[str, Any]:
        """What ftl_config_describe() gives. Raises BadInput for a drive that cannot work."""
        description: dict[str, Any] = json.loads(
            replayer.call("describe", self.replayer_arguments())
        )
        return description

    def blank_result(self) -> dict[str, Any]:
        """The result of no requests, which has every field."""
        result: dict[str, Any] = json.loads(replayer.call("blank", self.replayer_arguments()))
        return result


def parse_seed(text: str) -> int:
    if not (text.isascii() and text.isdigit() and int(text) < 2**63):
        raise argparse.ArgumentTypeError(f"'{text}' is not a whole number from 0 to 2^63 - 1")
    return int(text)


class _NextDrive(argparse.Action):
    """Sets the drive flags so far aside, so that those that follow start afresh."""

    def __call__(self, _parser: object, args: argparse.Namespace, *_: object) -> None:
        args.earlier_drives = [*args.earlier_drives, from_args(args)]
        args.set = []
        for name in SINGLE_FLAGS:
            setattr(args, name, None)


def add_arguments(parser: argparse.ArgumentParser, several: bool = False) -> None:
    group = parser.add_argument_group("drive")
    group.add_argument(
        "--profile",
        metavar="NAME|FILE",
        help="a built-in profile or an INI file (default: default)",
    )
    group.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="SECTION.KEY=VALUE",
        help="change one key; `profiles --keys` lists them",
    )
    group.add_argument(
        "--precondition",
        choices=("none", "fill", "steady"),
        help="age the drive first, outside the figures (default: none)",
    )
    group.add_argument(
        "--seed", type=parse_seed, metavar="N", help="of every random choice (default: 1)"
    )
    if several:
        group.add_argument(
            "--next-drive",
            action=_NextDrive,
            nargs=0,
            dest="earlier_drives",
            default=[],
            help="the drive flags after this describe another drive: /dev/nvme1n1, and so on",
        )


def from_args(args: argparse.Namespace) -> Drive:
    """Call describe() on it before anything slow, to have it checked."""
    given = {name: value for name in SINGLE_FLAGS if (value := getattr(args, name)) is not None}
    return Drive(settings=tuple(args.set), explicit=tuple(given), **given)


def all_from_args(args: argparse.Namespace) -> list[Drive]:
    """For a command that takes --next-drive."""
    return [*args.earlier_drives, from_args(args)]
