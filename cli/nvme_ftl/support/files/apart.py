# SPDX-License-Identifier: MIT
"""The one check of a command's outputs against its inputs, and against each other."""

import contextlib
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from .. import option, output
from ..errors import BadInput
from .claim import Claim

_START_BYTES = 300


class Named(NamedTuple):
    """An output that a flag names. It may be anywhere, so no manifest has it."""

    flag: str
    path: Path
    mark: bytes  # which the start of each such file holds


def _are_one(first: Path, second: Path) -> bool:
    """The paths need not exist yet. A device or a pipe holds nothing that could be lost."""
    if not (first.exists() and second.exists()):
        return first.resolve() == second.resolve()
    return first.is_file() and first.samefile(second)


def _require_replaceable(named: Named) -> None:
    flag, path, mark = named
    if path.is_dir():
        raise BadInput(f"{flag}: {path} is a folder; name a file")
    if path.exists() and not os.access(path, os.W_OK):
        raise BadInput(f"{flag}: cannot write to {path}")
    if path.is_file() and path.stat().st_size:
        with path.open("rb") as file:
            if mark not in file.read(_START_BYTES):
                raise BadInput(
                    f"{flag}: {path} would be replaced, and {flag} did not make it. Remove it, or "
                    "name another file."
                )


def require_apart(
    inputs: Iterable[tuple[str, Path]], outputs: Sequence[Named], claim: Claim | None
) -> None:
    """Each input comes with its flag. Also makes the folders of the outputs."""
    others = list(inputs)
    for named in outputs:
        for flag, path in others:
            if _are_one(named.path, path):
                raise BadInput(
                    f"{named.flag}: {named.path} is also {flag}, and would be overwritten"
                )
        others.append((named.flag, named.path))
    for flag, path in others:
        if claim and claim.covers(path):
            raise BadInput(
                f"{claim.flag}: {path} is {flag}, and this command replaces it as it fills "
                f"{claim.folder}. Move it out, or name another place."
            )
    for named in outputs:
        _require_replaceable(named)
    for named in outputs:
        if not named.path.exists():
            output.prepare_folder(named.path.parent, named.flag)


@contextlib.contextmanager
def owning(claim: Claim | None, *groups: option.Group) -> Iterator[None]:
    """Wraps the whole of an operation that writes files. `groups` are all its options."""
    inputs = [each for group in groups for each in option.inputs(group)]
    named = [Named(o.flag, path, o.mark) for group in groups for o, path in option.outputs(group)]
    # An image is made if it is missing. Other missing inputs are names, such as a profile's.
    require_apart(
        [(of, path) for of, path in inputs if of == "--image" or path.exists()], named, claim
    )
    with claim or contextlib.nullcontext():
        yield
