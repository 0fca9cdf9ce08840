# SPDX-License-Identifier: MIT
"""A work and its check, as both `crash-test` and `fault-test` take them."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from ...building import core
from ...drive.drive import Drive
from ...guest import guest_drives, inputs, running
from ...guest.inputs import Job
from ...guest.options import GuestOptions
from ...support.errors import BadInput
from ...support.option import Option, flags, itself
from .check import Check, image_name

KeepGoing = Annotated[bool, Option("", "do not stop at the first failure", is_common=True)]


def option(metavar: str, help_text: str) -> Option:
    return Option(metavar, help_text, Path, is_once=True, reads=itself, is_common=True)


def require_one_work(script: Path | None, command: Sequence[str], filesystem: str | None) -> None:
    if bool(script) == bool(command):
        raise BadInput("give the work as --script, or as a command after --")
    if filesystem and script:
        raise BadInput("--filesystem needs a command: a script makes its own file system")


def prepare(
    work: running.Work, check: Path, drives: Sequence[Drive], guest: GuestOptions
) -> tuple[Job, list[Drive], Check]:
    """Returns the work, the drives with their images as mere bases, and the check."""
    works_job = work.as_job(guest)
    checks_job = inputs.seeing(inputs.script(check, "--check"), works_job.view)
    bases = [drive.leaving_image_alone() for drive in drives]
    if any(each["drive"]["media.data"] == "none" for each in guest_drives.describe(bases)):
        raise BadInput("a check needs the drive's contents: set media.data=keep")
    plugins = [each.with_plugins_built().plugins for each in bases]
    return works_job, bases, Check(checks_job, guest, plugins, bases[0].seed)


def shell_command(drives: Sequence[Drive], guest: GuestOptions, folder: Path) -> str:
    """Opens a failure's images in a guest like the check's. Recovery alone would change them."""
    words = [core.command_name(), "shell"]
    for index, drive in enumerate(drives):
        kept = Drive(image=str(folder / image_name(index)), throw_away=True, plugins=drive.plugins)
        words += [*["--next-drive"] * (index > 0), *flags(kept)]
    return shlex.join([*words, *flags(guest._replace(timeout_s=None, setup=None))])
