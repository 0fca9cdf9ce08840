# SPDX-License-Identifier: MIT
"""`replay`: a trace or a generated load, with no guest."""

import argparse

from .. import replay
from ..errors import Failure
from . import show_result
from .flags import of_checks, of_drive, of_load, of_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flags in (of_load, of_drive, of_output, of_checks):
        flags.add_arguments(parser)
    of_output.add_timeline_argument(parser)


def run(args: argparse.Namespace) -> int:
    chosen = of_load.from_args(args)
    chosen.check()
    target = of_drive.from_args(args)
    gates = of_checks.from_args(args, lambda: replay.blank(target, chosen).tree)
    try:
        result = replay.replay(target, chosen, args.out, args.timeline)
    except Failure as failure:
        gates.run_failed(str(failure))
        raise
    show_result.show(result, args.json)
    return gates.apply(result.tree)
