# SPDX-License-Identifier: MIT
"""Boots one guest, and says what went wrong if it did not get to its end."""

import os
import signal
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from ..building import kernel, qemu_build
from ..building.guest_folder import Guest
from ..building.layer import Layer
from ..building.qemu_build import Qemu
from ..support.errors import RunFailed
from . import guest_files, machine, saved_boot, watch
from .inputs import Job
from .options import GuestOptions
from .relay import Relay
from .saved_state import SavedState
from .watch import Ending

_CONSOLE_LINES_SHOWN = 40


Runner = Callable[[Sequence[str], Relay, float | None], Ending]  # with more arguments; a timeout


class Boot(NamedTuple):
    run: Runner
    console: Path | None  # None is the terminal
    sent: Path  # what the guest sends back
    saved: SavedState | None  # which it resumes, and which must be made first


def in_new_qemu(qemu: Qemu, command: Callable[[], list[str]], job: Job, sent: Path) -> Runner:
    kept_fds = [fd for fd in job.streams or () if fd is not None]

    def run(more: Sequence[str], relay: Relay, timeout_s: float | None) -> Ending:
        return watch.run([*command(), *more], qemu.environment(), relay, timeout_s, sent, kept_fds)

    return run


def prepare(
    job: Job,
    options: GuestOptions,
    guest: Guest,
    system: Layer,
    devices: Sequence[str],
    drive_count: int,
    console: Path | None,
    scratch: Path,
    may_resume: bool = False,
) -> Boot:
    """`devices` are more arguments for QEMU, which give the guest `drive_count` of our drives.

    Only a machine whose `devices` are all such drives may resume a saved boot.
    """
    chosen = kernel.choose(options.kernel, options.modules_dir, guest)
    written = guest_files.write(scratch, job, options, guest, system, chosen, drive_count)
    files = machine.Files(written.layers, console, scratch / "sent.tar")
    qemu = qemu_build.ensure()
    saved = None
    if may_resume and saved_boot.suits(options, written):
        saved = saved_boot.SavedBoot(qemu, chosen, written, options)
        command = saved.command(files)
    else:
        initramfs = written.write_initramfs()
        size_mib = machine.memory_mib(options, initramfs.stat().st_size)
        command_line = machine.kernel_command_line(options, len(written.layers))
        command = [str(qemu.program), *machine.arguments(files, options, size_mib)]
        command += machine.boot_arguments(chosen.image, initramfs, command_line)
    command += [*machine.host_files(job, console or Path(os.devnull)), *devices]
    return Boot(in_new_qemu(qemu, command.copy, job, files.output), console, files.output, saved)


def console_ending(console: Path) -> str:
    lines = console.read_text(errors="replace").splitlines()[-_CONSOLE_LINES_SHOWN:]
    return "\n  ".join([f"The end of {console}:", *lines]) if lines else ""


def memory_ran_out(console: Path) -> str | None:
    """Returns a caution if the kernel had to kill a process."""
    with console.open(errors="replace") as lines:
        if any("ut of memory" in line and "Kill" in line for line in lines):
            return "the guest's memory ran out, and its kernel killed a process. Raise --memory."
    return None


def failure(ending: Ending, console: Path) -> RunFailed:
    lines = console.read_text(errors="replace").splitlines()
    panics = [line.partition("not syncing: ")[2] for line in lines if "Kernel panic" in line]
    is_drives_fault = any("nvme-ftl" in complaint for complaint in ending.complaints)
    if ending.is_kvm_dead and (ending.stop or not is_drives_fault):
        reason = (
            "the guest never started under KVM, which may not work on this machine. Drop --kvm."
        )
    elif ending.stop:
        reason = ending.stop.reason
    elif ending.status < 0:
        reason = f"QEMU died ({signal.strsignal(-ending.status)})"
    elif ending.status:
        reason = "QEMU failed"
    elif ending.lost_a_file:
        reason = "QEMU could not save the drive's files, or read the guest's"
    elif panics:
        advice = ". Raise --memory." if "memory" in panics[0] else ""
        reason = f"the guest's kernel panicked: {panics[0]}{advice}"
    else:
        reason = "the guest stopped before its job had ended"
    return RunFailed("\n".join([reason, *ending.complaints, console_ending(console)]).strip())
