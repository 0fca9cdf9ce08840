# SPDX-License-Identifier: MIT
"""The kinds of work that a sweep can give a drive. Each runs as a process of its own."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ...building import core, guest_build, kernel_modules
from ...building.tree import Extent
from ...drive import replayer
from ...drive.drive import Drive
from ...guest import copies, guest_packages, inputs
from ...guest.fio import plan, reading
from ...guest.machine import DEFAULT_MEMORY_MIB
from ...guest.options import GuestOptions
from ...load.load import Load
from ...support import digests
from ...support.errors import BadInput
from . import host

_REPLAYER_BYTES = 32 * 2**20
_GUEST_SOURCES = ("guest-scripts", "hw-nvme-ftl", "qemu-patches")


class Job(Protocol):
    def describe(self, drive: Drive) -> dict[str, Any]:
        """Describes the drive as this job would use it. Raises BadInput if it cannot run."""

    def identity(self, drive: Drive) -> object:
        """JSON that differs whenever the job's result could."""

    def memory_bytes(self, description: dict[str, Any]) -> int:
        """The most that a run on the described drive takes."""

    def command(self, drive: Drive, folder: Path) -> list[str]:
        """Prints the result on standard output, and may leave other files in `folder`."""


def _require_named(varied: Sequence[str], named: Sequence[str], job_file: object) -> None:
    if idle := set(varied) - set(named):
        raise BadInput(f"--vary env.{min(idle)}: {job_file} never names ${{{min(idle)}}}")


class ReplayJob(NamedTuple):
    load: Load  # its traces must be files, since every run reads them
    details: bool = False  # whether to keep what `report` and `explain` need
    varied: Sequence[str] = ()  # those of the job file's variables that differ from run to run

    def _arguments(self, drive: Drive) -> list[str]:
        return drive.replayer_arguments() + self.load.replayer_arguments()

    def describe(self, drive: Drive) -> dict[str, Any]:
        self.load.check()
        description: dict[str, Any] = replayer.ask("check", self._arguments(drive))
        return description

    def _job_file(self, drive: Drive) -> dict[str, list[str]]:
        """Its `lines`, the `variables` that it uses and the `logs` that it reads."""
        told = self.describe(drive)["load"] if self.load.fio else {}
        return {
            name: [os.fsdecode(bytes.fromhex(text)) for text in told.get(name, ())]
            for name in ("lines", "variables", "logs")
        }

    def identity(self, drive: Drive) -> object:
        job_file = self._job_file(drive)
        _require_named(self.varied, job_file["variables"], self.load.fio)
        read = [*self.load.traces(), job_file["logs"]]
        contents = [digests.key(*map(Path, files)) for files in read]
        return self.load._replace(trace=contents), job_file["lines"], self.details

    def memory_bytes(self, description: dict[str, Any]) -> int:
        # A replay writes zeroes, which take no room.
        return _REPLAYER_BYTES + int(description["memory"]["tables_bytes"])

    def command(self, drive: Drive, folder: Path) -> list[str]:
        kept = [f"--details={folder / 'details.json'}"] if self.details else []
        # A cluster's worker lacks our environment. Those of --env come later, and win.
        named = self._job_file(drive)["variables"]
        ours = [f"--env={name}={os.environ[name]}" for name in named if name in os.environ]
        return replayer.command("replay", ours + self._arguments(drive) + kept)


class GuestJob(NamedTuple):
    """A fio job or a script, for `run`."""

    fio: str | None = None
    script: Path | None = None
    options: GuestOptions = GuestOptions()
    file_system: str | None = None
    no_place: bool = False
    varied: Sequence[str] = ()  # those of the variables that differ from run to run

    def _work(self, drive: Drive) -> tuple[inputs.Job, GuestOptions]:
        """The options gain the job's variables, since a cluster's worker lacks our environment."""
        if self.script:
            return inputs.script(self.script), self.options
        source = reading.read(str(self.fio), self.options, may_add_cpus=self.options.cpus == 1)
        runs_commands = any(name.startswith("exec_") for _, job in source.jobs() for name in job)
        if not runs_commands:
            _require_named(self.varied, source.variables, source.path)
        ours = {name: os.environ[name] for name in source.variables if name in os.environ}
        options = self.options._replace(variables=[*(ours | dict(self.options.variables)).items()])
        planned = plan.make(source, [drive.describe()["drive"]], self.file_system)
        return planned.job, options

    def describe(self, drive: Drive) -> dict[str, Any]:
        return drive.describe_for_guest()

    def identity(self, drive: Drive) -> object:
        work, options = self._work(drive)
        large: list[str | Path] = [
            copy.origin for copy in copies.plan(options.copies, options.shares)
        ]
        large += kernel_modules.listing(options.modules_dir).values() if options.modules_dir else []
        small = [options.kernel, *(Path(name) for name in options.modules if ".ko" in name)]
        nodes = [node.contents for _, node in work.files]
        contents = [Path(each.path) if isinstance(each, Extent) else each.hex() for each in nodes]
        ours = [core.CHECKOUT / part for part in _GUEST_SOURCES]
        ours += sorted((Path(core.__file__).parent / "vm").rglob("*.py"))
        system = guest_packages.system_with(options.packages, guest_build.ensure())
        ours.append(system.folder / "index.json")  # which moves with Debian's updates
        return digests.key(
            *options.flags(),
            str(self.no_place),
            work.input.hex(),
            *contents,
            digests.ages(large),
            *filter(None, small),
            *ours,
        )

    def memory_bytes(self, description: dict[str, Any]) -> int:
        memory = description["memory"]
        more_mib = (self.options.memory_mib or DEFAULT_MEMORY_MIB) - DEFAULT_MEMORY_MIB
        return (
            host.GUEST_BYTES
            + 2**20 * more_mib
            + int(memory["tables_bytes"] + memory["contents_bytes"])
        )

    def command(self, drive: Drive, folder: Path) -> list[str]:
        # `run` refuses a key or a plug-in that its drive ignores, though another row may need it.
        unused = drive.describe()["unused"]
        used = [setting for setting in drive.settings if key_of(setting) not in map(key_of, unused)]
        plugins = [path for path in drive.plugins if os.path.basename(path) not in unused]
        work = {"fio": self.fio, "script": self.script, "filesystem": self.file_system}
        return [
            *core.launcher(),
            "run",
            *drive._replace(settings=used, plugins=plugins).flags(),
            *(f"--{name}={value}" for name, value in work.items() if value),
            *self._work(drive)[1].flags(),
            *["--no-place"] * self.no_place,
            f"--out={folder}",
            "--json",
        ]


def key_of(setting: str) -> str:
    return setting.partition("=")[0].strip().lower()
