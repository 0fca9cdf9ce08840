# SPDX-License-Identifier: MIT
"""`exec`: a command of the host's, in a guest, on the drive."""

import contextlib
import os
import sys
from typing import Any

from ..guest import running
from ..guest.host_view import Streams
from ..support.progress import note
from . import show_guest

OPERATION = running.execute


def run(**given: Any) -> int:
    """Input, output and the exit status are the command's. Our summary goes to standard error."""
    streams = Streams(os.dup(0) if sys.stdin else None, os.dup(1), os.dup(2))
    ran = running.execute(**given, streams=streams)
    with contextlib.redirect_stdout(sys.stderr):
        show_guest.show(ran.outcome, as_json=False)
    if not given["outputs"].out:
        note(f"the run's files are in {ran.outcome.folder}")
    return show_guest.conclude(ran, has_own_status=True)
