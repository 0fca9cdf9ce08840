# SPDX-License-Identifier: MIT
"""debian.lock pins every file that the builds take from Debian, so that all machines get the same.

A line is "GROUP PACKAGE VERSION SHA256 PATH". The files of a group fit together, so once one has
left the mirror, the whole group is taken as it is today.
"""

import functools
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from ...support import cache, output, packages
from ...support.errors import BadInput
from ...support.progress import warn
from .. import core, host_packages
from . import deb, index, mirror
from .index import Index
from .mirror import File, Gone

PATH = core.CHECKOUT / "debian.lock"

_HEADING = "# What the builds take from Debian. `packaging/renew-lock` writes this file.\n"


class Group(NamedTuple):
    name: str
    wanted: Callable[[Index], Sequence[str]]  # today's packages, as Index.files() takes them


class Fetched(NamedTuple):
    paths: dict[File, Path]
    changes: list[str]  # where it differs from the lock

    def by_package(self) -> dict[str, Path]:
        """The binary packages."""
        return {file.package: at for file, at in self.paths.items() if at.suffix == ".deb"}


KEYS = Group("keys", lambda _: ["debian-archive-keyring"])


def _read() -> dict[str, list[File]]:
    return _parse(PATH.read_text())


@functools.cache
def _parse(text: str) -> dict[str, list[File]]:
    groups: dict[str, list[File]] = {}
    for number, line in enumerate(text.splitlines(), 1):
        match line.partition("#")[0].split():
            case [group, package, version, sha256, path]:
                groups.setdefault(group, []).append(File(package, version, sha256, path))
            case [_, *_]:
                raise BadInput(f"{PATH}, line {number}, is damaged. Restore the file from git.")
    return groups


def pinned(group: Group) -> list[File]:
    if not (files := _read().get(group.name)):
        raise BadInput(f"{PATH} has no group {group.name}. Run packaging/renew-lock.")
    return files


def key(*groups: Group) -> str:
    """Changes when the lock does for one of these."""
    return " ".join(file.sha256 for group in groups for file in pinned(group))


def download(files: Sequence[File]) -> dict[File, Path]:
    """The files stay in the cache, so a pin lasts there after it has left the mirror."""
    folder = cache.folder("downloads")
    with cache.lock("downloads", "downloading from Debian"):
        if lacking := mirror.lacking(files, folder):
            mirror.find().download(lacking, folder)
    return {file: mirror.place(file, folder) for file in files}


@functools.cache
def _index() -> Index:
    """The pinned keys come first, as an older Ubuntu's cannot verify this release."""
    host_packages.ensure(host_packages.APT)
    with tempfile.TemporaryDirectory() as scratch:
        keyring = Path(scratch, "keys.gpg")
        try:
            keys = download(pinned(KEYS)).values()
            deb.unpack(keys, Path(scratch)).copy_out(index.KEYRING, keyring)
        except Gone:
            packages.ensure(host_packages.KEYS)
            keyring = Path(index.KEYRING)
        return index.of_host(mirror.find(), keyring)


@contextmanager
def today() -> Iterator[Index]:
    with cache.lock("debian", "reading Debian's index"):
        yield _index()


def _changes(before: Iterable[File], after: Iterable[File]) -> list[str]:
    old, new = ({f"{file.package} {file.version}" for file in files} for files in (before, after))
    return [f"+{each}" for each in sorted(new - old)] + [f"-{each}" for each in sorted(old - new)]


def fetch(group: Group) -> Fetched:
    files = pinned(group)
    try:
        return Fetched(download(files), [])
    except Gone:
        with today() as current:
            fresh = current.files(group.wanted(current))
    fetched = Fetched(download(fresh), _changes(files, fresh))
    warn(
        f"a version that debian.lock pins has left the mirror, so the build takes today's: "
        f"{', '.join(fetched.changes)}. A guest's figures may differ from those of other "
        "machines, and their `made_by` then differs too."
    )
    return fetched


def renew(groups: Iterable[Group]) -> list[str]:
    """Pins today's versions, and returns what changed."""
    with today() as current:
        fresh = {group.name: current.files(group.wanted(current)) for group in (KEYS, *groups)}
    before = [file for files in _read().values() for file in files]
    lines = (f"{name} {' '.join(file)}\n" for name, files in fresh.items() for file in files)
    output.write_atomically(PATH, "".join([_HEADING, *lines]))
    return _changes(before, (file for files in fresh.values() for file in files))
