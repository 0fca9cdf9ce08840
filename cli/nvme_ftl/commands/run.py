# SPDX-License-Identifier: MIT
"""`run`: a fio job or a script in a headless guest."""

import argparse
import signal
import sys
from pathlib import Path
from typing import NamedTuple, TextIO

from ..drive import drive
from ..guest import inputs, job, options, results, work
from ..guest.fio import length, plan, reading
from ..load import load
from ..results.checks import Checks
from ..support import files, values
from ..support.errors import BadInput, Failure, RunFailed
from ..support.progress import note, warn
from . import show_guest
from .flags import of_checks, of_drive, of_files, of_guest, of_output, typed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    own = parser.add_argument_group("work (give --fio or --script)")
    group = own.add_mutually_exclusive_group(required=True)
    ready_made = ", ".join(load.ready_made_jobs())
    group.add_argument("--fio", metavar="JOB", help=f"a fio job file, or one of: {ready_made}")
    group.add_argument(
        "--script", type=Path, metavar="FILE", help="a shell script; its exit status is ours"
    )
    own.add_argument(
        "--filesystem",
        choices=plan.FILE_SYSTEMS,
        help="what a fio job that names a file or a folder gets (default: ext4)",
    )
    own.add_argument(
        "--record",
        nargs="?",
        const="",
        metavar="FILE",
        help=f"save every request for `replay` (default: {results.RECORDING} in the run's folder)",
    )
    own.add_argument(
        "--power-cut",
        type=typed(values.power_cut),
        metavar="TIME|write:N|flush:N",
        help="cut the power this far into the job, or as that command reaches the drive",
    )
    own.add_argument(
        "--no-place",
        action="store_true",
        help="let reads of what the work never wrote find an empty drive, and allow checks on them",
    )
    of_drive.add_arguments(parser, several=True)
    of_guest.add_arguments(parser)
    of_output.add_arguments(parser, of_one_run=True)
    of_checks.add_arguments(parser)


def _plan_fio(
    args: argparse.Namespace, guest: options.GuestOptions, drives: list[drive.Drive]
) -> plan.Plan:
    source = reading.read(args.fio, guest, may_add_cpus=args.cpus is None)
    described = [each["drive"] for each in job.describe(drives)]
    planned = plan.make(source, described, args.filesystem)
    for remark in planned.notes:
        note(remark)
    for caution in planned.cautions:  # now too, since the run may be long
        warn(caution)
    if len(drives) == 1 and (advice := length.advice(args.fio, source, drives[0])):
        note(advice)
    return planned


class Ran(NamedTuple):
    """A run that left a result, whether or not it went well."""

    outcome: job.Outcome
    drive_count: int
    gates: Checks  # still to be applied
    fault: Failure | None

    def apply_checks(self) -> int:
        """Returns the exit status."""
        first, *others = map(self.outcome.result, range(self.drive_count))
        return self.gates.apply(first, str(self.fault) if self.fault else None, others)


def _perform(
    args: argparse.Namespace,
    guest: options.GuestOptions,
    drives: list[drive.Drive],
    claim: files.Claim,
    echo: TextIO | None,
) -> tuple[job.Outcome, work.Findings]:
    planned = None if args.fio is None else _plan_fio(args, guest, drives)
    placing: list[dict[str, object]] = []
    if planned:
        of_files.check(args, claim, (("an input of --fio", path) for path in planned.inputs))
        guest = planned.source.guest
        placing = [] if args.no_place else planned.placing(drives)
    recording = None if args.record is None else args.record or claim.folder / results.RECORDING
    outcome = job.run(
        planned.job if planned else inputs.script(args.script),
        drives,
        guest._replace(request_log=args.log_requests),
        claim.folder,
        echo,
        {"record": recording, "power-cut": args.power_cut},
        args.timeline,
        placing,
        claim.begin,
    )
    findings = work.of_fio(outcome, planned) if planned else work.of_script(outcome, guest)
    if planned and isinstance(findings.failure, BadInput):
        results.discard_figures(claim.folder, len(drives), guest.real_clock)
        raise findings.failure
    return outcome, findings


def execute(args: argparse.Namespace, echo: TextIO | None) -> Ran:
    """`echo` gets the guest's console."""
    if args.filesystem and args.fio is None:
        raise BadInput("--filesystem needs --fio: a script makes its own file system")
    guest = of_guest.from_args(args)
    drives = of_drive.all_from_args(args)
    folder = args.out or results.unnamed_folder()
    if args.record and Path(args.record).resolve() == (folder / results.RECORDING).resolve():
        args.record = ""
    more = {results.FIO_REPORT: args.fio is not None, results.RECORDING: args.record == ""}
    claim = results.claim(folder, len(drives), guest.real_clock, [n for n in more if more[n]])
    with of_files.owning(args, claim):
        gates = of_checks.from_args(args, drives[0].blank_result, has_metrics=args.fio is None)
        try:
            outcome, (notes, fault) = _perform(args, guest, drives, claim, echo)
        except Failure as failure:
            gates.run_failed(str(failure))
            raise
    if not fault and args.power_cut and outcome.cut_ns is None:
        fault = RunFailed(f"the job ended before the power cut at {args.power_cut}")
    for remark in notes:
        note(remark)
    return Ran(outcome, len(drives), gates, fault)


def run(args: argparse.Namespace) -> int:
    outcome, drive_count, _, fault = ran = execute(args, sys.stderr if args.json else sys.stdout)
    if not args.out:
        note(f"the run's files are in {outcome.folder}")
    show_guest.show(outcome, drive_count, args.json)
    if fault:
        note(f"error: {fault}")
    status = ran.apply_checks()
    if outcome.stop and outcome.stop.is_interrupt:
        return 128 + signal.SIGINT
    return (args.fio is None and outcome.status) or (fault.exit_status if fault else status)
