# SPDX-License-Identifier: MIT
"""`compare`: one run for each combination of some settings, and one table."""

import argparse

from ..searches.sweep.comparing import compare
from ..support.progress import note, warn
from . import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add(parser, compare)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    comparison = compare(**flags.arguments(args, compare))
    print(comparison.as_json().rstrip() if args.json else comparison.as_table(), flush=True)
    for caution in comparison.cautions if args.json else ():  # the table has them beneath it
        warn(caution)
    for remark in comparison.remarks():
        note(remark)
    comparison.require_columns()
    return int(any(outcome.failure for outcome in comparison.outcomes))
