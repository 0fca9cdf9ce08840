# SPDX-License-Identifier: MIT
"""The cache outside the checkout, and the locks that let several runs share it."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .errors import BadInput
from .progress import announce


def root() -> Path:
    if chosen := os.environ.get("NVME_FTL_CACHE"):
        return Path(chosen).absolute()
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    return (base if base.is_absolute() else Path.home() / ".cache") / "nvme-ftl"


def folder(*names: str) -> Path:
    """A folder of the cache, made if it is missing."""
    path = root().joinpath(*names)
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise _unwritable(path, error) from error
    return path


def _unwritable(path: Path, error: OSError) -> BadInput:
    return BadInput(
        f"cannot write to the cache, {path}: {error.strerror}. "
        "Set NVME_FTL_CACHE to a folder that you can write to."
    )


@contextmanager
def lock(name: str, activity: str) -> Iterator[None]:
    """Excludes other processes. The kernel lets go of the lock if its holder dies."""
    path = folder("locks") / name
    try:
        file = path.open("a")
    except OSError as error:
        raise _unwritable(path, error) from error
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            announce(f"waiting for another run, which is {activity}")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
