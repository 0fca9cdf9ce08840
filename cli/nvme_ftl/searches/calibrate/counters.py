# SPDX-License-Identifier: MIT
"""What nvme-cli's and smartctl's JSON say of a drive: who it is, its size, and bytes written."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

_DATA_UNIT_BYTES = 512_000


class Reading(NamedTuple):
    serial: str | None = None
    capacity_bytes: int | None = None
    host_bytes: int | None = None  # SMART's data units written
    media_bytes: int | None = None  # OCP's physical media units written


def _fields(tree: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    """At any depth, by names that the tools and their versions agree on."""
    for name, value in tree.items():
        yield re.sub("[^a-z]", "", name.lower()), value
        if isinstance(value, dict):
            yield from _fields(value)


def _count(value: Any) -> int | None:
    """128 bits come as a number, as text with or without separators, or in halves."""
    if value is None:
        return None
    if isinstance(value, dict):
        return (
            int(value["bytes"]) if "bytes" in value else int(value["hi"]) << 64 | int(value["lo"])
        )
    return int(value.replace(",", "") if isinstance(value, str) else value)


def read(document: Mapping[str, Any]) -> Reading:
    """Other files give no counts. A bad count raises KeyError, TypeError or ValueError."""
    fields = dict(_fields(document))
    serial = fields.get("sn") or fields.get("serialnumber")
    data_units = _count(fields.get("dataunitswritten"))
    return Reading(
        str(serial).strip() if serial else None,
        _count(fields.get("usercapacity") or fields.get("tnvmcap")) or None,
        None if data_units is None else data_units * _DATA_UNIT_BYTES,
        _count(fields.get("physicalmediaunitswritten")),
    )
