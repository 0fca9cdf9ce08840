# SPDX-License-Identifier: MIT
"""The DRIVE flags, which most commands share."""

import argparse
import json
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from . import replayer, values
from .errors import BadInput

SINGLE_FLAGS = ("profile", "precondition", "seed", "image")


class Drive(NamedTuple):
    profile: str = "default"
    settings: Sequence[str] = ()  # each "section.key=value", in order
    precondition: str = "none"
    seed: int = 1
    allow_unused: bool = False  # for sweeps, where another run may use the key
    explicit: Sequence[str] = ()  # flags given outright, which override a recording's drive
    image: str | None = None
    throw_away: bool = False  # the image is a base, and is left as it is

    def is_chosen(self, name: str) -> bool:
        return name in self.explicit or getattr(self, name) != self._field_defaults[name]

    def leaving_image_alone(self) -> "Drive":
        return self._replace(throw_away=self.image is not None)

    def steady_cache(self) -> str | None:
        if self.precondition != "steady":
            return None
        from . import steady_cache

        return str(steady_cache.folder())

    def flags(self) -> list[str]:
        """As a user would give them."""
        return [
            *(f"--{name}={getattr(self, name)}" for name in SINGLE_FLAGS if self.is_chosen(name)),
            *(f"--set={setting}" for setting in self.settings),
            *(["--throw-away"] if self.throw_away else []),
        ]

    def replayer_arguments(self) -> list[str]:
        return [
            *self.flags(),
            *(["--allow-unused"] if self.allow_unused else []),
            *([f"--steady-cache={folder}"] if (folder := self.steady_cache()) else []),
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


class _NextDrive(argparse.Action):
    """Sets the drive flags so far aside, so that those that follow start afresh."""

    def __call__(self, _parser: object, args: argparse.Namespace, *_: object) -> None:
        args.earlier_drives = [*args.earlier_drives, from_args(args)]
        args.set, args.throw_away = [], False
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
        "--image",
        metavar="FILE",
        help="keep the drive in this file, which is made if it is missing",
    )
    group.add_argument(
        "--throw-away", action="store_true", help="start from --image, and leave it as it is"
    )
    group.add_argument(
        "--seed", type=values.seed, metavar="N", help="of every random choice (default: 1)"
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


def _check_image(path: str) -> None:
    if not path:
        raise BadInput("--image: the name is empty")
    if not os.path.exists(path) and not os.access(os.path.dirname(path) or ".", os.W_OK | os.X_OK):
        raise BadInput(f"--image: there is no {path}, and its folder is missing or read-only")


def from_args(args: argparse.Namespace) -> Drive:
    """Call describe() on it before anything slow, to have it checked."""
    given = {name: value for name in SINGLE_FLAGS if (value := getattr(args, name)) is not None}
    if args.image is not None:
        _check_image(args.image)
    elif args.throw_away:
        raise BadInput("--throw-away needs --image")
    return Drive(
        settings=tuple(args.set), explicit=tuple(given), throw_away=args.throw_away, **given
    )


def all_from_args(args: argparse.Namespace) -> list[Drive]:
    """For a command that takes --next-drive."""
    return [*args.earlier_drives, from_args(args)]
