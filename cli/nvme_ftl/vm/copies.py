# SPDX-License-Identifier: MIT
"""--copy: the user's files, folders and programs, on their way into the guest."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..errors import BadInput
from . import cpio, elf
from .guest_build import LIBRARY_FOLDER, without_links

_HOME = PurePosixPath("/root")
_RESERVED = ("/init", "/job", "/results", "/proc", "/sys", "/dev")
# An initramfs must fit below the PCI hole, which starts at 2 GiB.
MAX_TOTAL_BYTES = 1800 * 2**20


class Copy(NamedTuple):
    origin: Path
    destination: PurePosixPath
    is_link: bool = False  # inside a copied folder, where a link stays a link


def _destination(text: str, origin: Path) -> PurePosixPath:
    if not text or text.endswith("/"):
        text += Path(os.path.abspath(origin)).name
    path = without_links(PurePosixPath("/", posixpath.normpath(_HOME / text).lstrip("/")))
    if any(path.is_relative_to(reserved) for reserved in _RESERVED):
        raise BadInput(f"--copy: the guest needs {path} for itself; choose another destination")
    return path


def _walk(origin: Path, destination: PurePosixPath) -> Iterator[Copy]:
    if not (origin.is_dir() or origin.is_file()):
        origin.stat()  # says why, if it is missing
        raise BadInput(f"--copy: {origin} is neither a file nor a folder")
    yield Copy(origin, destination)
    if origin.is_file():
        origin.open("rb").close()
        return
    for child in sorted(origin.iterdir()):
        if child.is_symlink():
            yield Copy(child, destination / child.name, is_link=True)
        else:
            yield from _walk(child, destination / child.name)


def _files(copies: Iterable[Copy]) -> list[Path]:
    return [copy.origin for copy in copies if not copy.is_link and copy.origin.is_file()]


def plan(specifications: Iterable[str]) -> list[Copy]:
    """Everything that each "PATH" or "PATH:DESTINATION" stands for, checked."""
    planned: dict[PurePosixPath, Copy] = {}
    for text in specifications:
        origin, destination = text, ""
        if ":" in text and not os.path.lexists(text):
            origin, _, destination = text.rpartition(":")
        if not origin:
            raise BadInput(f"--copy: '{text}' names no file")
        try:
            for copy in _walk(Path(origin), _destination(destination, Path(origin))):
                earlier = planned.setdefault(copy.destination, copy)
                if earlier != copy and not (earlier.origin.is_dir() and copy.origin.is_dir()):
                    raise BadInput(
                        f"--copy: {earlier.origin} and {copy.origin} would both be "
                        f"{copy.destination}. Give one a destination, as PATH:DESTINATION."
                    )
        except OSError as error:
            raise BadInput(f"--copy: cannot read {error.filename}: {error.strerror}") from error
    total_bytes = sum(file.stat().st_size for file in _files(planned.values()))
    if total_bytes > MAX_TOTAL_BYTES:
        raise BadInput(
            f"--copy: {total_bytes >> 20} MiB is more than a guest can be given "
            f"({MAX_TOTAL_BYTES >> 20} MiB)"
        )
    return list(planned.values())


def libraries(copies: list[Copy]) -> dict[str, Path]:
    """The host's libraries that the programs among them load, by name."""
    copied_names = {copy.destination.name for copy in copies}
    found = {}
    for program in filter(elf.is_program, _files(copies)):
        for name, path in elf.host_libraries(program.absolute()).items():
            if path:
                found[name] = path
            elif name not in copied_names:
                raise BadInput(
                    f"--copy: {program} needs {name}, which is not found on this machine. "
                    "Add its folder to LD_LIBRARY_PATH."
                )
    return found


def add(archive: cpio.Writer, copies: list[Copy], missing_libraries: dict[str, Path]) -> None:
    for name, path in sorted(missing_libraries.items()):
        archive.add_file(LIBRARY_FOLDER / name, path)
    for origin, destination, is_link in copies:
        if is_link:
            archive.add_link(destination, os.readlink(origin))
        elif origin.is_dir():
            archive.add_folder(destination)
        else:
            archive.add_file(destination, origin)
