# SPDX-License-Identifier: MIT
"""A result's injected faults, in words."""

from collections.abc import Mapping, Sequence
from typing import Any

from ..support import units
from ..support.errors import RunFailed

_MOST_LISTED = 10


def injected(result: Mapping[str, Any]) -> list[dict[str, Any]]:
    return list(result["faults"].get("injected", ()))


def name_of(spec: str) -> str:
    """Leaves out the drive's own addresses of a file, which ftl-stats has added."""
    return spec.partition(",ranges=")[0] if ",file=" in spec else spec


def struck(strike: Mapping[str, Any]) -> str:
    if "op" not in strike:
        return "the whole drive"
    extent = f" of {units.size(strike['size_bytes'])} at offset {strike['offset_bytes']:,}"
    return f"a {strike['op']}{extent if strike['size_bytes'] else ''}"


def _course(fault: Mapping[str, Any]) -> str:
    if not fault["strikes"]:
        return "never struck" if fault["missed"] else "left damage in the image"
    first = fault["first_strikes"][0]
    is_counted = first["time_ns"] >= 0
    when = f" at {units.duration(first['time_ns'])}" if is_counted else " before the figures began"
    more = f", and {fault['strikes'] - 1:,} more" * (fault["strikes"] > 1)
    return f"struck {struck(first)}{when}{more}"


def lines(result: Mapping[str, Any]) -> list[str]:
    """Returns a line for each of the first few faults."""
    every = injected(result)
    listed = [f"{name_of(each['spec'])} {_course(each)}" for each in every[:_MOST_LISTED]]
    if unlisted := len(every) - len(listed):
        listed.append(f"and {unlisted:,} more; see --json")
    return listed


def missed(by_drive: Sequence[Mapping[str, Any]]) -> RunFailed | None:
    """A run in which a fault never struck has not tested what it was meant to."""
    for index, result in enumerate(by_drive):
        for fault in injected(result):
            if fault["missed"]:
                which = f" of /dev/nvme{index}n1" * (len(by_drive) > 1)
                return RunFailed(
                    f"the fault '{name_of(fault['spec'])}'{which} never struck. The job sent "
                    f"{fault['requests_seen']:,} requests that it could count"
                )
    return None
