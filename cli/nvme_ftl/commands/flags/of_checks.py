# SPDX-License-Identifier: MIT
"""The flags that gate CI."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ...results.checks import Checks


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("checks (exit status 1 if any fails)")
    group.add_argument(
        "--expect",
        action="append",
        default=[],
        metavar="'FIELD OP VALUE'",
        help="such as 'host.write.latency_ns.p99 < 5ms'",
    )
    group.add_argument(
        "--baseline", type=Path, metavar="FILE", help="a stored result.json that this must match"
    )
    group.add_argument(
        "--tolerance",
        action="append",
        default=[],
        metavar="[FIELD=]PERCENT",
        help="how far figures may be from it, such as 5%% or 'wear.*=20%%' (default: 0%%)",
    )
    group.add_argument("--junit", type=Path, metavar="FILE", help="write the checks as JUnit XML")


def from_args(
    args: argparse.Namespace, blank: Callable[[], dict[str, Any]], has_metrics: bool = False
) -> Checks:
    gates = (args.expect, args.baseline, args.tolerance, args.junit)
    return Checks(blank, *gates, has_metrics, allows_empty_reads=args.no_place)
