# SPDX-License-Identifier: MIT
"""The kinds of work that a sweep can give a drive. Each runs as a process of its own."""

import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from .. import core, digests, replayer
from ..drive import Drive
from ..load import Load
from ..vm import inputs
from . import host

_REPLAYER_BYTES = 32 * 2**20


class Job(Protocol):
    def describe(self, drive: Drive) -> dict[str, Any]:
        """Describes the drive as this job would use it. Raises BadInput if it cannot run."""

    def identity(self) -> object:
        """JSON that differs whenever the job's result could."""

    def memory_bytes(self, description: dict[str, Any]) -> int:
        """The most that a run on the described drive takes."""

    def command(self, drive: Drive, folder: Path) -> list[str]:
        """Prints the result on standard output, and may leave other files in `folder`."""


class ReplayJob(NamedTuple):
    load: Load  # its trace must be a file, since every run reads it
    details: bool = False  # whether to keep what `report` and `explain` need

    def _arguments(self, drive: Drive) -> list[str]:
        return drive.replayer_arguments() + self.load.replayer_arguments()

    def describe(self, drive: Drive) -> dict[str, Any]:
        self.load.check()
        text = replayer.call("check", self._arguments(drive), tell=lambda _note: None)
        description: dict[str, Any] = json.loads(text)
        return description

    def identity(self) -> object:
        trace = self.load.trace and digests.key(Path(self.load.trace))
        return self.load._replace(trace=trace), self.details

    def memory_bytes(self, description: dict[str, Any]) -> int:
        # A replay writes zeroes, which take no room.
        return _REPLAYER_BYTES + int(description["memory"]["tables_bytes"])

    def command(self, drive: Drive, folder: Path) -> list[str]:
        kept = [f"--details={folder / 'details.json'}"] if self.details else []
        return replayer.command("replay", self._arguments(drive) + kept)


class FioJob(NamedTuple):
    job: str  # as for `run --fio`
    flags: Sequence[str] = ()  # more for `run`, each "--flag=value"

    def describe(self, drive: Drive) -> dict[str, Any]:
        return drive.describe()

    def identity(self) -> object:
        named = [flag.partition("=")[2] for flag in self.flags]
        files = [Path(path) for text in named for path in (text, text.partition(":")[0]) if path]
        ours = [core.CHECKOUT / part for part in ("guest-scripts", "hw-nvme-ftl", "qemu-patches")]
        job_text = inputs.fio(self.job).input.hex()  # with the files that it includes
        return [self, digests.key(job_text, *filter(os.path.exists, files), *ours)]

    def memory_bytes(self, description: dict[str, Any]) -> int:
        memory = description["memory"]
        return host.GUEST_BYTES + int(memory["tables_bytes"] + memory["contents_bytes"])

    def command(self, drive: Drive, folder: Path) -> list[str]:
        # `run` refuses a key that its scheme ignores, though another row may need it.
        unused = drive.describe()["unused"]
        used = [setting for setting in drive.settings if key_of(setting) not in map(key_of, unused)]
        flags = drive._replace(settings=used).flags()
        launcher = str(core.CHECKOUT / "nvme-ftl")
        return [
            launcher,
            "run",
            *flags,
            f"--fio={self.job}",
            *self.flags,
            f"--out={folder}",
            "--json",
        ]


def key_of(setting: str) -> str:
    return setting.partition("=")[0].strip().lower()
