# SPDX-License-Identifier: MIT
"""Runs the library's conformance trials on a drive, on several cores."""

import tempfile
from collections.abc import Generator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ..support import client
from ..support.errors import RunFailed
from . import replayer
from .drive import Drive


class Trial(NamedTuple):
    number: int
    cuts: int
    changes: str  # the keys in which its tiny drive differs
    failure: str | None


def _run(arguments: list[str], number: int) -> Trial:
    said: replayer.Messages = []
    failure = None
    with tempfile.TemporaryDirectory(prefix="nvme-ftl-") as scratch:
        own = [f"--seed={number}", f"--save-as={scratch}/trial.img"]
        try:
            replayer.ask("conform", arguments + own, kept=said)
        except RunFailed as error:
            if not said:
                raise
            failure = str(error).replace("nvme-ftl: ", "")
    return Trial(number, said[0]["cuts"], said[0]["changes"], failure)


def trials(drive: Drive, numbers: range, cores: int) -> Generator[Trial, None, None]:
    """Yields the trials in order. Each is a process, since a broken plug-in may end it."""
    arguments = drive.replayer_arguments()
    threads = ThreadPoolExecutor(cores, initializer=client.inheriting())
    try:
        yield from threads.map(lambda number: _run(arguments, number), numbers)
    finally:
        threads.shutdown(cancel_futures=True)
