# SPDX-License-Identifier: MIT
"""A guest that is saved in the cache once, and that many runs resume.

The run that makes it also resumes it, and so gives the same bytes as the next.
"""

import contextlib
import os
import shutil
from pathlib import Path

from ..building import products
from ..support import cache
from . import watch

STATE = "state"  # the machine's own file, as hw-nvme-ftl/saved-boot.c writes it

_CONSOLE = "console.log"
_UNUSABLE = ("the saved boot is", "the saved guest is stale")  # as the devices say it


class NotSaved(Exception):
    """The guest did not get as far as being saved."""

    def __init__(self, ending: watch.Ending) -> None:
        super().__init__()
        self.ending = ending


def require_saved(ending: watch.Ending, draft: Path) -> None:
    """`ending` is that of a QEMU which was to write STATE in the folder `draft`."""
    if ending.status or ending.stop or ending.lost_a_file or not (draft / STATE).exists():
        raise NotSaved(ending)


def _modified_ns(path: Path) -> int:
    try:
        return path.stat().st_mtime_ns
    except FileNotFoundError:  # another run removed it
        return 0


def _size_bytes(folder: Path) -> int:
    with contextlib.suppress(FileNotFoundError):
        return sum(file.stat().st_blocks * 512 for file in folder.iterdir())
    return 0


class SavedState:
    def __init__(self, kind: str, key: str, most_bytes: int) -> None:
        """The cache keeps a kind's most recently used, up to `most_bytes` but at least one."""
        self.folder = cache.folder(kind) / key
        self.is_new = False  # whether this object made it
        self._most_bytes = most_bytes
        self._made_ns = 0  # tells the one that we used from any that another run made since

    def make(self, draft: Path, console: Path) -> None:
        """Writes STATE in the folder `draft`, and what the guest printed in `console`."""
        raise NotImplementedError

    def _fill(self, draft: Path, console: Path) -> None:
        draft.chmod(0o700)  # a guest's memory may hold the user's files and secrets
        self.make(draft, console)
        shutil.copyfile(console, draft / _CONSOLE)
        for file in draft.iterdir():
            file.chmod(0o600)

    def _recall(self, console: Path) -> bool:
        try:
            console.write_bytes((self.folder / _CONSOLE).read_bytes())
            self._made_ns = _modified_ns(self.folder / _CONSOLE)
            os.utime(self.folder)  # the least lately used go first
        except FileNotFoundError:
            return False
        return True

    def _prune(self) -> None:
        others = (each for each in self.folder.parent.iterdir() if each != self.folder)
        total_bytes = _size_bytes(self.folder)
        for old in sorted(others, key=_modified_ns, reverse=True):
            total_bytes += _size_bytes(old)
            if total_bytes > self._most_bytes:
                shutil.rmtree(old, ignore_errors=True)

    def _lock(self) -> contextlib.AbstractContextManager[None]:
        return cache.lock(f"saved-{self.folder.name}", "preparing the same guest")

    def ensure(self, console: Path) -> None:
        """Makes it if need be, or raises NotSaved. Either way, `console` gets what it printed."""
        if self._recall(console):
            return
        with self._lock():
            if self._recall(console):
                return
            shutil.rmtree(self.folder, ignore_errors=True)
            console.write_bytes(b"")
            products.make_whole(self.folder, lambda draft: self._fill(draft, console))
            self.is_new = self._recall(console)
        self._prune()

    def discard_if_unusable(self, ending: watch.Ending) -> bool:
        """`ending` is that of a QEMU which was to resume it."""
        signs = (*_UNUSABLE, str(self.folder))
        if not (
            ending.status and any(sign in line for sign in signs for line in ending.complaints)
        ):
            return False
        with self._lock():
            if _modified_ns(self.folder / _CONSOLE) == self._made_ns:
                shutil.rmtree(self.folder, ignore_errors=True)
        return True
