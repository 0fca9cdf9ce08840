# SPDX-License-Identifier: MIT
"""`shell`: an interactive guest."""

import argparse
import sys
from pathlib import Path

from ..guest import inputs, job, results, work
from ..support.progress import note
from . import show_guest
from .flags import of_drive, of_files, of_guest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", type=Path, metavar="DIR", help="the folder for the result, and for $OUT"
    )
    of_drive.add_arguments(parser, several=True)
    of_guest.add_arguments(parser, timeout=False)


def run(args: argparse.Namespace) -> int:
    # A serial line would lose what arrives during boot, so piped commands run as a script.
    chosen = inputs.shell() if sys.stdin.isatty() else inputs.script(Path("/dev/stdin"))
    guest_options = of_guest.from_args(args)
    folder = args.out or results.unnamed_folder()
    drives = of_drive.all_from_args(args)
    claim = results.claim(folder, len(drives), guest_options.real_clock)
    with of_files.owning(args, claim):
        outcome = job.run(chosen, drives, guest_options, folder, sys.stdout, begin=claim.begin)
        _, fault = work.of_script(outcome, guest_options, is_interactive=chosen.kind == "shell")
    show_guest.show(outcome, len(drives), as_json=False)
    note(f"the run's files are in {folder}")
    if fault and not outcome.status:
        note(f"error: {fault}")
    return outcome.require_whole().status or (fault.exit_status if fault else 0)
