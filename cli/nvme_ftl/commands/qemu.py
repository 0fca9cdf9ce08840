# SPDX-License-Identifier: MIT
"""`qemu`: the patched QEMU, for the user's own command line."""

import argparse
import os
import signal
from collections.abc import Callable
from pathlib import Path

from ..building import guest_build, qemu_build
from ..support import table

_PATHS: dict[str, Callable[[bool], Path]] = {
    "qemu": lambda full: qemu_build.ensure(full).program,
    "library": lambda full: qemu_build.ensure(full).library_dir,
    "ftl-stats": lambda _: guest_build.tools() / "ftl-stats",
    "ftl-port": lambda _: guest_build.tools() / "ftl-port",
    "guest": lambda _: guest_build.ensure().folder,
    "kernel": lambda _: guest_build.ensure().kernel,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "With no arguments, builds everything that a guest needs and lists the paths."
    parser.add_argument(
        "--full", action="store_true", help="the build with networking, VNC and every device"
    )
    action = parser.add_mutually_exclusive_group()
    action.add_argument("--path", choices=_PATHS, help="print where this is, and nothing else")
    action.add_argument(
        "arguments", nargs="*", default=[], metavar="-- ARGUMENT", help="run QEMU with these"
    )


def run(args: argparse.Namespace) -> int:
    if args.arguments:
        qemu = qemu_build.ensure(args.full)
        for number in (signal.SIGPIPE, signal.SIGXFSZ):  # which Python ignores
            signal.signal(number, signal.SIG_DFL)
        os.execve(qemu.program, [qemu.program, *args.arguments], qemu.environment())
    if args.path:
        print(_PATHS[args.path](args.full))
    else:
        rows = [[name, str(find(args.full))] for name, find in _PATHS.items()]
        print(table.render(rows, text_columns=2))
    return 0
