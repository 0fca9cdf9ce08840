# SPDX-License-Identifier: MIT
"""The folder of a run or a comparison, and writing its files."""

import contextlib
import errno
import json
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from .errors import BadInput, RunFailed

# What `report` and `explain` make of a run or a comparison, and a later one outdates.
VIEWS = ("report.html", "plots", "timeline.json")
_MARKERS = {
    "a comparison": "compare.json",
    "a single run": "details.json",
    "a guest's run": "console.log",
}


def prepare_folder(path: Path, flag: str = "--out") -> None:
    """Makes the folder now, so that a bad one is found before the run and not after it."""
    try:
        path.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise BadInput(f"{flag}: cannot make the folder {path}: {error.strerror}") from error
    if not os.access(path, os.W_OK | os.X_OK):
        raise BadInput(f"{flag}: cannot write to the folder {path}")


def refuse_mixing(folder: Path, *kinds: str) -> None:
    """Refuses a folder with the files of such a command, which would pass for this one's."""
    for kind in kinds:
        if (folder / _MARKERS[kind]).exists():
            raise BadInput(
                f"--out: {folder} holds {kind}. Name another folder, or remove its "
                f"{_MARKERS[kind]}."
            )


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Names the file, which the error of a full disk does not."""
    try:
        yield
    except OSError as error:
        limit = " for the limit that `ulimit -f` sets" if error.errno == errno.EFBIG else ""
        raise RunFailed(f"cannot write {path}: {error.strerror}{limit}") from error


def as_json(tree: object) -> str:
    """Formats a JSON file that people may read, such as result.json."""
    return json.dumps(tree, indent=2) + "\n"


def write_atomically(path: Path, contents: str | bytes) -> None:
    """An interruption leaves the old file or the new one, never a part."""
    data = contents.encode(errors="replace") if isinstance(contents, str) else contents
    with writing(path):
        if path.exists() and not path.is_file():  # such as /dev/null, which must stay a device
            path.write_bytes(data)
            return
        target = path.resolve()
        draft = target.with_name(f".{target.name}.{os.getpid()}.{threading.get_ident()}")
        try:
            draft.write_bytes(data)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
