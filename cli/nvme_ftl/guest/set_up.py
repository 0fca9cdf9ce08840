# SPDX-License-Identifier: MIT
"""--setup: a guest and its drives, saved after a script, from which many jobs start.

The job's own files come on a further layer, which the resumed guest copies over its root.
"""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from ..building import core, guest_build, kernel, qemu_build
from ..building.layer import Layer
from ..building.tree import DATA, Node
from ..drive.drive import Drive
from ..support import digests, option
from ..support.errors import BadInput, RunFailed
from ..support.progress import announce
from . import booting, guest_files, guest_packages, inputs, machine, results, saved_boot, watch
from .inputs import Job
from .options import GuestOptions
from .relay import Relay
from .saved_state import STATE, SavedState, require_saved

MOST_BYTES = 8 * 2**30  # of all the set-ups in the cache


class NotSaveable(BadInput):
    """The guest's options rule out saving it."""


def _named(variables: Sequence[str], script: bytes) -> list[str]:
    """A set-up gets only the variables that it names, so a sweep over any other shares it."""
    words = set(re.findall(r"\w+", inputs.without_comments(script)))
    return [each for each in variables if each.partition("=")[0] in words]


class SetUp(SavedState):
    def __init__(
        self,
        script: Job,
        drives: Sequence[Drive],
        drive_count: int,
        options: GuestOptions,
        scratch: Path,
    ) -> None:
        """With no `drives`, the guest meets its `drive_count` drives only with each job.

        `scratch` is an empty folder that outlasts the jobs.
        """
        self._script, self._drives, self._drive_count = script, drives, drive_count
        self._options, self._scratch = options, scratch
        self._guest, self.qemu = guest_build.ensure(), qemu_build.ensure()
        system = guest_packages.system_with(options.packages, self._guest)
        self._system = system.nodes()
        mark = "/job/sets-up-drives" if drives else "/job/sets-up"
        own = script._replace(files=((mark, Node(DATA)),), mounts=bool(drives))
        seen = options._replace(env=_named(options.env, script.input), lists_owners=False)
        chosen = kernel.choose(options.kernel, options.modules_dir, self._guest)
        written = guest_files.write(scratch, own, seen, self._guest, system, chosen, drive_count)
        if not saved_boot.suits(options, written):
            raise NotSaveable(
                "--setup saves the guest, which cannot be done with --clock real, --gdb, "
                "--hot-plug, an init= of your own, or a --kernel without its --modules-dir"
            )
        self._layers = written.layers
        self._boot = saved_boot.SavedBoot(self.qemu, chosen, written, options)
        super().__init__("setups", self._key(), MOST_BYTES)

    def _unharmed(self) -> list[Drive]:
        """Faults begin with the work, so any of them shares one set-up."""
        return [drive.without_faults() for drive in self._drives]

    def _key(self) -> str:
        """The uppermost layer has the script and its variables, and lists all that was brought."""
        top, *below = self._layers
        listed = re.findall(rb"\d+ \d+ ([^\0]+)\0", top.extents.read_bytes())
        ages = digests.ages([*map(os.fsdecode, listed), *(layer.image for layer in below)])
        drives = [part for drive in self._unharmed() for part in option.cache_key(drive)]
        model = [digests.of_large(core.build().library)] if self._drives else []
        shape = f"{self._boot.folder.name} {self._options.speed} {self._options.seed}"
        return digests.key(shape, digests.of_contents(top.image), ages, *drives, *model)

    def drives_after(self) -> list[Drive]:
        """The drives as the set-up leaves them. Their images exist once ensure() has returned."""
        return [
            drive._replace(
                image=str(self.folder / f"{index}.img"), throw_away=True, precondition="none"
            )
            for index, drive in enumerate(self._drives)
        ]

    def command(self, console: Path | None, sent: Path, port: Mapping[str, object]) -> list[str]:
        """Resumes the set-up's end. The job's devices must follow it."""
        files = machine.Files(self._layers, console, sent)
        return self._boot.command(files, {"x-resume-boot": self.folder / STATE, **port})

    def make(self, draft: Path, console: Path) -> None:
        sent = self._scratch / "set-up.tar"
        command = self._boot.command(
            machine.Files(self._layers, console, sent), {"x-save-boot": draft / STATE}
        )
        command += machine.host_files(self._script, console)
        for index, drive in enumerate(self._unharmed()):
            command += machine.drive_arguments(drive, {"x-save-as": draft / f"{index}.img"})
        for _ in range(2):
            self._boot.ensure(console)
            sent.write_bytes(b"")
            if self._drives:
                announce("running the set-up once; later runs start from its end")
            relay = Relay(console, None, None)
            ending = watch.run(command, self.qemu.environment(), relay, self._options.timeout_s)
            if not self._boot.discard_if_unusable(ending):
                break
        if ended := results.unpack(sent, self._scratch / "set-up"):  # which only a failure sends
            if ended.bad_input is not None:
                raise BadInput(ended.bad_input.strip())
            said = booting.console_ending(console)
            raise RunFailed(f"the set-up exited with status {ended.status}\n{said}".strip())
        require_saved(ending, draft)

    def work_layer(self, job: Job, options: GuestOptions, scratch: Path) -> list[str]:
        """Writes the job's own files, and returns the arguments that give them to the guest."""
        own = job._replace(mounts=not self._drives)
        tree = guest_files.of_work(own, options, self._guest, self._drive_count, self._system)
        (layer := Layer(scratch / "work")).write(tree, is_indexed=False)
        return machine.work_layer(layer)

    def prepare(
        self,
        job: Job,
        options: GuestOptions,
        devices: Sequence[str],
        console: Path,
        scratch: Path,
    ) -> booting.Boot:
        sent, log = scratch / "sent.tar", None if job.kind == "shell" else console
        more = [*self.work_layer(job, options, scratch), *devices]

        def command() -> list[str]:
            return [
                *self.command(log, sent, {}),
                *machine.host_files(job, console, self.is_new),
                *more,
            ]

        return booting.Boot(booting.in_new_qemu(self.qemu, command, job, sent), log, sent, self)


def of_user(job: Job, drives: Sequence[Drive], options: GuestOptions, scratch: Path) -> SetUp:
    """Returns the set-up of --setup, which sees the files that the job will."""
    assert options.setup
    if any(drive.image and not drive.throw_away for drive in drives):
        raise BadInput(
            "--setup gives each run its own copy of the drives, so an --image needs --throw-away"
        )
    script = inputs.script(options.setup, "--setup")
    return SetUp(inputs.seeing(script, job.view), drives, len(drives), options, scratch)
