# SPDX-License-Identifier: MIT
"""The operation `run`: a fio job or a script in a headless guest, with its files and checks."""

from pathlib import Path
from typing import Annotated, NamedTuple, TextIO

from ..drive import times
from ..drive.drive import Drive
from ..load.load import Fio, NoPlace
from ..results.checks import Checks, Gates, Judgement
from ..results.outputs import Outputs
from ..support import files
from ..support.errors import BadInput, Failure, RunFailed
from ..support.option import Option, itself
from ..support.progress import note, warn
from . import inputs, job, results, work
from .fio import length, plan, reading
from .options import GuestOptions


class Work(NamedTuple):
    """A guest's work: give --fio or --script."""

    fio: Fio = None
    script: Annotated[
        Path | None,
        Option("FILE", "a shell script; its exit status is ours", Path, is_once=True, reads=itself),
    ] = None
    filesystem: Annotated[
        str | None,
        Option(
            "KIND",
            "what a fio job that names a file or a folder gets (default: ext4)",
            choices=plan.FILE_SYSTEMS,
        ),
    ] = None
    no_place: NoPlace = False
    record: Annotated[
        str | None,
        Option(
            "FILE",
            f"save every request for `replay` (default: {results.RECORDING} in the run's folder)",
            bare="",
            mark=b"nvme-ftl-record ",
        ),
    ] = None
    power_cut: Annotated[
        str | None,
        Option(
            "TIME|write:N|flush:N",
            "cut the power this far into the job, or as that command reaches the drive",
            times.power_cut,
            unit="ns",
        ),
    ] = None

    def validate(self) -> None:
        if self.fio is not None and self.script:
            raise BadInput("give --fio or --script, not both")


class Ran(NamedTuple):
    """A run that left a result, whether or not it went well."""

    outcome: job.Outcome
    judgement: Judgement
    fault: Failure | None


def _plan_fio(chosen: Work, guest: GuestOptions, drives: list[Drive]) -> plan.Plan:
    source = reading.read(str(chosen.fio), guest)
    planned = plan.make(source, [each["drive"] for each in job.describe(drives)], chosen.filesystem)
    for remark in planned.notes:
        note(remark)
    for caution in planned.cautions:  # now too, since the run may be long
        warn(caution)
    return planned


def _perform(
    chosen: Work,
    drives: list[Drive],
    guest: GuestOptions,
    outputs: Outputs,
    claim: files.Claim,
    echo: TextIO | None,
) -> tuple[job.Outcome, Failure | None]:
    planned = None if chosen.script else _plan_fio(chosen, guest, drives)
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
        planned.job if planned else inputs.script(Path(chosen.script or "")),
        drives,
        guest._replace(request_log=outputs.log_requests),
        claim.folder,
        echo,
        {"record": recording, "power-cut": chosen.power_cut},
        outputs.timeline,
        planned.placing(drives) if planned and not chosen.no_place else (),
        claim.begin,
    )
    fault = work.of_fio(outcome, planned) if planned else work.of_script(outcome, guest)
    if planned and isinstance(fault, BadInput):
        results.discard_figures(claim.folder, len(drives), guest.real_clock)
        raise fault
    if not fault and chosen.power_cut and outcome.cut_ns is None:
        fault = RunFailed(f"the job ended before the power cut at {chosen.power_cut}")
    return outcome, fault


def run(
    chosen: Work,
    drives: list[Drive],
    guest: GuestOptions,
    outputs: Outputs,
    gates: Gates,
    echo: TextIO | None = None,
) -> Ran:
    """`echo` gets the guest's console. Raises BadInput or RunFailed if there is no result."""
    if chosen.fio is None and not chosen.script:
        raise BadInput("give --fio or --script")
    if chosen.filesystem and chosen.script:
        raise BadInput("--filesystem needs --fio: a script makes its own file system")
    folder = outputs.out or results.unnamed_folder()
    if chosen.record and Path(chosen.record).resolve() == (folder / results.RECORDING).resolve():
        chosen = chosen._replace(record="")
    more = {results.FIO_REPORT: not chosen.script, results.RECORDING: chosen.record == ""}
    claim = results.claim(folder, len(drives), guest.real_clock, [n for n in more if more[n]])
    with files.owning(claim, chosen, *drives, guest, outputs, gates):
        checks = Checks(gates, drives[0].blank_result, bool(chosen.script), chosen.no_place)
        with checks.reporting_failure():
            outcome, fault = _perform(chosen, drives, guest, outputs, claim, echo)
    return Ran(outcome, checks.apply([*map(outcome.result, range(len(drives)))], fault), fault)
