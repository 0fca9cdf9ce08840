# SPDX-License-Identifier: MIT
"""The DRIVE flags, which most commands share."""

import argparse

from ...drive.drive import PRECONDITIONS, SINGLE_FLAGS, Drive
from ...support import values
from . import typed


class _NextDrive(argparse.Action):
    """Sets the drive flags so far aside, so that those that follow start afresh."""

    def __call__(self, _parser: object, args: argparse.Namespace, *_: object) -> None:
        args.earlier_drives = [*args.earlier_drives, from_args(args)]
        args.set, args.plugin, args.throw_away = [], [], False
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
        "--plugin",
        action="append",
        default=[],
        metavar="FILE.c|FILE.so",
        help="load policies of your own, for --set to choose",
    )
    group.add_argument(
        "--precondition",
        choices=PRECONDITIONS,
        help="age the drive first, outside the figures; load needs a replay (default: none)",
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
        "--seed", type=typed(values.seed), metavar="N", help="of every random choice (default: 1)"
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
    drive = Drive(
        settings=tuple(args.set),
        plugins=tuple(args.plugin),
        explicit=tuple(given),
        throw_away=args.throw_away,
        **given,
    )
    drive.check()
    return drive


def all_from_args(args: argparse.Namespace) -> list[Drive]:
    """For a command that takes --next-drive."""
    return [*args.earlier_drives, from_args(args)]
