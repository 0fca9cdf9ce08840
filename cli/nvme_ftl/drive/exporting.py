# SPDX-License-Identifier: MIT
"""Writes what an image's drive holds as a raw disk. See replayer/export.h."""

import json
import os
import tempfile
from pathlib import Path

from ..support import output
from ..support.errors import BadInput
from . import replayer
from .drive import Drive


def export(drive: Drive, disk: Path, namespace: int | None = None) -> int:
    """Returns the bytes of data. The disk appears whole or not at all, and replaces nothing."""
    if not os.path.isfile(drive.image or ""):
        raise BadInput(f"there is no image {drive.image}")
    if os.path.lexists(disk):
        raise BadInput(f"{disk} exists. Remove it, or name another file.")
    with output.writing(disk), tempfile.TemporaryDirectory(prefix=".", dir=disk.parent) as folder:
        draft = Path(folder, disk.name)
        arguments = [*drive.leaving_image_alone().replayer_arguments(), f"--save-as={draft}"]
        arguments += [f"--namespace={namespace}"] if namespace else []
        data_bytes: int = json.loads(replayer.call("export", arguments))["data_bytes"]
        draft.rename(disk)
    return data_bytes
