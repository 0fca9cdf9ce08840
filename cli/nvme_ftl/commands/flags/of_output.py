# SPDX-License-Identifier: MIT
"""Where a result goes: --out, --json, --log-requests and --timeline."""

import argparse
from pathlib import Path

from ...support import values
from . import typed


def add_arguments(parser: argparse.ArgumentParser, of_one_run: bool = False) -> None:
    group = parser.add_argument_group("output")
    group.add_argument("--out", type=Path, metavar="DIR", help="the folder for the run's files")
    group.add_argument("--json", action="store_true", help="print the result alone, as JSON")
    if not of_one_run:
        return
    group.add_argument(
        "--log-requests",
        type=Path,
        metavar="FILE",
        help="save a line of CSV for each request, with its causes",
    )
    group.add_argument(
        "--timeline",
        type=typed(values.window_ns),
        metavar="FROM,TO",
        help="keep all NAND work between these times, for `explain` to export",
    )
