# SPDX-License-Identifier: MIT
"""Standard output, whose failures say that they are its own."""

import io
import os
import sys
from typing import Any

from ..support.errors import RunFailed

_DESCRIPTOR = 1


class _File(io.FileIO):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            # Without this, Python would try the same bytes again as it exits, and complain again.
            os.dup2(os.open(os.devnull, os.O_WRONLY), _DESCRIPTOR)
            if isinstance(error, BrokenPipeError):
                raise
            raise RunFailed(f"cannot write to standard output: {error.strerror}") from error


def claim() -> None:
    """Call it before opening any file, which would take the place of a closed output."""
    if not isinstance(old := sys.stdout, io.TextIOWrapper):
        raise RunFailed("standard output is closed. To discard it, send it to /dev/null")
    buffer = io.BufferedWriter(_File(_DESCRIPTOR, "w", closefd=False))
    sys.stdout = io.TextIOWrapper(buffer, old.encoding, old.errors, None, old.line_buffering)
