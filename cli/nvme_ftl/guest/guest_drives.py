# SPDX-License-Identifier: MIT
"""Checks the drives that a guest is to get."""

import os
from collections.abc import Sequence
from typing import Any

from ..drive.drive import Drive
from ..support.errors import BadInput
from ..support.progress import once, warn
from . import machine


def _which(drives: Sequence[Drive], index: int) -> str:
    return f"/dev/nvme{index}n1: " if len(drives) > 1 else ""


def describe(drives: Sequence[Drive]) -> list[dict[str, Any]]:
    """Raises BadInput, naming the drive, for one that cannot work."""
    if len(drives) > machine.MAX_DRIVES:
        raise BadInput(f"--next-drive: a guest takes at most {machine.MAX_DRIVES} drives")
    descriptions = []
    for index, drive in enumerate(drives):
        try:
            descriptions.append(drive.describe_for_guest())
        except BadInput as error:
            raise BadInput(f"{_which(drives, index)}{error}") from error
    return descriptions


def check(drives: Sequence[Drive], is_cut: bool) -> None:
    """Refuses a drive that cannot work, and warns of one that may surprise."""
    images = [os.path.realpath(drive.image) for drive in drives if drive.image]
    for index, (drive, description) in enumerate(zip(drives, describe(drives), strict=True)):
        which = _which(drives, index)
        if drive.image and not drive.throw_away:
            if images.count(os.path.realpath(drive.image)) > 1:
                raise BadInput(f"{which}drives can share {drive.image} only with --throw-away")
            if is_cut and description["drive"]["media.data"] == "none":
                raise BadInput(f"{which}an image needs media.data=keep to recover from a power cut")
        # The other warnings are cautions of the result, or about a timeout that our guest lacks.
        for warning in (each for each in description["warnings"] if "memory" in each):
            once(warn, f"{which}{warning}")
