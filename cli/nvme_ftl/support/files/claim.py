# SPDX-License-Identifier: MIT
"""A command's claim on some names in an output folder.

The folder's manifest has a fingerprint of each file that a command left there. A file that has
none, or that no longer matches it, is the user's.
"""

import contextlib
import fnmatch
import glob
import itertools
import json
import os
import stat
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from .. import output
from ..errors import BadInput
from ..progress import note
from . import unrecorded

MANIFEST = ".nvme-ftl-files.json"
_FORMAT = 1
_MOST_HASHED_BYTES = 64 * 2**20  # an image may be terabytes of holes


def _fingerprint(path: Path) -> str | None:
    """Returns None for a kind of file that no command makes, such as a link."""
    from .. import digests  # slow to import, and a replay with no folder needs none

    status = path.lstat()
    if not stat.S_ISREG(status.st_mode):
        return None
    if status.st_size > _MOST_HASHED_BYTES:
        return f"{status.st_size} bytes at {status.st_mtime_ns}"
    return digests.of_contents(path)


def _matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether the name, or a folder above it, is one of them."""
    names = [name, *map(str, PurePosixPath(name).parents[:-1])]
    return any(fnmatch.filter(names, pattern) for pattern in patterns)


def _tree(path: Path) -> Iterator[Path]:
    """Each folder comes after what it holds. A link is not followed."""
    if path.is_dir() and not path.is_symlink():
        for inner in sorted(path.iterdir()):
            yield from _tree(inner)
    yield path


class Claim:
    """Names are shell patterns, and that of a folder covers all that is in it.

    `writes` has those that the command may write, so a user's file there is refused. `outdates`
    has those of earlier files that would pass for this command's; a user's file there stays.
    """

    def __init__(
        self, folder: Path, writes: Sequence[str], outdates: Sequence[str] = (), flag: str = "--out"
    ) -> None:
        self.folder, self.flag = folder, flag
        self._writes, self._outdates = writes, outdates
        self._has_begun = False

    def _paths(self, patterns: Iterable[str]) -> list[Path]:
        """Lists each once, though patterns may overlap."""
        names = {name for each in patterns for name in glob.glob(each, root_dir=self.folder)}
        return [
            *dict.fromkeys(path for name in sorted(names) for path in _tree(self.folder / name))
        ]

    def _files(self, patterns: Iterable[str]) -> list[str]:
        files = (path for path in self._paths(patterns) if path.is_symlink() or not path.is_dir())
        return [str(path.relative_to(self.folder)) for path in files]

    def _read_manifest(self) -> tuple[dict[str, str | None], list[str]]:
        """The fingerprints, and the names of files that are probably ours but have none."""
        path = self.folder / MANIFEST
        if not os.path.lexists(path):
            return {}, unrecorded.names_in(self.folder)
        with contextlib.suppress(ValueError, LookupError, TypeError, RecursionError):
            manifest: Any = json.loads(path.read_bytes()) if path.is_file() else None
            if manifest["format"] == _FORMAT:
                return dict(manifest["files"]), [*map(str, manifest["unverified"])]
        raise BadInput(f"{self.flag}: {path} is damaged, or not ours. Name another folder.")

    def _write_manifest(self, files: Mapping[str, str | None], unverified: Iterable[str]) -> None:
        manifest = {"format": _FORMAT, "files": files, "unverified": sorted(set(unverified))}
        output.write_atomically(self.folder / MANIFEST, json.dumps(manifest, sort_keys=True) + "\n")

    def _sort(self, patterns: Iterable[str]) -> tuple[list[str], list[str], list[str]]:
        """The files that are ours, those that probably are, and the user's."""
        recorded, unverified = self._read_manifest()
        ours, probably, theirs = [], [], []
        for name in self._files(patterns):
            if recorded.get(name) and recorded[name] == _fingerprint(self.folder / name):
                ours.append(name)
            elif _matches(name, unverified):
                probably.append(name)
            else:
                theirs.append(name)
        return ours, probably, theirs

    def users_files(self) -> list[str]:
        """Returns the user's files that stand in the way of this claim."""
        return self._sort(self._writes)[2]

    def covers(self, path: Path) -> bool:
        """Whether the command may write, replace or remove that path."""
        for place in (path.resolve(), path.absolute().parent.resolve() / path.name):
            if place.is_relative_to(self.folder.resolve()):
                name = str(place.relative_to(self.folder.resolve()))
                if name == MANIFEST or _matches(name, self._writes):
                    return True
                if _matches(name, self._outdates) and any(self._sort([glob.escape(name)])[:2]):
                    return True
        return False

    def check(self) -> None:
        """Makes the folder, and refuses it if a file of the user's is in the way."""
        output.prepare_folder(self.folder, self.flag)
        if theirs := self.users_files():
            more = f" and {len(theirs) - 1} more" if theirs[1:] else ""
            raise BadInput(
                f"{self.flag}: {self.folder / theirs[0]}{more} would be replaced, and nvme-ftl did "
                "not leave it so. Move it away, or name another place."
            )

    def _set_aside(self, names: Sequence[str]) -> None:
        places = (self.folder / f"earlier-{number}" for number in itertools.count(1))
        place = next(each for each in places if not os.path.lexists(each))
        for name in names:
            (place / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).rename(place / name)
        note(f"the files of an older release, or of a run that was killed, are now in {place}")

    def begin(self, keeping: Sequence[str] = ()) -> None:
        """Removes the earlier files. Call it once bad input can no longer stop the command."""
        patterns = [each for each in (*self._writes, *self._outdates) if each not in keeping]
        recorded, unverified = self._read_manifest()
        ours, _, _ = self._sort(patterns)
        if probably := self._sort([*self._writes, *self._outdates])[1]:
            self._set_aside(probably)
        for name in ours:
            (self.folder / name).unlink()
            del recorded[name]
        for path in self._paths(patterns):
            with contextlib.suppress(OSError):  # it is the user's file, or holds one
                path.rmdir()
        self._has_begun = True
        left = [pattern for pattern in unverified if self._files([pattern])]
        # If we are killed, the next command finds files with no fingerprint under these names.
        self._write_manifest(recorded, [*left, *self._writes])

    def fill(self, contents: Mapping[str, str | bytes]) -> None:
        """Removes the earlier files, and writes these, which are given by name."""
        self.begin()
        for name, data in contents.items():
            output.prepare_folder((self.folder / name).parent, self.flag)
            output.write_atomically(self.folder / name, data)

    def finish(self) -> None:
        """Records what the command has made."""
        if not self._has_begun:
            return
        recorded, unverified = self._read_manifest()
        made = {name: _fingerprint(self.folder / name) for name in self._files(self._writes)}
        if (left := set(unverified) - set(self._writes)) or recorded or made:
            self._write_manifest(recorded | made, left)
        else:
            (self.folder / MANIFEST).unlink(missing_ok=True)

    def __enter__(self) -> "Claim":
        self.check()
        return self

    def __exit__(self, *_: object) -> None:
        self.finish()


def write_all(
    folder: Path, contents: Mapping[str, str | bytes], flag: str, outdates: Sequence[str] = ()
) -> None:
    """Writes the files, given by name, or none if a user's file is in the way of any."""
    with Claim(folder, [*map(glob.escape, contents)], outdates, flag) as claim:
        claim.fill(contents)
