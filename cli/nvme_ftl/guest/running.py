# SPDX-License-Identifier: MIT
"""The operations `run` and `exec`: one job in a headless guest, with its files and checks."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple, TextIO

from ..drive import times
from ..drive.drive import Drive
from ..load.load import Fio, NoPlace
from ..results import fields
from ..results.checks import Checks, Gates, Judgement
from ..results.outputs import Outputs
from ..support import files, values
from ..support.errors import BadInput, Failure, RunFailed
from ..support.option import Option, Without, itself
from ..support.progress import note, warn
from . import guest_drives, host_view, inputs, job, results, work
from .fio import length, plan, reading
from .options import GuestOptions
from .outcome import Outcome

Command = Annotated[
    Sequence[str],
    Option(
        "-- COMMAND [ARG ...]",
        "a command of the host's, which sees the host's files; $DRIVE and $TMPDIR are on the drive",
        gather=tuple,
        is_command=True,
    ),
]
FileSystem = Annotated[
    str | None,
    Option(
        "KIND",
        "what a command gets, or a fio job that names a file or a folder (default: ext4)",
        choices=plan.FILE_SYSTEMS,
        is_common=True,
    ),
]


class Work(NamedTuple):
    """A guest's work."""

    fio: Fio = None
    script: Annotated[
        Path | None,
        Option(
            "FILE",
            "a shell script; its exit status is ours",
            Path,
            is_once=True,
            reads=itself,
            is_common=True,
        ),
    ] = None
    command: Command = ()
    filesystem: FileSystem = None
    no_place: NoPlace = False
    record: Annotated[
        str | None,
        Option(
            "FILE",
            f"save every request for `replay` (default: {results.RECORDING} in the run's folder)",
            bare="",
            mark=b"nvme-ftl-record ",
            is_common=True,
        ),
    ] = None
    power_cut: Annotated[
        str | None,
        Option(
            "TIME|write:N|flush:N",
            "cut the power this far into the job, or as that command reaches the drive",
            times.power_cut,
            unit="ns",
            is_common=True,
        ),
    ] = None
    view: host_view.HostView | None = None  # of a command, if it is not this process's

    def validate(self) -> None:
        if self.fio is not None and self.script:
            raise BadInput("give --fio or --script, not both")
        if self.command and (self.fio is not None or self.script):
            raise BadInput("give a command, --fio or --script, and only one of them")

    def as_job(self, guest: GuestOptions, streams: host_view.Streams | None = None) -> inputs.Job:
        """Returns the job of a script or a command."""
        if not self.command:
            return inputs.script(Path(self.script or ""))
        view = (self.view or host_view.here())._replace(file_system=self.filesystem)
        host_view.check(self.command, view, values.variables(guest.env).get("PATH"))
        return inputs.command(self.command, view, streams)


class Ran(NamedTuple):
    """A run that left a result, whether or not it went well."""

    outcome: Outcome
    judgement: Judgement
    failure: Failure | None


def _plan_fio(chosen: Work, guest: GuestOptions, drives: list[Drive]) -> plan.Plan:
    source = reading.read(str(chosen.fio), guest)
    planned = plan.make(
        source, [each["drive"] for each in guest_drives.describe(drives)], chosen.filesystem
    )
    for remark in planned.notes:
        note(remark)
    for caution in planned.cautions:  # now too, since the run may be long
        warn(caution)
    return planned


def blank_result(drives: Sequence[Drive]) -> dict[str, Any]:
    return fields.joined([drive.blank_result() for drive in drives])


def _perform(
    chosen: Work,
    drives: list[Drive],
    guest: GuestOptions,
    outputs: Outputs,
    claim: files.Claim,
    echo: TextIO | None,
    streams: host_view.Streams | None,
) -> tuple[Outcome, Failure | None]:
    planned = None if chosen.fio is None else _plan_fio(chosen, guest, drives)
    if planned:
        files.require_apart([("an input of --fio", path) for path in planned.inputs], [], claim)
        guest = planned.source.guest
        if (
            echo
            and len(drives) == 1
            and (advice := length.advice(str(chosen.fio), planned.source, drives[0]))
        ):
            note(advice)
    recording = None if chosen.record is None else chosen.record or claim.folder / results.RECORDING
    outcome = job.run(
        planned.job if planned else chosen.as_job(guest, streams),
        drives,
        guest._replace(request_log=outputs.log_requests),
        claim.folder,
        echo,
        {"record": recording, "power-cut": chosen.power_cut},
        outputs.timeline,
        planned.placing(drives) if planned and not chosen.no_place else (),
        claim.begin,
    )
    if planned:
        failure = work.of_fio(outcome, planned)
    else:
        failure = work.of_script(outcome, guest, is_command=bool(chosen.command))
    if planned and isinstance(failure, BadInput):
        results.discard_figures(claim.folder, len(drives), guest.real_clock)
        raise failure
    if not failure and chosen.power_cut and outcome.cut_ns is None:
        failure = RunFailed(f"the job ended before the power cut at {chosen.power_cut}")
    return outcome, failure


def run(
    chosen: Annotated[Work, Without(("command",))],
    drives: list[Drive],
    guest: GuestOptions,
    outputs: Outputs,
    gates: Gates,
    echo: TextIO | None = None,
    streams: host_view.Streams | None = None,
) -> Ran:
    """`echo` gets the guest's console. Raises BadInput or RunFailed if there is no result."""
    if chosen.fio is None and not (chosen.script or chosen.command):
        raise BadInput("give --fio or --script")
    if chosen.filesystem and chosen.script:
        raise BadInput("--filesystem needs --fio: a script makes its own file system")
    if chosen.record is not None and guest.setup:
        raise BadInput("--record cannot go with --setup, whose requests a replay would lack")
    is_fio = chosen.fio is not None
    folder = outputs.out or results.unnamed_folder()
    if chosen.record and Path(chosen.record).resolve() == (folder / results.RECORDING).resolve():
        chosen = chosen._replace(record="")
    more = {results.FIO_REPORT: is_fio, results.RECORDING: chosen.record == ""}
    claim = results.claim(folder, len(drives), guest.real_clock, [n for n in more if more[n]])
    with files.owning(claim, chosen, *drives, guest, outputs, gates):
        checks = Checks(gates, lambda: blank_result(drives), not is_fio, chosen.no_place)
        with checks.reporting_failure():
            outcome, failure = _perform(chosen, drives, guest, outputs, claim, echo, streams)
    return Ran(outcome, checks.apply([*map(outcome.result, range(len(drives)))], failure), failure)


def execute(
    chosen: Annotated[Work, Without(("fio", "script", "no_place"))],
    drives: list[Drive],
    guest: Annotated[GuestOptions, Without(("copy", "share", "package"))],
    outputs: Outputs,
    gates: Gates,
    streams: host_view.Streams | None = None,
) -> Ran:
    """Runs a command of the host's on the drive. With no `streams`, it prints to console.log."""
    if not chosen.command:
        raise BadInput("give a command after --, as in `exec -- make check`")
    return run(chosen, drives, guest, outputs, gates, None, streams)
