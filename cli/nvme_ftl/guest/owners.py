# SPDX-License-Identifier: MIT
"""Keeps, of what guest-scripts/tools/ftl-owners.c lists, the owners of the slowest requests."""

import bisect
import itertools
import json
import operator
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..results.explain.owners import FILE_NAME, place_of
from ..support import output

# Where records overlap, the earlier kind knows better.
_KINDS = ("file", "folder", "journal", "metadata", "free", "used", "unsearched", "volume")
_start = operator.attrgetter("start_bytes")


class _Record(NamedTuple):
    kind: str
    start_bytes: int
    end_bytes: int
    file_bytes: int  # where it starts in its file
    made_ns: int
    changed_ns: int
    name: str


def _records(listing: str, drive: int) -> Iterator[_Record]:
    for line in listing.split("\0")[:-1]:
        index, kind, *numbers, name = line.split(" ", 7)
        if int(index) == drive:
            start, size, at, made, changed = map(int, numbers)
            yield _Record(kind, start, start + size, at, made, changed, name)


def _owners(ranked: Sequence[_Record], start_bytes: int, end_bytes: int) -> list[dict[str, Any]]:
    """Returns the owners of that range of bytes, the one with the largest part first."""
    touching = [r for r in ranked if r.start_bytes < end_bytes and r.end_bytes > start_bytes]
    file_system = next((record.name for record in touching if record.kind == "volume"), None)
    gaps = [(start_bytes, end_bytes)]
    found: dict[tuple[str, str], dict[str, Any]] = {}
    for kind, low, high, file_bytes, made_ns, changed_ns, name in touching:
        if size_bytes := sum(max(min(high, end) - max(low, start), 0) for start, end in gaps):
            owner = {"kind": kind, "name": name, "file_system": file_system, "size_bytes": 0}
            owner |= {"made_ns": made_ns, "changed_ns": changed_ns}
            owner["offset_bytes"] = file_bytes + max(start_bytes - low, 0)
            found.setdefault((kind, name), owner)["size_bytes"] += size_bytes
            rests = (((start, min(end, low)), (max(start, high), end)) for start, end in gaps)
            gaps = [(start, end) for pair in rests for start, end in pair if start < end]
    return sorted(found.values(), key=lambda owner: -owner["size_bytes"])


def _ranked(listing: str, drive: int) -> list[_Record]:
    return sorted(_records(listing, drive), key=lambda record: _KINDS.index(record.kind))


def of_range(listing: str, drive: int, start_bytes: int, end_bytes: int) -> list[dict[str, Any]]:
    return _owners(_ranked(listing, drive), start_bytes, end_bytes)


def locator(listing: str, drive: int) -> Callable[[int], tuple[str, str]]:
    """Returns a quick function from an offset to its owner's kind and name, which may be empty."""
    by_kind = [
        sorted(records, key=_start)
        for _, records in itertools.groupby(_ranked(listing, drive), lambda record: record.kind)
    ]

    def owner_at(offset_bytes: int) -> tuple[str, str]:
        for records in by_kind:
            record = records[bisect.bisect_right(records, offset_bytes, key=_start) - 1]
            if record.start_bytes <= offset_bytes < record.end_bytes:
                return record.kind, record.name
        return "", ""

    return owner_at


def save(listing: str, drive: int, folder: Path) -> None:
    """Writes the owners beside that drive's details, unless the drive had no file system."""
    ranked = _ranked(listing, drive)
    if not ranked:
        return
    details = json.loads((folder / "details.json").read_text())
    places = {
        place_of(request): (request["offset_bytes"], request["size_bytes"])
        for part in (details, *details.get("phases", ()))
        for request in part["slowest"] or ()
    }
    owners = {key: _owners(ranked, start, start + size) for key, (start, size) in places.items()}
    output.write_atomically(folder / FILE_NAME, json.dumps({"format": 1, "owners": owners}) + "\n")
