# SPDX-License-Identifier: MIT
"""`describe`: what a drive's flags resolve to."""

import itertools
import json
from typing import Annotated, Any, NamedTuple

from ..drive.drive import Drive
from ..drive.peers import source
from ..support import progress, table, units
from ..support.option import Option

_PEER = "in place of a profile: MQSim's ssdconfig.xml, or FEMU's device line or its script"


class _Request(NamedTuple):
    """The description."""

    peer: Annotated[str | None, Option("FILE|LINE", _PEER, is_operand=True)] = None
    json: Annotated[bool, Option("", "print the description as JSON")] = False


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
    if "peer" in description:
        lost = (f"#   {' '.join(each.split())}" for each in description["not_carried_over"])
        parts.insert(0, "\n".join([f"# From {description['peer']}. Not carried over:", *lost]))
    by_section = itertools.groupby(description["text"].items(), lambda item: item[0].split(".")[0])
    for section, keys in by_section:
        lines = [f"{key.partition('.')[2]} = {value}" for key, value in keys]
        parts.append("\n".join([f"[{section}]", *lines]))
    return "\n\n".join(parts)


def run(request: _Request, drive: Drive) -> int:
    description = source.describe(drive, request.peer)
    print(json.dumps(description, indent=2) if request.json else _as_profile(description))
    for warning in description["warnings"]:
        progress.warn(warning)
    if "peer" in description:
        count = len(description["not_carried_over"])
        progress.note(f"{count} things could not be carried over; the output lists them")
    return 0
