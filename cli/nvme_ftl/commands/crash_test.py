# SPDX-License-Identifier: MIT
"""`crash-test`: a workload under repeated power cuts, with a check after each."""

import argparse
import json
import shlex
import signal
import sys
from pathlib import Path

from ..building import core
from ..drive.drive import Drive
from ..guest import inputs, job, results
from ..results.checks import Checks, junit
from ..searches.crash import state, trial
from ..searches.crash.findings import Attempt, Findings
from ..searches.crash.guests import Check, Work
from ..searches.crash.images import image_name
from ..searches.sweep import host
from ..support import files, output, values
from ..support.errors import BadInput, Failure
from ..support.progress import note
from .flags import of_drive, of_files, of_guest, of_output, typed

_VERDICTS = "crash-test.json"
_FAILURES = "cut-*ns*"
_MAX_CUTS = 1_000_000
_NOT_REPEATED = (
    "--cuts",
    "--at",
    "--lose",
    "--states",
    "--out",
    "--jobs",
    "--junit",
    "--scheduler",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("scripts").add_argument
    add("--script", type=Path, required=True, metavar="WORK", help="the script to interrupt")
    add(
        "--check",
        type=Path,
        required=True,
        metavar="CHECK",
        help="runs after each cut and a new boot; it gets the work's lines as input and $PRINTED",
    )
    states = parser.add_argument_group("states")
    add, when = states.add_argument, states.add_mutually_exclusive_group()
    when.add_argument(
        "--cuts",
        type=typed(values.whole_number(1, _MAX_CUTS)),
        default=20,
        metavar="N",
        help="how many states, which --seed picks (default: %(default)s)",
    )
    when.add_argument("--at", type=typed(values.time_ns), metavar="TIME", help="repeat one cut")
    add(
        "--lose",
        type=typed(state.check_spelling),
        metavar="WRITES",
        help="with --at: lose just these, as a failure lists them",
    )
    add(
        "--states",
        choices=trial.KINDS,
        help="what this drive would keep, all that NVMe allows, or some of each (default: both)",
    )
    add(
        "--cut-recovery",
        action="store_true",
        help="also cut the power during each check, and check again",
    )
    add = parser.add_argument_group("running the checks").add_argument
    add("--keep-going", action="store_true", help="do not stop at the first failure")
    add(
        "--jobs", type=typed(values.count), metavar="N", help="checks at once (default: one a core)"
    )
    add("--scheduler", metavar="ADDRESS", help="run the checks on this Dask cluster")
    add("--junit", type=Path, metavar="FILE", help="write the states as JUnit XML")
    of_drive.add_arguments(parser, several=True)
    of_guest.add_arguments(parser, clock=False)
    of_output.add_arguments(parser)


def _launcher() -> str:
    if core.installed_programs() or core.IS_FROM_PIP:
        return "nvme-ftl"
    return "./nvme-ftl" if Path.cwd() == core.CHECKOUT else str(core.CHECKOUT / "nvme-ftl")


def _shell_command(work: Work, folder: Path) -> str:
    """Opens a failure's images in a guest like the check's. Recovery alone would change them."""
    words = [_launcher(), "shell"]
    for index, drive in enumerate(work.drives):
        kept = Drive(image=str(folder / image_name(index)), throw_away=True, plugins=drive.plugins)
        words += [*["--next-drive"] * (index > 0), *kept.flags()]
    return shlex.join([*words, *work.options._replace(timeout_s=None).flags()])


def _repeating_command(failure: Attempt) -> str:
    kept = []
    words = iter(sys.argv[1:])
    for word in words:
        if word in _NOT_REPEATED:
            next(words)
        elif word.partition("=")[0] not in (*_NOT_REPEATED, "--keep-going", "--json"):
            kept.append(word)
    return shlex.join([_launcher(), *kept, *failure.flags])


def _plan(args: argparse.Namespace, folder: Path) -> trial.Plan:
    if args.lose is not None and args.at is None:
        raise BadInput("--lose needs --at, the instant of the cut")
    if args.at is not None and args.states not in (
        None,
        "drive" if args.lose is None else "allowed",
    ):
        raise BadInput(
            "--at repeats the drive's own cut, or with --lose an allowed state. Drop --states"
        )
    work, check = inputs.script(args.script), inputs.script(args.check, "--check")
    drives = [drive.leaving_image_alone() for drive in of_drive.all_from_args(args)]
    if any(each["drive"]["media.data"] == "none" for each in job.describe(drives)):
        raise BadInput("a crash test needs the drive's contents: set media.data=keep")
    guest = of_guest.from_args(args)
    return trial.Plan(
        Work(work, drives, guest),
        Check(
            check,
            guest,
            [each.with_plugins_built().plugins for each in drives],
            drives[0].seed,
            args.cut_recovery,
        ),
        folder,
        args.cuts,
        args.states or "both",
        args.keep_going,
        args.jobs or max(min(host.cores(), host.memory_bytes() // host.GUEST_BYTES), 1),
        args.scheduler,
    )


def _search(args: argparse.Namespace, plan: trial.Plan, claim: files.Claim) -> Findings:
    gates = Checks(dict, junit=args.junit)
    claim.begin(keeping=[_FAILURES])  # an earlier test's evidence may still be wanted
    try:
        return trial.search(plan) if args.at is None else trial.repeat(plan, args.at, args.lose)
    except Failure as failure:
        gates.run_failed(str(failure))
        raise


def execute(args: argparse.Namespace) -> Findings:
    """Also saves them."""
    folder = args.out or results.unnamed_folder()
    claim = files.Claim(folder, [_VERDICTS, "work", "uncut", _FAILURES])
    with of_files.owning(args, claim):
        plan = _plan(args, folder)
        findings = _search(args, plan, claim)
        for failed in findings.failures:
            if failed.folder:
                failed.shell_command = _shell_command(plan.work, failed.folder)
        text = json.dumps(findings.as_json(), indent=2) + "\n"
        output.write_atomically(plan.folder / _VERDICTS, text)
    if args.junit:
        output.write_atomically(args.junit, junit.render(findings.as_verdicts()))
    return findings


def run(args: argparse.Namespace) -> int:
    findings = execute(args)
    words = sys.stderr if args.json else sys.stdout
    for failure in findings.failures:
        print(f"{failure.story()}\nTo repeat it:\n  {_repeating_command(failure)}\n", file=words)
    print(findings.summary(), file=words)
    if args.json:
        print(json.dumps(findings.as_json(), indent=2))
    if findings.is_interrupted:
        note("interrupted")
        return 128 + signal.SIGINT
    return 1 if findings.failures else 0
