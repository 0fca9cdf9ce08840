# SPDX-License-Identifier: MIT
"""Refuses a job that its drives cannot take, with the flag that would let it run."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ...support import units
from ...support.errors import BadInput
from . import amounts
from .reading import number, text
from .targets import Targets, Use

Drives = Sequence[Mapping[str, Any]]  # the keys of each

_GIB = 2**30
_FILE_SYSTEM_ROOM = 1.25  # for its journal, its tables and its reserve
_MOST_DOUBLINGS = 12


def _capacity_flag(size_bytes: float) -> str:
    return f"--set ftl.capacity={-int(-size_bytes // _GIB)}GiB"


def _reach_bytes(targets: Targets, drive: int, capacity_bytes: int) -> tuple[int, str]:
    """The furthest end of any job there, and that job's name."""
    ends = (
        (region.stop, use.section.name)
        for use in targets.uses
        if drive in (drives := targets.bare_drives(use)) and "read_iolog" not in use.options
        for region in amounts.regions(use.options, capacity_bytes, len(drives))
    )
    return max(ends, default=(0, ""))


def _require_room(targets: Targets, drive: int, capacity_bytes: int) -> None:
    """fio would stop at the drive's end, and report no error."""
    end_bytes, job = _reach_bytes(targets, drive, capacity_bytes)
    if end_bytes <= capacity_bytes:
        return
    # An offset in percent moves with the capacity, so the advice is tried first.
    sizes = (-(-end_bytes // _GIB) * _GIB << doublings for doublings in range(_MOST_DOUBLINGS))
    enough = next((size for size in sizes if _reach_bytes(targets, drive, size)[0] <= size), None)
    larger = f"{_capacity_flag(enough)}, or " if enough else ""
    raise BadInput(
        f"--fio: job {job} reaches {units.size(end_bytes)}, and /dev/nvme{drive}n1 has "
        f"{units.size(capacity_bytes)}. Use {larger}a smaller size or offset."
    )


def _require_zones(use: Use, keys: Mapping[str, Any]) -> None:
    if use.pattern in ("read", "randread") or "read_iolog" in use.options:
        return
    if text(use.options, "zonemode") != "zbd":
        raise BadInput(
            f"--fio: job {use.section.name} writes to a zoned drive, which takes writes only "
            "at its zones' write pointers. Add zonemode=zbd."
        )
    wanted = number(use.options, "max_open_zones")
    limits = [key for key in ("zoned.max_active", "zoned.max_open") if 0 < keys[key] < wanted]
    if limits and use.pattern.startswith("rand"):
        raise BadInput(
            f"--fio: job {use.section.name} has max_open_zones={wanted}, and the drive has "
            f"{limits[0]}={keys[limits[0]]}. Lower the first, or use "
            f"{' '.join(f'--set {key}={wanted}' for key in limits)}."
        )


def require(targets: Targets, drives: Drives, file_system: str | None) -> None:
    for index, keys in enumerate(drives):
        _require_room(targets, index, keys["capacity_bytes"])
        if keys["ftl.scheme"] != "zoned":
            continue
        if index == targets.file_system_drive and file_system != "btrfs":
            raise BadInput(
                "--fio: the job uses files, and the drive is zoned. Add --filesystem btrfs; "
                "examples/zones has f2fs, which needs a second drive."
            )
        for use in targets.uses:
            if index in targets.bare_drives(use):
                _require_zones(use, keys)


def _file_sets(targets: Targets) -> Iterator[tuple[tuple[str, ...], int]]:
    """The size of each job's files, under a name that jobs which share them have in common."""
    for use in targets.uses:
        if not targets.bare_drives(use) and (use.storage or use.is_nameless):
            if "filename" in use.options:
                ends = (region.stop for region in amounts.regions(use.options, 0, 1))
                yield tuple(use.paths), max(amounts.file_bytes(use.options), *ends)
            else:
                size_bytes = amounts.file_bytes(use.options) * amounts.clones(use.options)
                yield (use.section.name,), size_bytes


def room_for_files(targets: Targets, drives: Drives) -> str | None:
    """The flag that makes room for all the job's files, if the drive is short of that.

    Sparse files, or a short runtime, may need less, so this is advice for when fio fails.
    """
    if targets.file_system_drive is None:
        return None
    needed_bytes = _FILE_SYSTEM_ROOM * sum(dict(sorted(_file_sets(targets))).values())
    is_short = needed_bytes > drives[targets.file_system_drive]["capacity_bytes"]
    return _capacity_flag(needed_bytes) if is_short else None
