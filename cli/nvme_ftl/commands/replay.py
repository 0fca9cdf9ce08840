# SPDX-License-Identifier: MIT
"""`replay`: traces, generated loads or a fio job file, with no guest."""

import argparse

from ..load import replaying
from ..results.checks import Checks
from ..results.result import Result
from ..support.errors import Failure
from . import show_result
from .flags import of_checks, of_drive, of_files, of_load, of_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    of_load.add_arguments(parser)
    add = parser.add_argument_group("fio").add_argument
    add("--fio", metavar="JOB", help="a job file; each job is a flow, and stonewall starts a phase")
    add(
        "--env",
        action="append",
        default=[],
        metavar="NAME[=VALUE]",
        help="a variable that it names",
    )
    of_drive.add_arguments(parser)
    of_output.add_arguments(parser, of_one_run=True)
    of_checks.add_arguments(parser)


def execute(args: argparse.Namespace) -> tuple[Result, Checks]:
    """The checks are still to be applied."""
    chosen = of_load.from_args(args)
    chosen.check()
    target = of_drive.from_args(args)
    out = args.out and replaying.claim(args.out)
    with of_files.owning(args, out):
        gates = of_checks.from_args(args, lambda: replaying.blank(target, chosen).tree)
        try:
            return replaying.replay(target, chosen, out, args.timeline, args.log_requests), gates
        except Failure as failure:
            gates.run_failed(str(failure))
            raise


def run(args: argparse.Namespace) -> int:
    result, gates = execute(args)
    show_result.show(result, args.json)
    return gates.apply(result.tree)
