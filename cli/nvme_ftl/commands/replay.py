# SPDX-License-Identifier: MIT
"""`replay`: traces, generated loads or a fio job file, with no guest."""

import argparse

from ..load.replaying import replay
from . import flags, show_result


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add(parser, replay)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    result, judgement = replay(**flags.arguments(args, replay))
    show_result.show(result, args.json)
    return show_result.show_checks(judgement)
