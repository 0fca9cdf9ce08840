# SPDX-License-Identifier: MIT
"""One job in one guest, from the inputs to the files in the run's folder.

outcome = job.run(inputs.fio("randwrite"), Drive("textbook"), GuestOptions(), folder)
"""

import re
import shutil
import signal
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple, TextIO

from .. import output
from ..drive import Drive
from ..errors import BadInput, RunFailed
from ..progress import note
from . import copies, cpio, guest_build, machine, qemu_build, results, watch
from .inputs import Job
from .options import GuestOptions

_CONSOLE_LINES_SHOWN = 40


class Outcome(NamedTuple):
    status: int  # the job's
    result_text: str


def _write_initramfs(path: Path, job: Job, options: GuestOptions) -> guest_build.Guest:
    planned = copies.plan(options.copies)
    libraries = copies.libraries(planned)
    guest = guest_build.ensure()
    shutil.copyfile(guest.initramfs, path)
    with path.open("ab") as stream:
        archive = cpio.Writer(stream)
        guest_build.add_our_files(archive)
        archive.add_file(PurePosixPath("/job/start"), guest_build.SCRIPTS / f"start-{job.kind}")
        archive.add_bytes(PurePosixPath("/job/input"), job.input)
        missing = {name: file for name, file in libraries.items() if name not in guest.libraries}
        copies.add(archive, planned, missing)
        archive.finish()
    return guest


def _could_not_save(ending: watch.Ending) -> bool:
    """The device saves as QEMU exits, which is too late to change the exit status."""
    return any("nvme-ftl: error" in complaint for complaint in ending.complaints)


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
    shown = [reason, *ending.complaints]
    if lines:
        shown += [
            f"The end of {console}:",
            *(f"  {line}" for line in lines[-_CONSOLE_LINES_SHOWN:]),
        ]
    return RunFailed("\n".join(shown))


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
) -> int:
    """Runs the job beside any devices, and returns its status. The console is copied to `echo`."""
    results.check_folder(folder)
    console = folder / "console.log"
    with results.scratch_folder() as scratch:
        initramfs, sent_archive = scratch / "initramfs", scratch / "sent.tar"
        guest = _write_initramfs(initramfs, job, options)
        kernel = options.kernel or guest.kernel
        files = machine.Files(
            kernel, initramfs, None if job.kind == "shell" else console, sent_archive
        )
        arguments = [*machine.arguments(files, options), *device_arguments]
        qemu = qemu_build.ensure()
        results.clear_folder(folder)
        command = [str(qemu.program), *arguments]
        ending = watch.run(command, qemu.environment(), files.console, echo, options.timeout_s)
        sent = results.unpack(sent_archive, folder / "guest")

    if sent is None or ending.status or _could_not_save(ending):
        raise _failure(ending, console, options.timeout_s)
    for complaint in ending.complaints:
        note(complaint)
    if sent.bad_input is not None:
        raise BadInput(f"fio refuses the job:\n{sent.bad_input.strip()}")
    if sent.fio_output is not None:
        _save_fio_output(sent.fio_output, folder / "fio.json")
    return sent.status


def run(
    job: Job,
    drive: Drive,
    options: GuestOptions,
    folder: Path,
    echo: TextIO | None = None,
    record: Path | None = None,
) -> Outcome:
    """Raises BadInput or RunFailed unless the job got to its end, whatever its status."""
    drive.describe()
    output.prepare_folder(folder)
    draft = folder / ".result.json.draft"
    try:
        status = boot(job, machine.drive_arguments(drive, draft, record), options, folder, echo)
        draft.replace(folder / "result.json")
    finally:
        draft.unlink(missing_ok=True)
    return Outcome(status, (folder / "result.json").read_text())
