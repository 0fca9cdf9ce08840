# SPDX-License-Identifier: MIT
"""The kinds of work that a sweep can give a drive. Each runs as a process of its own."""

import functools
import hashlib
import json
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from .. import core, replayer
from ..drive import Drive
from ..errors import BadInput
from ..load import Load

_REPLAYER_BYTES = 32 * 2**20
_GUEST_BYTES = 1536 * 2**20  # with QEMU itself


class Job(Protocol):
    def describe(self, drive: Drive) -> dict[str, Any]:
        """Describes the drive as this job would use it. Raises BadInput if it cannot run."""

    def identity(self) -> object:
        """JSON that differs whenever the job's result could."""

    def memory_bytes(self, description: dict[str, Any]) -> int:
        """The most that a run on the described drive takes."""

    def command(self, drive: Drive, folder: Path) -> list[str]:
        """Prints the result on standard output, and may leave other files in `folder`."""


@functools.cache
def _digest(path: str, _status: tuple[int, int]) -> str:
    with open(path, "rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest(path: str | Path) -> str:
    """Of a file's contents, or of all the files in a folder."""
    try:
        if os.path.isdir(path):
            files = sorted(file for file in Path(path).rglob("*") if file.is_file())
            return " ".join(f"{file.relative_to(path)} {digest(file)}" for file in files)
        status = os.stat(path)
        return _digest(str(path), (status.st_mtime_ns, status.st_size))
    except OSError as error:
        raise BadInput(f"cannot read {path}: {error.strerror}") from error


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
        return self.load._replace(trace=self.load.trace and digest(self.load.trace)), self.details

    def memory_bytes(self, description: dict[str, Any]) -> int:
        # A replay writes zeroes, which take no room.
        return _REPLAYER_BYTES + int(description["memory"]["tables_bytes"])

    def command(self, drive: Drive, folder: Path) -> list[str]:
        kept = [replayer.details_flag(folder)] if self.details else []
        return replayer.command("replay", self._arguments(drive) + kept)


class FioJob(NamedTuple):
    job: str  # as for `run --fio`
    flags: Sequence[str] = ()  # more for `run`, each "--flag=value"

    def describe(self, drive: Drive) -> dict[str, Any]:
        return drive.describe()

    def identity(self) -> object:
        values = [self.job, *(flag.partition("=")[2] for flag in self.flags)]
        inputs = [path for value in values for path in {value, value.partition(":")[0]}]
        inputs += [str(core.CHECKOUT / part) for part in ("guest-scripts", "hw-nvme-ftl")]
        return [self, sorted(digest(path) for path in inputs if os.path.exists(path))]

    def memory_bytes(self, description: dict[str, Any]) -> int:
        memory = description["memory"]
        return _GUEST_BYTES + int(memory["tables_bytes"] + memory["contents_bytes"])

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
