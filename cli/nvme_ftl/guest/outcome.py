# SPDX-License-Identifier: MIT
"""How a guest's job ended, and the results that its drives left."""

import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ..results import cautions, faults
from ..support import output
from ..support.errors import RunFailed
from . import booting, results, watch


class Outcome(NamedTuple):
    status: int  # the job's, or 0 after a power cut or an early end
    cut_ns: int | None  # how far into the job the power was cut
    folder: Path
    stop: watch.Stop | None  # why the result is partial
    requests: int  # that reached any drive in the job, counted or not
    sent: results.Sent | None  # None if the guest did not get to send it
    cautions: Sequence[str] = ()  # the device's own
    drive_count: int = 1

    @property
    def drive_folders(self) -> list[Path]:
        return [results.drive_folder(self.folder, index) for index in range(self.drive_count)]

    @property
    def console(self) -> Path:
        return self.folder / "console.log"

    def result(self, index: int = 0) -> dict[str, Any]:
        path = results.drive_folder(self.folder, index) / "result.json"
        result: dict[str, Any] = json.loads(path.read_text())
        return result

    def missed_fault(self) -> RunFailed | None:
        return faults.missed([*map(self.result, range(self.drive_count))])

    def add_to_result(self, fields: Mapping[str, Any], index: int = 0) -> None:
        text = output.as_json({**self.result(index), **fields})
        output.write_atomically(results.drive_folder(self.folder, index) / "result.json", text)

    def add_cautions(self, more: Iterable[str]) -> None:
        """Cautions about the job as a whole go into the first drive's result."""
        self.add_to_result(cautions.added(self.result(), more))

    def require_whole(self) -> "Outcome":
        """Raises if the result is partial, for a caller that has no use for that."""
        if self.stop and self.stop.is_interrupt:
            raise KeyboardInterrupt
        if self.stop:
            raise RunFailed(f"{self.stop.reason}\n{booting.console_ending(self.console)}".strip())
        return self
