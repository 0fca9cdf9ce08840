# SPDX-License-Identifier: MIT
"""A job file as a job for the guest, with what the user should know of it."""

import os
import posixpath
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...building.guest_build import SCRIPTS
from ...building.tree import DATA, Node, host_file
from ...drive.drive import Drive
from ...support.errors import BadInput
from ..inputs import Job
from . import amounts, fit, phases, placing
from .named_files import NamedFiles
from .reading import JobFile, Option, number, text
from .targets import Targets, Use

FILE_SYSTEMS = ("ext4", "xfs", "btrfs", "f2fs")

_UNCACHED_ENGINES = ("io_uring_cmd", "falloc", "ftruncate")
_SYNCS = ("fsync", "fdatasync", "sync")
# fio would take these for the start of a comment, so they come as variables; see start-fio.
_ESCAPES = str.maketrans({"#": "${NVME_FTL_HASH}", ";": "${NVME_FTL_SEMICOLON}"})


class Plan(NamedTuple):
    job: Job
    source: JobFile
    notes: list[str]
    cautions: list[str]
    inputs: list[Path]  # the host's files that it reads
    unwritten: list[str]  # by drive: the ranges that it reads and has not written
    room_for_files: str | None  # the flag, if the drive may be too small for them

    def placing(self, drives: Sequence[Drive]) -> list[dict[str, object]]:
        """Properties of each drive. Only a new one gets data: an image's state is its user's."""
        return [
            {"place": ranges}
            if drive.precondition == "none" and not os.path.exists(drive.image or "")
            else {}
            for drive, ranges in zip(drives, self.unwritten, strict=True)
        ]


def _ramps(targets: Targets) -> tuple[list[int], list[Use]]:
    """For each job the microseconds that the result leaves out, and the jobs whose ramps count.

    The drive cannot tell one job's requests from another's, so a group's ramp is left out only as
    far as all its jobs ramp together.
    """
    left_out_us = []
    for group in amounts.groups(use.options for use in targets.uses):
        start_together = len({text(job, "startdelay") for job in group}) == 1
        shared_us = min(number(job, "ramp_time") for job in group) * start_together
        left_out_us += [shared_us] * len(group)
    pairs = zip(targets.uses, left_out_us, strict=True)
    return left_out_us, [use for use, us in pairs if number(use.options, "ramp_time") > us]


def _counting_hook(use: Use, phase: str | None, resume_us: int | None, drive_count: int) -> Option:
    """fio runs it once a job's files are laid out, just before its ramp."""
    flags = [f"--join={shlex.quote(phase)}"] if phase else []
    if resume_us is not None:
        flags.append(f"--resume={1000 * resume_us}")
    drives = range(drive_count)
    commands = [f"/usr/bin/ftl-stats {flag} /dev/nvme{i}" for flag in flags for i in drives]
    if theirs := text(use.options, "exec_prerun"):
        name = text(use.options, "name") or use.section.name
        commands.insert(0, f"{theirs} >{shlex.quote(name)}.prerun.txt 2>&1")
    return Option("exec_prerun", " && ".join(commands) + " #")  # fio appends a redirection


def _job_text(source: JobFile, targets: Targets, files: NamedFiles, drive_count: int) -> bytes:
    lines, has_folder = [], False
    uses = zip(targets.uses, phases.of_jobs(source), _ramps(targets)[0], strict=True)
    for section in source.sections:
        options = [*map(files.rewrite, targets.rewrite(section, has_folder))]
        if section.is_global:
            has_folder |= any(option.name == "directory" for option in options)
        else:
            use, phase, ramp_us = next(uses)
            resume_us = ramp_us if ramp_us or targets.mount_point else None
            if phase or resume_us is not None:
                options.append(_counting_hook(use, phase, resume_us, drive_count))
        lines.append(f"[{section.name}]")
        lines += [n if v is None else f"{n}={v.translate(_ESCAPES)}" for n, v, _ in options]
    return os.fsencode("\n".join([*lines, ""]))


def _preparation(targets: Targets, files: NamedFiles, file_system: str | None) -> Iterator[str]:
    """Shell commands for the guest to run before the job, and outside its result."""

    def link(target: str, name: str) -> str:
        folder = posixpath.dirname(name) or "."
        return (
            f"mkdir -p -- {shlex.quote(folder)}; {shlex.join(['ln', '-sfT', '--', target, name])}"
        )

    for device in targets.awaited:
        refusal = shlex.quote(str(targets.refusal))
        yield f"[ -e {shlex.quote(device)} ] || {{ echo {refusal} >/results/bad-input; exit 2; }}"
    for device in targets.aliases:
        yield link(targets.node_for(device), device)
    if folders := sorted(set(files.log_folders) - {"."}):
        yield shlex.join(["mkdir", "-p", "--", *folders])
    if not targets.mount_point:
        return
    drive = f"/dev/nvme{targets.file_system_drive}n1"
    yield shlex.join(
        ["dash", "/job/make-file-system", drive, targets.mount_point, file_system or ""]
    )
    places = {path: targets.place(path) for path in targets.files}
    yield shlex.join(["mkdir", "-p", ".", *sorted(set(map(posixpath.dirname, places.values())))])
    for use in targets.uses:
        for path in use.paths if "read_iolog" in use.options else ():
            if places.get(path, path) != path:  # a log keeps its own names
                yield link(places[path], path)


