# SPDX-License-Identifier: MIT
"""One job in one guest, from the inputs to the files in the run's folder.

outcome = job.run(inputs.script(path), [Drive("textbook")], GuestOptions(), folder)
"""

import contextlib
import re
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TextIO

from ..building import guest_build
from ..drive.drive import Drive
from ..results import cautions
from ..support import output
from ..support.errors import BadInput
from ..support.progress import note, once
from . import (
    booting,
    guest_drives,
    guest_packages,
    machine,
    made_by,
    owners,
    reruns,
    results,
    set_up,
    watch,
)
from .inputs import Job
from .options import GuestOptions
from .outcome import Outcome
from .relay import Relay, Served
from .saved_state import NotSaved, SavedState

_LATE = "the host could not keep up"  # as hw-nvme-ftl/lateness.c says it
_STALLS = ("slow", "hang", "fatal", "unplug")  # the kinds of fault that Linux meets by a timeout
_IMAGE_KEYS = "the image carries keys"  # as ftl-core/image/keys.c says it

Start = set_up.SetUp | reruns.Reruns  # a saved guest, to start a job from


class Unprepared(BadInput):
    """The guest could not make or mount the job's file system."""


@contextlib.contextmanager
def _debugger(port: int | None, kernel: Path) -> Iterator[list[str]]:
    """Yields QEMU's arguments. A debugger can do anything, so the socket's folder is private."""
    if port is None:
        yield []
        return
    with tempfile.TemporaryDirectory(prefix="nvme-ftl-") as folder:
        place = {"host": "127.0.0.1", "port": port} if port else {"path": f"{folder}/gdb"}
        address = ":".join(map(str, place.values()))
        command = shlex.join(["gdb", str(kernel), "-ex", f"target remote {address}"])
        note(f"the guest waits for a debugger: {command}")
        socket = machine.option("socket", {"id": "gdb", **place, "server": "on", "wait": "off"})
        yield ["-chardev", socket, "-gdb", "chardev:gdb", "-S"]


def _ensure(saved: SavedState, console: Path) -> None:
    try:
        saved.ensure(console)
    except NotSaved as failure:
        raise booting.failure(failure.ending, console) from None


def _start(
    ready: booting.Boot,
    more_arguments: Sequence[str],
    job: Job,
    options: GuestOptions,
    console: Path,
    echo: TextIO | None,
) -> watch.Ending:
    """QEMU finds that a saved guest is unusable before it runs, so it can just start again."""
    for _ in range(3):
        if ready.saved:
            _ensure(ready.saved, console)
        if ready.saved and options.setup:
            console.write_bytes(b"")  # what the set-up printed is not the work's
        if echo and not ready.console:  # what the boot printed belongs on the terminal
            echo.write(console.read_text(errors="replace"))
            echo.flush()
        ready.sent.write_bytes(b"")
        relay = Relay(ready.console, echo, job.share_done)
        ending = ready.run(more_arguments, relay, options.timeout_s)
        if not (ready.saved and ready.saved.discard_if_unusable(ending)):
            break
    return ending


def boot(
    job: Job,
    device_arguments: Sequence[str],
    options: GuestOptions,
    folder: Path,
    echo: TextIO | None = None,
    drive_count: int = 1,
    may_resume: bool = False,
    begin: Callable[[], None] | None = None,
    start: Start | None = None,
) -> Outcome:
    """Runs the job beside any devices, `drive_count` of them ours. `echo` gets the console.

    With `may_resume`, which needs all to be ours, it starts from a saved boot if it can. `begin` is
    called once the inputs have proved sound. Without it, the folder must be the caller's own.
    """
    options = options.for_kind(job.kind)
    output.prepare_folder(folder)
    console = folder / "console.log"
    guest = guest_build.ensure()
    with results.scratch_folder() as scratch:
        if start:
            ready = start.prepare(job, options, device_arguments, console, scratch)
        else:
            system = guest_packages.system_with(options.packages, guest)
            log = None if job.kind == "shell" else console
            ready = booting.prepare(
                job, options, guest, system, device_arguments, drive_count, log, scratch, may_resume
            )
        if begin:
            begin()
        shutil.rmtree(folder / "guest", ignore_errors=True)
        for index in range(drive_count):
            output.prepare_folder(results.drive_folder(folder, index))
        console.write_bytes(b"")
        with _debugger(options.debugger_port, options.kernel or guest.kernel) as debugging:
            ending = _start(ready, debugging, job, options, console, echo)
        sent = results.unpack(ready.sent, folder / "guest")

    own = re.escape(str(guest.modules.folder))
    if absent := re.search(rf"{own}/\S*/(\S+) changed or went", "\n".join(ending.complaints)):
        raise guest.lacks_modules(f"the guest tried to load {absent[1]}")
    has_result = sent or ending.cut_ns is not None or (ending.stop and ending.served)
    if not has_result or ending.status or ending.lost_a_file:
        raise booting.failure(ending, console)
    late = [each.partition("warning: ")[2] for each in ending.complaints if _LATE in each]
    untold = [_LATE, "terminating on signal", *([] if options.tells_image_keys else [_IMAGE_KEYS])]
    for complaint in ending.complaints:
        if not any(words in complaint for words in untold):
            once(note, complaint.removeprefix("nvme-ftl: "))
    if sent and sent.bad_input is not None:
        raise Unprepared(sent.bad_input.strip())
    stop = ending.stop if not sent or sent.was_stopped else None  # it may have ended just in time
    status = sent.status if sent and not stop else 0
    requests = (ending.served or Served()).requests
    return Outcome(status, ending.cut_ns, folder, stop, requests, sent, late, drive_count)


