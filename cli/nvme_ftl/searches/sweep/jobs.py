# SPDX-License-Identifier: MIT
"""The kinds of work that a sweep can give a drive. Each runs as a process of its own."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

from ...building import kernel_modules
from ...building.tree import Extent
from ...drive import replayer
from ...drive.drive import Drive, key_of
from ...guest import booting, copies, guest_drives, inputs, made_by, running
from ...guest.fio import plan, reading
from ...guest.machine import DEFAULT_MEMORY_MIB
from ...guest.options import GuestOptions
from ...guest.running import Work
from ...load.load import Load
from ...results import cautions, fields
from ...results.checks import Gates
from ...results.outputs import Outputs
from ...support import digests, option, values
from ...support.errors import BadInput
from .. import worker
from . import host

ORDER = ".order"  # a file that a job's command may need in its folder, until it has ended
_REPLAYER_BYTES = 32 * 2**20


class Job(Protocol):
    @property
    def is_reusable(self) -> bool:
        """Whether identity() covers all its inputs, so that a stored result can stand for a run."""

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

    @property
    def is_reusable(self) -> bool:
        return True

    def _arguments(self, drive: Drive) -> list[str]:
        return drive.replayer_arguments() + self.load.replayer_arguments()

    def describe(self, drive: Drive) -> dict[str, Any]:
        self.load.check()
        description: dict[str, Any] = replayer.ask("check", self._arguments(drive))
        return description

    def _job_file(self, drive: Drive) -> dict[str, list[str]]:
        """Returns the job file's `lines`, the `variables` that it uses and the `logs` it reads."""
        told = self.describe(drive)["load"] if self.load.fio else {}
        return {
            name: [os.fsdecode(bytes.fromhex(text)) for text in told.get(name, ())]
            for name in ("lines", "variables", "logs")
        }

    def identity(self, drive: Drive) -> object:
        job_file = self._job_file(drive)
        _require_named(self.varied, job_file["variables"], self.load.fio)
        logs = digests.key(*map(Path, job_file["logs"]))
        return option.cache_key(self.load), job_file["lines"], logs, self.details

    def memory_bytes(self, description: dict[str, Any]) -> int:
        # A replay writes zeroes, which take no room.
        return _REPLAYER_BYTES + int(description["memory"]["tables_bytes"])

    def command(self, drive: Drive, folder: Path) -> list[str]:
        kept = [f"--details={folder / 'details.json'}"] if self.details else []
        # A cluster's worker lacks our environment. Those of --env come later, and win.
        named = self._job_file(drive)["variables"]
        ours = [f"--env={name}={os.environ[name]}" for name in named if name in os.environ]
        return replayer.command("replay", ours + self._arguments(drive) + kept)


def _run_guest(
    work: Work, drives: list[Drive], guest: GuestOptions, folder: Path
) -> dict[str, Any]:
    """A worker process calls this, and prints the result that it returns."""
    outcome, _, failure = running.run(work, drives, guest, Outputs(folder), Gates())
    if failure:
        has_printed = outcome.status and work.fio is None
        ending = booting.console_ending(outcome.console) if has_printed else ""
        raise type(failure)(f"{failure}\n{ending}".strip())
    first, *further = map(outcome.result, range(len(drives)))
    doubts = (f"nvme{n}: {each}" for n, own in enumerate(further, 1) for each in cautions.of(own))
    return fields.joined([cautions.added(first, doubts), *further])


class GuestJob(NamedTuple):
    work: Work
    options: GuestOptions = GuestOptions()
    varied: Sequence[str] = ()  # those of the variables that differ from run to run
    further: Sequence[Drive] = ()  # the drives after the first

    @property
    def is_reusable(self) -> bool:
        """A command may read any file of the host's."""
        return not self.work.command

    def _drives(self, first: Drive) -> list[Drive]:
        return [first, *(each.leaving_image_alone().with_plugins_built() for each in self.further)]

    def _planned(self, drive: Drive) -> tuple[inputs.Job, GuestOptions]:
        """The options gain the job's variables, since a cluster's worker lacks our environment."""
        if self.work.fio is None:
            return self.work.as_job(self.options), self.options
        source = reading.read(str(self.work.fio), self.options)
        runs_commands = any(name.startswith("exec_") for _, job in source.jobs() for name in job)
        if not runs_commands:
            _require_named(self.varied, source.variables, source.path)
        ours = set(source.variables) - set(values.variables(self.options.env))
        options = self.options._replace(
            env=[*map(values.variable, sorted(ours)), *self.options.env]
        )
        keys = [each.describe()["drive"] for each in self._drives(drive)]
        return plan.make(source, keys, self.work.filesystem).job, options

    def describe(self, drive: Drive) -> dict[str, Any]:
        first, *further = guest_drives.describe(self._drives(drive))
        memory = {
            name: sum(each["memory"][name] for each in (first, *further))
            for name in ("tables_bytes", "contents_bytes")
        }
        return first | {"memory": memory}

    def identity(self, drive: Drive) -> object:
        job, options = self._planned(drive)
        large: list[str | Path] = [
            copy.origin for copy in copies.plan(options.copies, options.shares)
        ]
        large += kernel_modules.listing(options.modules_dir).values() if options.modules_dir else []
        nodes = [node.contents for _, node in job.files]
        contents = [Path(each.path) if isinstance(each, Extent) else each.hex() for each in nodes]
        code = sorted(Path(running.__file__).parent.rglob("*.py"))
        return [
            *map(option.cache_key, (self.work, options, *self._drives(drive)[1:])),
            made_by.of_guest(options),
            digests.key(job.input.hex(), *contents, digests.ages(large), *code),
        ]

    def memory_bytes(self, description: dict[str, Any]) -> int:
        memory = description["memory"]
        more_mib = (self.options.memory_mib or DEFAULT_MEMORY_MIB) - DEFAULT_MEMORY_MIB
        return (
            host.GUEST_BYTES
            + 2**20 * more_mib
            + int(memory["tables_bytes"] + memory["contents_bytes"])
        )

    def command(self, drive: Drive, folder: Path) -> list[str]:
        # A guest refuses a key or a plug-in that its drive ignores, though another row may need it.
        unused = drive.describe()["unused"]
        used = [setting for setting in drive.settings if key_of(setting) not in map(key_of, unused)]
        plugins = [path for path in drive.plugins if os.path.basename(path) not in unused]
        own = drive._replace(settings=used, plugins=plugins, allow_unused=False)
        arguments = (self.work, self._drives(own), self._planned(drive)[1], folder)
        return worker.command(folder / ORDER, _run_guest, *arguments)
