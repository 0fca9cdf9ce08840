# SPDX-License-Identifier: MIT
"""`describe`: what a drive's flags resolve to."""

import argparse
import itertools
import json
from typing import Any

from .. import progress, table, units
from .flags import of_drive


def add_arguments(parser: argparse.ArgumentParser) -> None:
    of_drive.add_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print the description as JSON")


def _facts(description: dict[str, Any]) -> str:
    capacity = description["drive"]["capacity_bytes"]
    limits, memory = description["limits"], description["memory"]
    host_memory = f"{units.size(memory['tables_bytes'])} of tables when full"
    if memory["contents_bytes"]:
        host_memory += f", and up to {units.size(memory['contents_bytes'])} of contents"
    rows = [
        ["capacity", f"{units.size(capacity)} ({capacity:,} bytes)"],
        ["raw flash", units.size(limits["raw_bytes"])],
        [
            "least spare",
            f"{limits['least_spare']}, for {limits['capacity_at_least_spare_bytes']:,} bytes",
        ],
        ["largest request", units.size(limits["max_transfer_bytes"])],
        ["host memory", host_memory],
    ]
    return table.render(rows, text_columns=2, indent="# ")


def _as_profile(description: dict[str, Any]) -> str:
    """Text that --profile reads back as the same drive."""
    parts = [_facts(description)]
    by_section = itertools.groupby(description["text"].items(), lambda item: item[0].split(".")[0])
    for section, keys in by_section:
        lines = [f"{key.partition('.')[2]} = {value}" for key, value in keys]
        parts.append("\n".join([f"[{section}]", *lines]))
    return "\n\n".join(parts)


def run(args: argparse.Namespace) -> int:
    description = of_drive.from_args(args).describe()
    print(json.dumps(description, indent=2) if args.json else _as_profile(description))
    for warning in description["warnings"]:
        progress.warn(warning)
    return 0
