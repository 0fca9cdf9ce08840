# SPDX-License-Identifier: MIT
"""Reads what a run or a comparison left in its folder."""

import contextlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..support import text
from ..support.errors import BadInput

_FORMAT = 1
_MOST_BYTES = 2 * 2**30  # a comparison of the most runs that --vary allows


def read(folder: Path, name: str) -> dict[str, Any] | None:
    """Returns the file's JSON, or None if the folder lacks the file."""
    path = folder / name
    try:
        contents = json.loads(text.read_at_most(path, _MOST_BYTES))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"{path} is damaged: {error}") from error
    if not isinstance(contents, dict) or contents.get("format") != _FORMAT:
        raise BadInput(f"{path} is not one of nvme-ftl's, or is from a newer version")
    return contents


def run_in(folder: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """A run's result and details."""
    result = read(folder, "result.json")
    if result is None:
        lack = "holds no result.json" if folder.is_dir() else "is not a folder"
        raise BadInput(f"{folder} {lack}. Name the --out folder of a run or a replay.")
    details = read(folder, "details.json")
    if details is None:
        raise BadInput(f"{folder} holds a result but no details.json. Run it again with --out.")
    return result, details


@contextlib.contextmanager
def blame(folder: Path) -> Iterator[None]:
    """Wraps code that takes the folder's files at their word, and blames them for its errors."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, ArithmeticError) as error:
        raise BadInput(f"the files in {folder} are not as a run leaves them: {error!r}") from error
