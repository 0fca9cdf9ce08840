# SPDX-License-Identifier: MIT
"""What a guest runs, and the user's script as such a job."""

import re
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..building.tree import Node
from ..support import text
from ..support.errors import BadInput
from . import host_view
from .host_view import HostView, Streams
from .relay import ShareDone

_AS_IT_IS = "surrogateescape"  # a script need not be valid UTF-8
_MOST_BYTES = 256 * 2**20  # of a script or a job file


class Job(NamedTuple):
    kind: str  # "script", or else guest-scripts/start-KIND runs it
    input: bytes
    files: tuple[tuple[str, Node], ...] = ()  # more for the guest, by path
    share_done: ShareDone | None = None
    file_system: str | None = None  # that it is known to need
    view: HostView | None = None  # if it sees the host's files, and not the guest's own
    command: Sequence[str] = ()  # then, its words
    mounts: bool = True  # and whether it must mount the drives first
    streams: Streams | None = None  # and where it reads and writes, if not in the console's log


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


def without_comments(script: bytes) -> str:
    """Leaves out only whole lines, since a # elsewhere may be quoted."""
    return re.sub(r"(?m)^[ \t]*#(?!!).*", "", script.decode(errors="replace"))


def script(path: Path, flag: str = "--script") -> Job:
    return Job("script", read_text(path, flag))


def command(words: Sequence[str], view: HostView, streams: Streams | None = None) -> Job:
    return Job("script", b"", (), None, view.file_system, view, words, streams=streams)


def seeing(job: Job, view: HostView | None) -> Job:
    """Returns the script as it runs in that view of the host, if there is one."""
    if not view:
        return job
    return command(host_view.script_command(job.input), view)._replace(input=job.input)


def shell() -> Job:
    columns, rows = shutil.get_terminal_size()
    return Job("shell", f"{rows} {columns}\n".encode())
