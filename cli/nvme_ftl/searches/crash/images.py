# SPDX-License-Identifier: MIT
"""The drives in a state, as images, and what an image holds. See replayer/crash_state.h."""

import json
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from ...drive import replayer
from ...drive.drive import Drive
from ..trials.check import image_name
from .history import Change, History
from .state import Loss, State, atoms, kept, sparing_commits, state_of

_MOST_PROBES = 64  # of one change; a longer one is lost or kept in larger pieces

Contents = tuple[str | None, ...]  # a digest for each drive; None if part of it is unreadable


def _line(step: str, **fields: int | str) -> str:
    return json.dumps({"step": step, **fields}) + "\n"


def _step(name: str, change: Change, start_bytes: int, end_bytes: int) -> str:
    if change.order:
        return _line("manage", order=change.order)
    if change.spoils and name == "write":
        name = "spoil"
    if change.zone_step:
        return _line(change.zone_step, offset_bytes=start_bytes)
    fields = {"offset_bytes": start_bytes, "size_bytes": end_bytes - start_bytes}
    if change.data_at is not None:
        fields["data_at"] = change.data_at + start_bytes - change.offset_bytes
    return _line(name, **fields)


def _digest_steps(changes: Iterable[Change]) -> Iterator[str]:
    """Asks for a digest of each range that the changes cover, as states differ only there."""
    joined = state_of(0, (Loss(0, change.offset_bytes, change.end_bytes) for change in changes))
    return (
        _line("digest", offset_bytes=start, size_bytes=end - start)
        for _, start, end in joined.losses
    )


class Images:
    def __init__(
        self, history: History, drives: Sequence[Drive], data: Sequence[Path], scratch: Path
    ) -> None:
        """`drives` are as the work found them, and `data` their histories' files of data."""
        self._history, self._data = history, data
        self._bases = [self._aged(index, drive, scratch) for index, drive in enumerate(drives)]
        # A drive starts as zeroes unless it has an image, so only then can a trim alone change it.
        self._digests = [
            "".join(
                _digest_steps(
                    c
                    for c in history.changes
                    if c.drive == index
                    and not (c.zone_step or c.order)
                    and (drive.image or c.spoils or c.data_at is not None)
                )
            )
            for index, drive in enumerate(drives)
        ]

    def _ask(self, index: int, drive: Drive, steps: str, save_as: Path | None = None) -> Any:
        arguments = [
            *drive.replayer_arguments(),
            f"--data={self._data[index]}",
            f"--save-as={save_as}",
        ]
        with tempfile.TemporaryFile() as file:
            file.write(steps.encode())
            file.seek(0)
            return replayer.ask("crash-state", arguments, file)

    def _aged(self, index: int, drive: Drive, scratch: Path) -> Drive:
        """Ages the drive into an image, once for all states."""
        if drive.precondition == "none":
            return drive
        self._ask(index, drive, _line("save"), base := scratch / f"base{index}.img")
        return Drive(seed=drive.seed, image=str(base), throw_away=True, plugins=drive.plugins)

    def make(self, state: State, folder: Path) -> Contents:
        """Writes each drive's image into that folder, under its image_name()."""
        steps: list[list[str]] = [[] for _ in self._bases]
        for change, start_bytes, end_bytes in kept(self._history, state):
            steps[change.drive].append(_step("write", change, start_bytes, end_bytes))
        return tuple(
            self._ask(
                index,
                base,
                "".join([*steps[index], _line("save"), self._digests[index]]),
                folder / image_name(index),
            )["digest"]
            for index, base in enumerate(self._bases)
        )

    def _look(self, index: int, folder: Path, steps: str) -> Any:
        image, plugins = str(folder / image_name(index)), self._bases[index].plugins
        return self._ask(index, Drive(image=image, throw_away=True, plugins=plugins), steps)

    def contents(self, folder: Path) -> Contents:
        return tuple(
            self._look(index, folder, steps)["digest"] for index, steps in enumerate(self._digests)
        )

    def state_in(self, folder: Path, time_ns: int) -> State:
        """Finds a physical cut's losses: the changes at risk then that its images do not hold."""
        pieces: list[list[tuple[Change, Loss]]] = [[] for _ in self._bases]
        for change in self._history.at_risk(time_ns):
            if change.zone_step:
                continue  # it has no bytes to look for
            stride = -(-change.atom_count // _MOST_PROBES)
            firsts = range(0, change.atom_count, stride)
            pieces[change.drive] += [
                (change, atoms(change, first, first + stride)) for first in firsts
            ]
        losses = []
        for index, probed in enumerate(pieces):
            steps = "".join(_step("probe", change, *loss[1:]) for change, loss in probed)
            answers = zip(probed, self._look(index, folder, steps)["held"], strict=True)
            losses += [loss for (_, loss), is_held in answers if not is_held]
        return sparing_commits(self._history, state_of(time_ns, losses))
