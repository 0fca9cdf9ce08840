# SPDX-License-Identifier: MIT
"""The owners of a slow request's blocks, by the guest's file system as the job left it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ...support import units
from .. import stored

FILE_NAME = "owners.json"

_MOST_NAMED = 3
_TICK_NS = 10**7  # Linux stamps files with a clock that is up to this far behind
_WHOSE = {
    "file": "the file {name}",
    "folder": "the folder {name}",
    "journal": "{file_system}'s journal",
    "metadata": "{file_system}'s metadata",
    "used": "{file_system}'s metadata",
    "free": "free space of {file_system}",
    "unsearched": "a file of {file_system} that was not reached, as it has too many, or metadata",
    "volume": "no file of {file_system}, so metadata or free space",
}
_UNDATED = {
    "free": "What they held then is gone, so they have changed hands since, if they had an owner.",
    "used": "They may have changed hands since, as such metadata has no fixed place.",
    "volume": "They may have changed hands since.",
}


def place_of(request: dict[str, Any]) -> str:
    return f"{request['offset_bytes']}+{request['size_bytes']}"


def whose(owner: dict[str, Any]) -> str:
    name = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in owner["name"])
    return _WHOSE[owner["kind"]].format(name=name, file_system=owner["file_system"])


def _why_uncertain(owner: dict[str, Any], arrival_ns: int) -> str | None:
    noun = owner["kind"] if owner["kind"] in ("file", "folder") else "file system"
    if owner["made_ns"] > arrival_ns:
        return f"That {noun} was made after the request, so they have changed hands since."
    if noun != "file system" and owner["changed_ns"] + _TICK_NS > arrival_ns:
        return f"That {noun} was still changing, so they may have changed hands since."
    return _UNDATED.get(owner["kind"])


def _sentences(owners: list[dict[str, Any]], arrival_ns: int) -> Iterator[str]:
    for owner in owners[:_MOST_NAMED]:
        which = "Its" if len(owners) == 1 else f"{units.size(owner['size_bytes'])} of its"
        yield f"{which} blocks are in {whose(owner)}."
        if reason := _why_uncertain(owner, arrival_ns):
            yield f"  {reason}"
    if len(owners) > _MOST_NAMED:
        yield f"The rest have {len(owners) - _MOST_NAMED} more owners."


def add_to(details: dict[str, Any], folder: Path) -> None:
    """Gives each of the slowest requests its `owners`, as lines of text."""
    known = (stored.read(folder, FILE_NAME) or {}).get("owners", {})
    for part in (details, *details.get("phases", ())):
        for request in part["slowest"] or ():
            owners = known.get(place_of(request), [])
            request["owners"] = list(_sentences(owners, request["arrival_ns"]))
