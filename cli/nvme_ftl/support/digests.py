# SPDX-License-Identifier: MIT
"""Names that change when their inputs do, for whatever is stored under them."""

import functools
import hashlib
import os
from collections.abc import Iterable
from pathlib import Path

from . import cache, output
from .errors import BadInput


def sha256(path: Path) -> bytes:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**18):
            digest.update(block)
    return digest.digest()


@functools.cache
def _of_file(path: Path, _status: tuple[int, int]) -> bytes:
    return sha256(path)


def of_contents(path: Path) -> str:
    """Reads the file anew each time, since its time may be too coarse to show a change."""
    return sha256(path).hex()[:32]


def of_large(path: Path) -> str:
    """Digests a large file that seldom changes. The cache remembers the answer."""
    memo = cache.folder("digests") / key(ages([path]))
    if not memo.exists():
        output.write_atomically(memo, of_contents(path))
    return memo.read_text()


def ages(files: Iterable[Path | str]) -> str:
    """Stands for files that are too large or too many to read: their places, sizes and times."""
    statuses = (
        (os.path.abspath(file), os.stat(file, follow_symlinks=os.path.exists(file)))
        for file in files
    )
    return "\0".join(f"{path} {status.st_size} {status.st_mtime_ns}" for path, status in statuses)


def key(*inputs: Path | str) -> str:
    """Returns a digest of texts, and of the contents of files and folders."""
    digest = hashlib.sha256()
    for item in inputs:
        if isinstance(item, str):
            digest.update(os.fsencode(item) + b"\0")
            continue
        try:
            for file in filter(Path.is_file, sorted(item.rglob("*"))) if item.is_dir() else [item]:
                status = file.stat()
                digest.update(bytes(file.relative_to(item)) + b"\0")
                digest.update(_of_file(file.absolute(), (status.st_mtime_ns, status.st_size)))
        except OSError as error:
            raise BadInput(f"cannot read {error.filename}: {error.strerror}") from error
    return digest.hexdigest()[:16]
