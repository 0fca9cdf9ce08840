# SPDX-License-Identifier: MIT
"""Tells MQSim's configuration from FEMU's, given as a file or as the text itself."""

import os
from pathlib import Path
from typing import Any

from ...support import text
from ...support.errors import BadInput
from ..drive import Drive, key_of
from . import femu, femu_line, mqsim
from .translation import Translation

_MOST_BYTES = 2**20


def _is_foreign(profile: str) -> bool:
    """Whether a --profile is a peer's, going by its name alone."""
    return profile.lower().endswith((".xml", ".sh")) or bool(femu_line.DEVICE.search(profile))


def translate(source: str) -> Translation:
    if not os.path.exists(source):
        if femu_line.DEVICE.search(source):
            return femu.translate(source)
        raise BadInput(f"{source} is neither a file nor a device line such as 'femu,femu_mode=1'")
    try:
        with Path(source).open("rb") as file:
            content = text.decode(file.read(_MOST_BYTES), "replace").strip()
        if content.startswith("<"):
            return mqsim.translate(content)
        if femu_line.DEVICE.search(content):
            return femu.translate(content)
        raise BadInput("it is not MQSim's XML, and has no '-device femu'; for ours, use --profile")
    except (BadInput, OSError, UnicodeDecodeError) as error:
        raise BadInput(f"{source}: {error}") from error


def describe(drive: Drive, peer: str | None) -> dict[str, Any]:
    """As Drive.describe(), but `peer` or the profile may be another simulator's drive."""
    if peer is None and not _is_foreign(drive.profile):
        return drive.describe()
    if drive.image or (peer is not None and drive.is_chosen("profile")):
        raise BadInput("another simulator's drive takes the place of --profile and --image")
    translation = translate(drive.profile if peer is None else peer)
    settings = (*translation.settings(), *drive.settings)
    try:
        # A --set may turn off what one of the peer's keys applies to.
        ours = drive._replace(
            profile="textbook", settings=settings, allow_unused=bool(drive.settings)
        )
        description = ours.describe()
    except BadInput as refusal:
        raise BadInput(f"{translation.peer}'s drive, in our keys: {refusal}") from refusal
    if unused := [key for key in map(key_of, drive.settings) if key in description["unused"]]:
        raise BadInput(f"--set {unused[0]} has no effect on {translation.peer}'s drive")
    return description | {"peer": translation.peer, "not_carried_over": translation.not_carried}
