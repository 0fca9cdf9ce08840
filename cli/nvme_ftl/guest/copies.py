# SPDX-License-Identifier: MIT
"""--copy and --share: the user's files, folders and programs, on their way into the guest."""

import os
import posixpath
import stat
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from ..building import elf
from ..building.tree import FOLDER, Extent, Node, Tree, host_file, link
from ..support.errors import BadInput
from ..support.progress import warn

HOME = "/root"
_RESERVED = ("/init", "/job", "/results", "/proc", "/sys", "/dev")


class Copy(NamedTuple):
    flag: str
    origin: str
    destination: str
    node: Node


def split(flag: str, text: str) -> tuple[str, str]:
    """The origin and the destination of "PATH" or "PATH:DESTINATION"."""
    origin, destination = text, ""
    if ":" in text and not os.path.lexists(text):
        origin, _, destination = text.rpartition(":")
    if not origin:
        raise BadInput(f"{flag}: '{text}' names no file")
    if not destination or destination.endswith("/"):
        destination += Path(os.path.abspath(origin)).name
    path = "/" + posixpath.normpath(posixpath.join(HOME, destination)).lstrip("/")
    if any(map(PurePosixPath(path).is_relative_to, _RESERVED)):
        raise BadInput(f"{flag}: the guest needs {path} for itself; choose another destination")
    return origin, path


def _walk(flag: str, origin: str, destination: str, status: os.stat_result) -> Iterator[Copy]:
    if stat.S_ISLNK(status.st_mode):
        yield Copy(flag, origin, destination, link(os.readlink(origin)))
    elif stat.S_ISREG(status.st_mode):
        os.close(os.open(origin, os.O_RDONLY))
        yield Copy(flag, origin, destination, host_file(origin, keep_time=True))
    elif stat.S_ISDIR(status.st_mode):
        yield Copy(flag, origin, destination, Node(FOLDER, modified_ns=status.st_mtime_ns))
        for name in sorted(os.listdir(origin)):
            child = os.path.join(origin, name)
            yield from _walk(flag, child, posixpath.join(destination, name), os.lstat(child))
    elif flag == "--share":
        warn(f"--share: left out {origin}, which is neither a file nor a folder")
    else:
        raise BadInput(f"{flag}: {origin} is neither a file nor a folder")


def _listing(flag: str, texts: Iterable[str]) -> Iterator[Copy]:
    for text in texts:
        origin, destination = split(flag, text)
        try:
            if flag == "--share":
                os.listdir(origin)
            yield from _walk(flag, origin, destination, os.stat(origin))
        except OSError as error:
            raise BadInput(f"{flag}: cannot read {error.filename}: {error.strerror}") from error


def plan(copied: Iterable[str], shared: Iterable[str]) -> list[Copy]:
    """Everything that each "PATH" or "PATH:DESTINATION" stands for, checked."""
    planned: dict[str, Copy] = {}
    for copy in (*_listing("--copy", copied), *_listing("--share", shared)):
        earlier = planned.setdefault(copy.destination, copy)
        if earlier.node != copy.node and not earlier.node.mode == copy.node.mode == FOLDER:
            raise BadInput(
                f"{copy.flag}: {earlier.origin} and {copy.origin} would both be "
                f"{copy.destination}. Give one a destination, as PATH:DESTINATION."
            )
    return list(planned.values())


def libraries(copies: Sequence[Copy]) -> dict[str, Path]:
    """The host's libraries that the programs of --copy load, by name."""
    copied_names = {posixpath.basename(copy.destination) for copy in copies}
    files = (c.origin for c in copies if c.flag == "--copy" and isinstance(c.node.contents, Extent))
    found = {}
    for program in filter(elf.is_program, map(Path, files)):
        for name, path in elf.host_libraries(program.absolute()).items():
            if path:
                found[name] = path
            elif name not in copied_names:
                raise BadInput(
                    f"--copy: {program} needs {name}, which is not found on this machine. "
                    "Add its folder to LD_LIBRARY_PATH."
                )
    return found


def add(tree: Tree, copies: Sequence[Copy], needed_libraries: dict[str, Path]) -> None:
    """The guest's own libraries win over the host's."""
    for name, path in needed_libraries.items():
        if not tree.find(place := f"{elf.LIBRARY_FOLDER}/{name}"):
            tree.add(place, host_file(path))
    for flag, origin, destination, node in copies:
        try:
            tree.add(destination, node)
        except OSError as error:
            raise BadInput(
                f"{flag}: {origin} cannot be {destination}: at {error.filename}, {error.strerror}"
            ) from error
