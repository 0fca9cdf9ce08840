# SPDX-License-Identifier: MIT
"""Every flag that names a file, so that a command knows its inputs and outputs before it starts."""

import argparse
import contextlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ...load.load import Load, flag
from ...support import files

_INPUTS = (
    "fio", "script", "check", "profile", "image", "plugin", "kernel", "modules_dir", "module",
    "paper", "traces",
)  # fmt: skip
_WITH_A_SUFFIX = ("copy", "share", "other_trace")  # as in PATH:DESTINATION
_VARIED = ("trace", "image", "profile")
# By flag, what the start of its file holds.
_OUTPUTS = {
    "junit": b'name="nvme-ftl"',
    "log_requests": b"arrival_ns,flow,op,",
    "record": b"nvme-ftl-record ",
}


def _values(args: argparse.Namespace, name: str) -> list[Any]:
    given = getattr(args, name, None)
    return [each for each in (given if isinstance(given, list) else [given]) if each]


def _inputs(args: argparse.Namespace) -> Iterator[tuple[str, str | Path]]:
    """A name that is no file's, such as a built-in profile's, does no harm."""
    for name in (*_INPUTS, *_WITH_A_SUFFIX):
        for value in _values(args, name):
            yield "a study" if name == "paper" else flag(name), value
            if name in _WITH_A_SUFFIX and (stem := value.rpartition(":")[0]):
                yield flag(name), stem
    for parts in Load(trace=_values(args, "trace")).traces():
        yield from (("a trace", "/dev/stdin" if part == "-" else part) for part in parts)
    for path in _values(args, "baseline"):
        yield "--baseline", path / "result.json" if path.is_dir() else path
    for drive in _values(args, "earlier_drives"):
        yield from (("--plugin", plugin) for plugin in drive.plugins)
        yield from filter(
            lambda pair: pair[1], [("--profile", drive.profile), ("--image", drive.image)]
        )
    for key, _, listed in (spec.partition("=") for spec in _values(args, "vary")):
        if key.strip() in _VARIED:
            yield from (("--vary", value.strip()) for value in listed.split(","))


def check(
    args: argparse.Namespace, claim: files.Claim | None, more: Iterable[tuple[str, Path]] = ()
) -> None:
    """`more` has the inputs that no flag names, such as those of a job file."""
    inputs = [(what, Path(name)) for what, name in _inputs(args)]
    inputs = [each for each in inputs if each[0] == "--image" or each[1].exists()]
    outputs = [
        files.Named(flag(name), Path(value), mark)
        for name, mark in _OUTPUTS.items()
        for value in _values(args, name)
    ]
    files.require_apart([*inputs, *more], outputs, claim)


@contextlib.contextmanager
def owning(args: argparse.Namespace, claim: files.Claim | None) -> Iterator[None]:
    """Around all of a command that writes files. Refuses it if it would harm one of the user's."""
    check(args, claim)
    with claim or contextlib.nullcontext():
        yield