def _notes(targets: Targets, file_system: str | None) -> Iterator[str]:
    for device in targets.aliases:
        yield f"the job names {device}, which the guest lacks: it gets {targets.node_for(device)}"
    if targets.mount_point:
        moved = any(targets.place(path) != path for path in targets.files)
        yield (
            f"the job uses files, so /dev/nvme{targets.file_system_drive}n1 gets a file system "
            f"({file_system or 'ext4; see --filesystem'}), mounted at {targets.mount_point}"
            + (", and the job's paths are moved there" if moved else "")
        )
    if any(_ramps(targets)[0]):
        yield "the result leaves out the job's ramp_time, as fio's report does"


def _is_direct(use: Use) -> bool:
    return bool(number(use.options, "direct")) or use.engine in _UNCACHED_ENGINES


def _is_cached(use: Use) -> bool:
    pattern = use.pattern
    if _is_direct(use) or pattern.endswith("trim"):
        return False
    is_synced = any(text(use.options, name) not in ("", "0", "none") for name in _SYNCS)
    return not (is_synced and pattern in ("write", "randwrite"))


def _cautions(targets: Targets, cpus: int) -> Iterator[str]:
    def named(uses: list[Use]) -> str:
        more = f" and {len(uses) - 1} more" if len(uses) > 1 else ""
        return f"job {uses[0].section.name}{more}"

    on_drive = [use for use in targets.uses if use.storage or use.is_nameless]
    if cached := [*filter(_is_cached, on_drive)]:
        yield (
            f"{named(cached)}: without direct=1, fio's own figures are largely those of the page "
            "cache. The result has only what reached the drive."
        )
    if elsewhere := [use for use in targets.uses if not (use.storage or use.is_nameless)]:
        yield f"{named(elsewhere)}: the engine or the file is not a drive's, nor are fio's figures"
    if counted := _ramps(targets)[1]:
        yield (
            f"{named(counted)}: the result includes its ramp_time, since other jobs run meanwhile "
            "and the drive cannot tell them apart. fio.json leaves it out, and so does `replay`."
        )
    if cpus == 1 and any(number(use.options, "sqthread_poll") for use in targets.uses):
        yield "sqthread_poll shares the one CPU with its job, so fio measures Linux's scheduler"


def make(source: JobFile, drives: fit.Drives, file_system: str | None) -> Plan:
    """Raises BadInput if the guest's drives cannot stand for all that the job names."""
    options, drive_count = source.guest, len(drives)
    targets, files = Targets(source, drive_count, bool(options.modules)), NamedFiles(source)
    if file_system and not targets.mount_point:
        raise BadInput(
            f"--filesystem: {source.path} names no file or folder, and would use the bare drive. "
            "Give it directory=/mnt, or leave the flag out."
        )
    fit.require(targets, drives, file_system)
    job_text = _job_text(source, targets, files, drive_count)
    more = dict(files.for_guest)
    if commands := [*_preparation(targets, files, file_system)]:
        script = "\n".join(["set -e", "cd /root", *commands, ""])
        more["/job/prepare"] = Node(DATA, os.fsencode(script))
    if targets.mount_point:
        more["/job/make-file-system"] = host_file(SCRIPTS / "make-file-system")
    if any(map(_is_cached, targets.uses)):
        more["/job/is-cached"] = Node(DATA)
    # A file system or the page cache changes the bytes on their way, so only fio knows its share.
    if is_told := bool(targets.mount_point) or not all(map(_is_direct, targets.uses)):
        more["/job/tells-progress"] = Node(DATA)
    each_job = [use.options for use in targets.uses]
    share_done = amounts.ShareDone(each_job, drives[0]["capacity_bytes"], is_told)
    return Plan(
        Job("fio", job_text, tuple(more.items()), share_done, file_system),
        source,
        [*_notes(targets, file_system), *phases.notes(source)],
        [*_cautions(targets, options.cpus)],
        [*source.files, *files.origins],
        [placing.ranges(source, targets, index, keys) for index, keys in enumerate(drives)],
        fit.room_for_files(targets, drives),
    )
