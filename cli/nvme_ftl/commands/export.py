# SPDX-License-Identifier: MIT
"""`export`: an image's contents as a sparse raw disk."""

from pathlib import Path
from typing import Annotated, NamedTuple

from ..drive import exporting
from ..drive.drive import Drive
from ..support import units
from ..support.option import Option, Without
from ..support.progress import note
from ..support.values import count

_OF_A_NEW_DRIVE = ("fault", "profile", "set", "precondition", "seed", "image", "throw_away")


class _Request(NamedTuple):
    """What to export."""

    source: Annotated[
        str, Option("IMAGE", "which is left as it is", is_operand=True, is_required=True)
    ]
    disk: Annotated[Path, Option("FILE", "a new file", Path, is_operand=True, is_required=True)]
    namespace: Annotated[
        int | None, Option("NSID", "the namespace to export, if the image has several", count)
    ] = None


def run(request: _Request, drive: Annotated[Drive, Without(_OF_A_NEW_DRIVE)]) -> int:
    """The disk has what a guest would read, so debugfs, fsck and mount -o loop can open it."""
    image = drive._replace(image=request.source)
    data_bytes = exporting.export(image, request.disk, request.namespace)
    size = units.size(request.disk.stat().st_size)
    note(f"{request.disk} is a disk of {size}, of which {units.size(data_bytes)} is data")
    return 0
