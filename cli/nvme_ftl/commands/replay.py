# SPDX-License-Identifier: MIT
"""`replay`: a trace or a generated load, with no guest."""

import argparse

from .. import checks, drive, load, output, replay
from ..errors import Failure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flags in (load, drive, output, checks):
        flags.add_arguments(parser)
    output.add_timeline_argument(parser)


def run(args: argparse.Namespace) -> int:
    chosen = load.from_args(args)
    chosen.check()
    target = drive.from_args(args)
    gates = checks.Checks(args, lambda: replay.blank(target, chosen).tree)
    try:
        result = replay.replay(target, chosen, args.out, args.timeline)
    except Failure as failure:
        gates.run_failed(str(failure))
        raise
    output.show(result.text, args.json)
    return gates.apply(result.tree)
