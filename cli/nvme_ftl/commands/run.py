# SPDX-License-Identifier: MIT
"""`run`: a fio job or a script in a headless guest."""

import argparse
import os
import sys
from pathlib import Path

from .. import checks, drive, output, values
from ..errors import BadInput, Failure
from ..progress import note
from ..vm import inputs, job, options, results


def add_arguments(parser: argparse.ArgumentParser) -> None:
    work = parser.add_mutually_exclusive_group(required=True)
    ready_made = ", ".join(inputs.ready_made_fio_jobs())
    work.add_argument("--fio", metavar="JOB", help=f"a fio job file, or one of: {ready_made}")
    work.add_argument(
        "--script", type=Path, metavar="FILE", help="a shell script; its exit status is ours"
    )
    parser.add_argument(
        "--record",
        nargs="?",
        const="",
        metavar="FILE",
        help=f"save every request for `replay` (default: {results.RECORDING} in the run's folder)",
    )
    parser.add_argument(
        "--power-cut",
        type=values.power_cut,
        metavar="TIME|write:N|flush:N",
        help="cut the power this far into the job, or as that command reaches the drive",
    )
    drive.add_arguments(parser, several=True)
    options.add_arguments(parser)
    output.add_arguments(parser)
    output.add_timeline_argument(parser)
    checks.add_arguments(parser)


def _recording(chosen: str | None, folder: Path) -> Path | None:
    if chosen is None:
        return None
    path = Path(chosen) if chosen else folder / results.RECORDING
    if path.is_dir() or (path.exists() and not os.access(path, os.W_OK)):
        raise BadInput(f"--record: cannot write to {path}")
    output.prepare_folder(path.parent, "--record")
    return path


def _fault(work: inputs.Job, outcome: job.Outcome, drive_count: int, cut: str | None) -> str | None:
    if outcome.status:
        return (
            f"{'fio' if work.kind == 'fio' else 'the script'} exited with status {outcome.status}"
        )
    if outcome.cut_ns is not None:
        return None
    if cut:
        return f"the job ended before the power cut at {cut}"
    kinds = [
        kind for index in range(drive_count) for kind in outcome.result(index)["host"].values()
    ]
    if work.kind == "fio" and not any(kind["requests"] for kind in kinds):
        return "fio never used the drive. Leave `filename` out, or make it /dev/nvme0n1."
    return None


def run(args: argparse.Namespace) -> int:
    work = inputs.script(args.script) if args.fio is None else inputs.fio(args.fio)
    guest_options = options.from_args(args)
    drives = drive.all_from_args(args)
    gates = checks.Checks(args, drives[0].blank_result)
    folder = args.out or results.unnamed_folder()
    properties = {"record": _recording(args.record, folder), "power-cut": args.power_cut}
    echo = sys.stderr if args.json else sys.stdout
    try:
        outcome = job.run(work, drives, guest_options, folder, echo, properties, args.timeline)
    except Failure as failure:
        gates.run_failed(str(failure))
        raise

    result = job.show(outcome, len(drives), args.json)
    if not args.out:
        note(f"the run's files are in {folder}")
    if fault := _fault(work, outcome, len(drives), args.power_cut):
        note(f"error: {fault}")
    status = gates.apply(result, fault)
    return outcome.status if work.kind == "script" and outcome.status else status
