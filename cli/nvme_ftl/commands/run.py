# SPDX-License-Identifier: MIT
"""`run`: a fio job or a script in a headless guest."""

import argparse
import json
import os
import sys
from pathlib import Path
from typing import Any

from .. import checks, drive, output
from ..errors import BadInput, Failure
from ..progress import note
from ..vm import inputs, job, options, results

_RECORDING_NAME = "recording.txt"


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
        help=f"save every request for `replay` (default: {_RECORDING_NAME} in the run's folder)",
    )
    drive.add_arguments(parser)
    options.add_arguments(parser)
    output.add_arguments(parser)
    checks.add_arguments(parser)


def _recording(chosen: str | None, folder: Path) -> Path | None:
    if chosen is None:
        return None
    path = Path(chosen) if chosen else folder / _RECORDING_NAME
    if path.is_dir() or (path.exists() and not os.access(path, os.W_OK)):
        raise BadInput(f"--record: cannot write to {path}")
    output.prepare_folder(path.parent, "--record")
    return path


def _fault(work: inputs.Job, status: int, result: dict[str, Any]) -> str | None:
    if status:
        return f"{'fio' if work.kind == 'fio' else 'the script'} exited with status {status}"
    if work.kind == "fio" and not any(kind["requests"] for kind in result["host"].values()):
        return "fio never used the drive. Leave `filename` out, or make it /dev/nvme0n1."
    return None


def run(args: argparse.Namespace) -> int:
    work = inputs.script(args.script) if args.fio is None else inputs.fio(args.fio)
    guest_options = options.from_args(args)
    chosen_drive = drive.from_args(args)
    gates = checks.Checks(args, chosen_drive.blank_result)
    folder = args.out or results.unnamed_folder()
    record = _recording(args.record, folder)
    echo = sys.stderr if args.json else sys.stdout
    try:
        outcome = job.run(work, chosen_drive, guest_options, folder, echo, record)
    except Failure as failure:
        gates.run_failed(str(failure))
        raise

    output.show(outcome.result_text, args.json)
    if not args.out:
        note(f"the run's files are in {folder}")
    result = json.loads(outcome.result_text)
    if fault := _fault(work, outcome.status, result):
        note(f"error: {fault}")
    status = gates.apply(result, fault)
    return outcome.status if work.kind == "script" and outcome.status else status
