# SPDX-License-Identifier: MIT
"""Where the library keeps drives that it has aged to steady state, so as to age each only once."""

import contextlib
import functools
from pathlib import Path

from ..building import core
from ..support import cache, digests

_KEPT_BYTES = 8 * 2**30


def _prune(root: Path) -> None:
    """The least recently used go first, and the latest stays. A run that has one open keeps it."""
    images = []
    for path in root.glob("*/*"):
        with contextlib.suppress(FileNotFoundError):
            status = path.stat()
            images.append((max(status.st_atime, status.st_mtime), status.st_blocks * 512, path))
    total_bytes = 0
    for index, (_, size_bytes, path) in enumerate(sorted(images, reverse=True)):
        total_bytes += size_bytes
        if index and total_bytes > _KEPT_BYTES:
            path.unlink(missing_ok=True)


@functools.cache
def folder() -> Path:
    """Each build of the library has its own folder, since a changed scheme ages differently."""
    _prune(cache.folder("steady"))
    return cache.folder("steady", digests.key(core.build().library))
