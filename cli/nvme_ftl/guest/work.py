# SPDX-License-Identifier: MIT
"""What the end of a user's script or fio job means: its files, its faults and its cautions."""

from ..results import latencies, metrics
from ..support import output
from ..support.errors import BadInput, Failure, RunFailed
from ..support.progress import note, warn
from . import booting, cpu_load, host_view, results
from .fio import verdict
from .fio.plan import Plan
from .options import SCRIPT_SPEED, GuestOptions
from .outcome import Outcome

_UNTOUCHED = (
    "THE SCRIPT NEVER TOUCHED THE DRIVE with a read or a write. Any that it timed went to the "
    "guest's memory. To measure the drive, use /dev/nvme0n1, or mount a file system on it."
)
_UNTOUCHED_BY_A_COMMAND = (
    "THE COMMAND NEVER TOUCHED THE DRIVE with a read or a write. Only its files under $DRIVE and "
    "$TMPDIR are on the drive."
)


def _has_moved_data(outcome: Outcome) -> bool:
    hosts = (outcome.result(index)["host"] for index in range(outcome.drive_count))
    return any(host[kind]["requests"] for host in hosts for kind in ("read", "write"))


def _own_figures(outcome: Outcome) -> dict[str, int | float]:
    """Reads the job's metrics and latencies, and keeps the latter beside each drive's details."""
    figures: dict[str, int | float] = {}
    if outcome.sent and (path := outcome.folder / "guest" / latencies.OWN_FILE_NAME).exists():
        operations = latencies.read(path, outcome.sent.clocks)
        figures |= latencies.figures(operations)
        for folder in outcome.drive_folders:
            latencies.save(operations, folder)
    if (path := outcome.folder / "guest" / metrics.FILE_NAME).exists():
        figures |= metrics.read(path)
    return figures


def _stopped(outcome: Outcome) -> Failure | None:
    if not outcome.stop:
        return None
    lost = "" if outcome.sent else "; the guest did not answer, so $OUT is lost"
    ending = "" if outcome.stop.is_interrupt else booting.console_ending(outcome.console)
    return RunFailed(f"{outcome.stop.reason}. The result so far is kept{lost}.\n{ending}".strip())


def _with_missed_fault(outcome: Outcome, failure: Failure | None) -> Failure | None:
    """A script may have failed just because its fault never came, so both are told."""
    missed = None if outcome.stop else outcome.missed_fault()
    if missed and failure:
        warn(str(missed))
    return failure or missed


def of_script(
    outcome: Outcome, guest: GuestOptions, is_interactive: bool = False, is_command: bool = False
) -> Failure | None:
    """Returns the script's failure, if any, and adds its metrics and cautions to the result."""
    doubts = [booting.memory_ran_out(outcome.console)]
    if is_command and not _has_moved_data(outcome):  # a mounted drive gets a flush in any case
        doubts.append(_UNTOUCHED_BY_A_COMMAND)
    elif not (outcome.requests or is_interactive):
        doubts.append(_UNTOUCHED)
    # At a real CPU's speed, work that the CPU bounds is timed as it would be on a real machine.
    if (guest.speed or SCRIPT_SPEED) < SCRIPT_SPEED and (load := cpu_load.read(outcome.folder)):
        doubts.append(load.warning())
    outcome.add_cautions(filter(None, doubts))
    failure = _stopped(outcome)
    if outcome.status:
        noun = "command" if is_command else "script"
        failure = RunFailed(f"the {noun} exited with status {outcome.status}")
    if outcome.sent and outcome.sent.dropped:
        note(host_view.dropped_note(outcome.sent.dropped))
    try:
        if figures := _own_figures(outcome):
            outcome.add_to_result({"metrics": figures})
    except BadInput as error:
        if failure:
            warn(str(error))
        failure = failure or error
    return _with_missed_fault(outcome, failure)


def of_fio(outcome: Outcome, plan: Plan) -> Failure | None:
    """Saves fio's report and the cautions, and returns any failure. A refused job is bad input."""
    load = cpu_load.read(outcome.folder)
    outcome.add_cautions([*plan.cautions, *filter(None, [load and load.warning()])])
    report, remarks = verdict.read(outcome.sent) if outcome.sent else (None, [])
    if report:
        output.write_atomically(outcome.folder / results.FIO_REPORT, report)
    killed = booting.memory_ran_out(outcome.console)
    failure = _stopped(outcome)
    with outcome.console.open("a") as console:  # which was not shown them, so that they come once
        console.write(outcome.sent.fio_errors if outcome.sent else "")
    if outcome.status or killed:
        heading = (
            f"fio exited with status {outcome.status}"
            if report or killed
            else "fio refuses the job"
        )
        advice = [killed] if killed else verdict.remedies(remarks, plan)
        said = "\n  ".join([f"{heading}:", *remarks, *advice]).removesuffix(":")
        return RunFailed(said) if report or killed else BadInput(said)
    if not (failure or outcome.requests or outcome.cut_ns is not None):
        failure = RunFailed("fio never used the drive. Leave `filename` out, or add direct=1.")
    for remark in remarks:
        note(f"fio: {remark}")
    return _with_missed_fault(outcome, failure)