@contextlib.contextmanager
def users_set_up(
    job: Job, drives: Sequence[Drive], options: GuestOptions
) -> Iterator[set_up.SetUp]:
    """Yields the set-up of --setup, which has not been run yet."""
    seeded = options.for_kind(job.kind)._replace(seed=drives[0].seed)
    with results.scratch_folder() as scratch:
        yield set_up.of_user(job, drives, seeded, scratch)


@contextlib.contextmanager
def warm(
    job: Job, drives: Sequence[Drive], options: GuestOptions
) -> Iterator[tuple[Sequence[Drive], reruns.Reruns | None]]:
    """Yields the drives and the `start` for many runs of the job, from the thread that entered.

    A guest that cannot be saved has no such start, and boots for each run.
    """
    with contextlib.ExitStack() as stack:
        scratch, guest = stack.enter_context(results.scratch_folder()), None
        if options.setup:
            saved = stack.enter_context(users_set_up(job, drives, options))
            drives, guest = saved.drives_after(), reruns.Reruns(saved, scratch)
        else:
            with contextlib.suppress(set_up.NotSaveable):
                warming = reruns.warming(job), (), len(drives), options.for_kind(job.kind)
                guest = reruns.Reruns(set_up.SetUp(*warming, scratch), scratch)
        if guest:
            stack.callback(guest.close)
        yield drives, guest


def run(
    job: Job,
    drives: Sequence[Drive],
    options: GuestOptions,
    folder: Path,
    echo: TextIO | None = None,
    first_drive: Mapping[str, object] | None = None,
    timeline_ns: Sequence[int] | None = None,
    each_drive: Sequence[Mapping[str, object]] = (),
    begin: Callable[[], None] | None = None,
    start: Start | None = None,
) -> Outcome:
    """Raises BadInput or RunFailed unless the job got to its end, to a power cut or to a stop.

    `first_drive` holds more properties for that device, such as `record`, and `each_drive` for all.
    """
    is_cut = bool(first_drive and first_drive.get("power-cut"))
    if not start:  # whose maker has checked them
        guest_drives.check(drives, is_cut)
    if options.hot_plug or any(
        spec.startswith(_STALLS) for drive in drives for spec in drive.faults
    ):
        options = options.with_usual_timeouts()
    if options.setup and not start:
        with users_set_up(job, drives, options) as saved:
            rest = (folder, echo, first_drive, timeline_ns, each_drive, begin, saved)
            return run(job, saved.drives_after(), options._replace(tells_image_keys=False), *rest)
    arguments: list[str] = []
    window = dict(zip(("timeline-from-ns", "timeline-to-ns"), timeline_ns or (), strict=False))
    drafts: dict[Path, Path] = {}  # a failed run must leave no result
    for index, drive in enumerate(drives):
        place = results.drive_folder(folder, index)
        names = results.drive_files(options.real_clock)
        files = {key: place / f".{name}.draft" for key, name in names.items()}
        drafts |= {draft: place / names[key] for key, draft in files.items()}
        more = {"log": options.request_log, **(first_drive or {})} if index == 0 else {}
        more |= {"serial": f"FTL{index + 1:04}", **(each_drive[index] if each_drive else {})}
        if options.hot_plug:
            arguments += machine.slot_arguments(index)
            more |= {"bus": machine.slot_name(index)}
        arguments += machine.drive_arguments(drive, {**files, **window, **more})
    try:
        lists_owners = options.lists_owners and not is_cut  # which must not fall in the listing
        seeded = options._replace(seed=drives[0].seed, lists_owners=lists_owners)
        outcome = boot(job, arguments, seeded, folder, echo, len(drives), True, begin, start)
        for draft, path in drafts.items():
            draft.replace(path)
        facts = {"made_by": made_by.of_guest(options)} | ({"partial": True} if outcome.stop else {})
        for index in range(len(drives)):
            own = outcome.cautions if index == 0 else ()
            outcome.add_to_result(cautions.added(outcome.result(index) | facts, own), index)
            if outcome.sent:
                owners.save(outcome.sent.owners, index, results.drive_folder(folder, index))
    finally:
        for draft in drafts:
            draft.unlink(missing_ok=True)
    return outcome
