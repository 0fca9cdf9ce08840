# SPDX-License-Identifier: MIT
"""`run`: a fio job or a script in a headless guest."""

import argparse
import signal
import sys

from ..guest import running
from ..support.progress import note
from . import flags, show_guest, show_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add(parser, running.run)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    echo = sys.stderr if args.json else sys.stdout
    outcome, judgement, fault = running.run(**flags.arguments(args, running.run), echo=echo)
    if not args.out:
        note(f"the run's files are in {outcome.folder}")
    show_guest.show(outcome, args.json)
    if fault:
        note(f"error: {fault}")
    status = show_result.show_checks(judgement)
    if outcome.stop and outcome.stop.is_interrupt:
        return 128 + signal.SIGINT
    return (args.script and outcome.status) or (fault.exit_status if fault else status)
