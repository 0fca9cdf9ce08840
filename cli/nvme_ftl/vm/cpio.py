# SPDX-License-Identifier: MIT
"""Writes an initramfs (cpio's "newc" format), with no owners, times or inodes from the host."""

import io
import os
import shutil
import stat
from pathlib import Path, PurePosixPath
from typing import BinaryIO


class Writer:
    """Names are absolute paths in the guest. Archives may be concatenated; later files win."""

    def __init__(self, stream: BinaryIO) -> None:
        self._stream = stream
        self._folders = {PurePosixPath("/")}

    def _entry(self, name: str, mode: int, size_bytes: int, contents: BinaryIO) -> None:
        encoded = os.fsencode(name) + b"\0"
        fields = (0, mode, 0, 0, 1, 0, size_bytes, 0, 0, 0, 0, len(encoded), 0)
        header = b"070701" + b"".join(b"%08x" % field for field in fields) + encoded
        self._stream.write(header + bytes(-len(header) % 4))
        shutil.copyfileobj(contents, self._stream)
        self._stream.write(bytes(-size_bytes % 4))

    def _add(self, name: PurePosixPath, mode: int, size_bytes: int, contents: BinaryIO) -> None:
        self.add_folder(name.parent)
        self._entry(str(name.relative_to("/")), mode, size_bytes, contents)

    def add_folder(self, name: PurePosixPath) -> None:
        if name not in self._folders:
            self._add(name, stat.S_IFDIR | 0o755, 0, io.BytesIO())
            self._folders.add(name)

    def add_bytes(self, name: PurePosixPath, data: bytes, mode: int = stat.S_IFREG | 0o755) -> None:
        self._add(name, mode, len(data), io.BytesIO(data))

    def add_link(self, name: PurePosixPath, target: str) -> None:
        self.add_bytes(name, os.fsencode(target), stat.S_IFLNK | 0o777)

    def add_file(self, name: PurePosixPath, origin: Path) -> None:
        with origin.open("rb") as contents:
            status = os.fstat(contents.fileno())
            permissions = 0o755 if status.st_mode & 0o111 else 0o644
            self._add(name, stat.S_IFREG | permissions, status.st_size, contents)

    def finish(self) -> None:
        self._entry("TRAILER!!!", 0, 0, io.BytesIO())
