# SPDX-License-Identifier: MIT
"""`reproduce`: a paper's experiments, and its figures beside ours."""

import argparse

from ..searches.study.reproducing import reproduce
from ..support.progress import note, warn
from . import flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add(parser, reproduce)
    flags.add_json(parser)


def run(args: argparse.Namespace) -> int:
    done = reproduce(**flags.arguments(args, reproduce))
    print(done.json_text if args.json else done.summary, flush=True)
    for caution in done.cautions if args.json else ():
        warn(caution)
    note(f"the figures and plots are in {done.folder}")
    return 0
