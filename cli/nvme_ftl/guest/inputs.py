# SPDX-License-Identifier: MIT
"""What a guest runs, and the user's script as such a job."""

import shutil
from pathlib import Path
from typing import NamedTuple

from ..building.tree import Node
from ..support import text
from ..support.errors import BadInput
from .watch import ShareDone

_AS_IT_IS = "surrogateescape"  # a script need not be valid UTF-8
_MOST_BYTES = 256 * 2**20  # of a script or a job file


class Job(NamedTuple):
    kind: str  # "script", or else guest-scripts/start-KIND runs it
    input: bytes
    files: tuple[tuple[str, Node], ...] = ()  # more for the guest, by path
    share_done: ShareDone | None = None
    file_system: str | None = None  # that it is known to need


def read_text(path: Path, flag: str, most_bytes: int = _MOST_BYTES) -> bytes:
    """Returns the file as the guest's tools expect it, whatever editor saved it."""
    try:
        data = text.decode(text.read_at_most(path, most_bytes), _AS_IT_IS).encode(errors=_AS_IT_IS)
    except OSError as error:
        raise BadInput(f"{flag}: cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise BadInput(f"{flag}: {path} is damaged UTF-16") from error
    if b"\0" in data:
        raise BadInput(f"{flag}: {path} is not text. Bring a program with --copy.")
    data = data.replace(b"\r\n", b"\n")
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return data.rstrip(b"\n") + b"\n"


def script(path: Path, flag: str = "--script") -> Job:
    return Job("script", read_text(path, flag))


def shell() -> Job:
    columns, rows = shutil.get_terminal_size()
    return Job("shell", f"{rows} {columns}\n".encode())
