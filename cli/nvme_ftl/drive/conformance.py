# SPDX-License-Identifier: MIT
"""Runs the library's conformance trials on a drive, on several cores."""

import tempfile
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ..support.errors import RunFailed
from . import replayer
from .drive import Drive


class Trial(NamedTuple):
    number: int
    cuts: int
    changes: str  # the keys in which its tiny drive differs
    failure: str | None


def _run(arguments: list[str], number: int) -> Trial:
    notes: list[str] = []
    failure = None
    with tempfile.TemporaryDirectory(prefix="nvme-ftl-") as scratch:
        own = [f"--seed={number}", f"--save-as={scratch}/trial.img"]
        try:
            replayer.call("conform", arguments + own, notes.append)
        except RunFailed as error:
            if not notes:
                raise
            failure = str(error).replace("nvme-ftl: ", "")
    cuts, _, changes = notes[0].partition(" ")
    return Trial(number, int(cuts), changes, failure)


def trials(drive: Drive, numbers: range, cores: int) -> Generator[Trial, None, None]:
    """In order. Each is a process, since a broken plug-in may end it."""
    arguments = drive.replayer_arguments()
    threads = ThreadPoolExecutor(cores)
    try:
        yield from threads.map(lambda number: _run(arguments, number), numbers)
    finally:
        threads.shutdown(cancel_futures=True)
