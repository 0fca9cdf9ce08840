# SPDX-License-Identifier: MIT
"""Tells MQSim's configuration from FEMU's, given as a file or as the text itself."""

import os
from pathlib import Path

from ...support import text
from ...support.errors import BadInput
from . import femu, femu_line, mqsim
from .translation import Translation

_MOST_BYTES = 2**20


def is_foreign(profile: str) -> bool:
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
