# SPDX-License-Identifier: MIT
"""One job in one guest, from the inputs to the files in the run's folder.

outcome = job.run(inputs.fio("randwrite"), [Drive("textbook")], GuestOptions(), folder)
"""

import functools
import json
import os
import re
import signal
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TextIO

from .. import output, summary
from ..drive import Drive
from ..errors import BadInput, RunFailed
from ..progress import note
from . import initramfs, machine, qemu_build, results, watch
from .inputs import Job
from .options import GuestOptions

_CONSOLE_LINES_SHOWN = 40

_note_once = functools.cache(note)  # a crash test boots many guests


class Outcome(NamedTuple):
    status: int  # the job's, or 0 after a power cut
    cut_ns: int | None  # how far into the job the power was cut
    folder: Path

    def result(self, index: int = 0) -> dict[str, Any]:
        path = results.drive_folder(self.folder, index) / "result.json"
        result: dict[str, Any] = json.loads(path.read_text())
        return result


def _could_not_save(ending: watch.Ending) -> bool:
    """The device saves as QEMU exits, which is too late to change the exit status."""
    return any("nvme-ftl: error" in complaint for complaint in ending.complaints)


def console_ending(folder: Path) -> str:
    console = folder / "console.log"
    lines = console.read_text(errors="replace").splitlines()[-_CONSOLE_LINES_SHOWN:]
    return "\n  ".join([f"The end of {console}:", *lines]) if lines else ""


def _failure(ending: watch.Ending, console: Path, timeout_s: float | None) -> RunFailed:
    lines = console.read_text(errors="replace").splitlines()
    panics = [line.partition("not syncing: ")[2] for line in lines if "Kernel panic" in line]
    if ending.timed_out:
        reason = f"the guest was still running after {timeout_s:g} s (--timeout)"
    elif ending.status < 0:
        reason = f"QEMU died ({signal.strsignal(-ending.status)})"
    elif ending.status:
        reason = "QEMU failed"
    elif _could_not_save(ending):
        reason = "QEMU could not save the drive's files"
    elif panics:
        reason = f"the guest's kernel panicked: {panics[0]}"
    else:
        reason = "the guest stopped before its job had ended"
    return RunFailed(
        "\n".join([reason, *ending.complaints, console_ending(console.parent)]).strip()
    )


def _save_fio_output(text: str, path: Path) -> None:
    """fio writes its notes and errors ahead of the JSON."""
    start = re.search(r'\{\s*"fio version"', text)
    for line in text[: start.start() if start else None].splitlines():
        note(f"fio: {line.removeprefix('fio: ')}")
    if start:
        output.write_atomically(path, text[start.start() :])


def boot(
    job: Job,
    device_arguments: Sequence[str],
    options: GuestOptions,
    folder: Path,
    echo: TextIO | None = None,
    drive_count: int = 1,
) -> Outcome:
    """Runs the job beside any devices, `drive_count` of them ours. `echo` gets the console."""
    results.check_folder(folder)
    console = folder / "console.log"
    with results.scratch_folder() as scratch:
        archive, sent_archive = scratch / "initramfs", scratch / "sent.tar"
        guest = initramfs.write(archive, job, options)
        kernel = options.kernel or guest.kernel
        files = machine.Files(
            kernel, archive, None if job.kind == "shell" else console, sent_archive
        )
        arguments = [*machine.arguments(files, options, drive_count), *device_arguments]
        qemu = qemu_build.ensure()
        results.clear_folder(folder)
        command = [str(qemu.program), *arguments]
        ending = watch.run(command, qemu.environment(), files.console, echo, options.timeout_s)
        sent = results.unpack(sent_archive, folder / "guest")

    if (sent is None and ending.cut_ns is None) or ending.status or _could_not_save(ending):
        raise _failure(ending, console, options.timeout_s)
    for complaint in ending.complaints:
        _note_once(complaint.removeprefix("nvme-ftl: "))
    if sent is None:
        return Outcome(0, ending.cut_ns, folder)
    if sent.bad_input is not None:
        raise BadInput(f"fio refuses the job:\n{sent.bad_input.strip()}")
    if sent.fio_output is not None:
        _save_fio_output(sent.fio_output, folder / "fio.json")
    return Outcome(sent.status, None, folder)


def _check_drives(drives: Sequence[Drive], is_cut: bool) -> None:
    """Refuses a drive that cannot work, and warns of one that may surprise."""
    if len(drives) > machine.MAX_DRIVES:
        raise BadInput(f"--next-drive: a guest takes at most {machine.MAX_DRIVES} drives")
    images = [os.path.realpath(drive.image) for drive in drives if drive.image]
    for index, drive in enumerate(drives):
        which = f"/dev/nvme{index}n1: " if len(drives) > 1 else ""
        try:
            description = drive.describe()
        except BadInput as error:
            raise BadInput(f"{which}{error}") from error
        if drive.image and not drive.throw_away:
            if images.count(os.path.realpath(drive.image)) > 1:
                raise BadInput(f"{which}drives can share {drive.image} only with --throw-away")
            if is_cut and description["drive"]["media.data"] == "none":
                raise BadInput(f"{which}an image needs media.data=keep to recover from a power cut")
        for warning in description["warnings"]:
            ours = " (this guest waits an hour)" if "io_timeout" in warning else ""
            _note_once(f"warning: {which}{warning}{ours}")


def run(
    job: Job,
    drives: Sequence[Drive],
    options: GuestOptions,
    folder: Path,
    echo: TextIO | None = None,
    first_drive: Mapping[str, object] | None = None,
    timeline_ns: Sequence[int] | None = None,
) -> Outcome:
    """Raises BadInput or RunFailed unless the job got to its end or to a power cut.

    `first_drive` holds more properties for that device, such as `record`.
    """
    _check_drives(drives, is_cut=bool(first_drive and first_drive.get("power-cut")))
    output.prepare_folder(folder)
    arguments: list[str] = []
    window = dict(zip(("timeline-from-ns", "timeline-to-ns"), timeline_ns or (), strict=False))
    drafts: dict[Path, Path] = {}  # a failed run must leave no result
    for index, drive in enumerate(drives):
        place = results.drive_folder(folder, index)
        output.prepare_folder(place)
        files = {
            device_property: place / f".{name}.draft"
            for device_property, name in results.DRIVE_FILES.items()
            if device_property != "lateness" or options.real_clock
        }
        drafts |= {draft: place / results.DRIVE_FILES[key] for key, draft in files.items()}
        more = first_drive if first_drive and index == 0 else {}
        arguments += machine.drive_arguments(drive, {**files, **window, **more})
    try:
        outcome = boot(job, arguments, options, folder, echo, len(drives))
        for draft, path in drafts.items():
            draft.replace(path)
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
    return outcome


def show(outcome: Outcome, drive_count: int, as_json: bool) -> dict[str, Any]:
    """Prints each drive's summary, or the first one's JSON. Returns the first one's result."""
    for index in range(drive_count):
        place = results.drive_folder(outcome.folder, index)
        text = (place / "result.json").read_text()
        if drive_count > 1 and not as_json:
            print(("\n" if index else "") + f"/dev/nvme{index}n1: ", end="")
        if index and as_json:
            summary.warn(json.loads(text))
        else:
            output.show(text, as_json)
        if (place / "lateness.json").exists():
            lateness = json.loads((place / "lateness.json").read_text())
            if lateness["requests"]:
                note(f"/dev/nvme{index}n1: {summary.lateness(lateness)}")
    if outcome.cut_ns is not None:
        note(f"the power was cut {outcome.cut_ns:,} ns into the job")
    return outcome.result()
