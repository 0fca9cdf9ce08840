# SPDX-License-Identifier: MIT
"""`compare`: one run for each combination of some settings, and one table."""

import argparse
import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..drive import replayer
from ..drive.drive import Drive
from ..guest import options
from ..guest.fio.plan import FILE_SYSTEMS
from ..results import cautions, fields
from ..searches.sweep import GuestJob, Job, Outcome, ReplayJob, Run, axes, pareto, run_all, seeds
from ..searches.sweep.comparison import Comparison
from ..searches.sweep.jobs import key_of
from ..support import cache, files, output, values
from ..support.errors import BadInput
from ..support.progress import note, warn
from .flags import of_drive, of_files, of_guest, of_load, of_output, typed

_MOST_SEEDS = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sweep").add_argument
    add(
        "--vary",
        action="append",
        default=[],
        metavar="KEY=A,B,...",
        help=f"a drive's SECTION.KEY, or one of {axes.OTHER_KEYS}; KEY=all takes every choice; "
        "may be repeated",
    )
    add(
        "--seeds",
        type=typed(values.whole_number(2, _MOST_SEEDS)),
        metavar="N",
        help="run each row with N seeds, and give means with 95%% intervals",
    )
    add(
        "--relative-to",
        metavar="KEY=VALUE,...",
        help="each row's baseline: itself, with these values (default: the first row)",
    )
    add(
        "--column",
        action="append",
        default=[],
        metavar="FIELD",
        help="show this field of the result instead of the usual ones; may be repeated",
    )
    add(
        "--pareto",
        type=typed(pareto.parse_goals),
        default=[],
        metavar="max:FIELD,min:FIELD",
        help="rank the rows by these goals; no row beats one of rank 0 in all of them",
    )
    add("--jobs", type=typed(values.count), metavar="N", help="runs at once (default: one a core)")
    add("--scheduler", metavar="ADDRESS", help="run on this Dask cluster, not on this machine")
    of_load.add_arguments(parser)
    group = parser.add_argument_group("a guest's work, instead of a replay")
    work = group.add_mutually_exclusive_group()
    work.add_argument("--fio", metavar="JOB", help="a fio job, as for `run`")
    work.add_argument("--script", type=Path, metavar="FILE", help="a script, as for `run`")
    group.add_argument("--filesystem", choices=FILE_SYSTEMS, help="as for `run`")
    group.add_argument("--no-guest", action="store_true", help="replay --fio, as `replay` does")
    of_guest.add_arguments(parser, clock=False)
    of_drive.add_arguments(parser)
    of_output.add_arguments(parser)


def _copy_if_pipe(path: str, stack: contextlib.ExitStack) -> str:
    if not _is_pipe(path):
        return path
    copy = stack.enter_context(tempfile.NamedTemporaryFile(dir=cache.folder()))  # noqa: SIM115
    with open(0 if path == "-" else path, "rb") as pipe:
        shutil.copyfileobj(pipe, copy)
    copy.flush()
    return copy.name


def _job(args: argparse.Namespace, stack: contextlib.ExitStack) -> Job:
    """`stack` keeps the copies of pipes."""
    chosen = of_load.from_args(args)
    guest = of_guest.from_args(args)
    if args.no_guest and args.fio is None:
        raise BadInput("--no-guest needs --fio")
    if args.filesystem and (args.fio is None or args.no_guest):
        raise BadInput("--filesystem needs --fio, in a guest")
    flag, path = ("--script", str(args.script)) if args.script else ("--fio", args.fio)
    if path is not None and _is_pipe(path):
        raise BadInput(f"{flag}: every run reads {path}, so it must be a file")
    if path is not None and not args.no_guest:
        if set(chosen.given()) - {"fio", "env", "no_place"}:
            raise BadInput(f"{flag} goes with no trace, no --workload and none of their flags")
        return GuestJob(args.fio, args.script, guest, args.filesystem, args.no_place)

    of_a_guest = guest._replace(variables=()) if args.no_guest else guest
    if given := sorted(set(of_a_guest.flags()) - set(options.GuestOptions().flags())):
        need = "a guest" if args.no_guest else "--fio or --script"
        raise BadInput(f"{given[0].partition('=')[0]} needs {need}")
    if any(map(_is_pipe, args.trace)):
        names = ["standard input" if each == "-" else each for each in args.trace]
        chosen.check()
        chosen = chosen._replace(
            trace=[_copy_if_pipe(each, stack) for each in args.trace], trace_name=names
        )
    return ReplayJob(chosen, bool(args.out))


def _is_pipe(path: str) -> bool:
    """Or anything else that only this process can read, such as /dev/stdin."""
    if path == "-":
        return not sys.stdin.isatty()
    own = path.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/"))
    return os.path.exists(path) and (own or not (os.path.isfile(path) or os.path.isdir(path)))


def _check_fields(names: Sequence[str], flag: str, run: Run) -> None:
    job = run.job
    arguments = job.load.replayer_arguments() if isinstance(job, ReplayJob) else []
    arguments += Drive(plugins=run.drive.plugins, allow_unused=True).replayer_arguments()
    has_metrics = isinstance(job, GuestJob) and job.script is not None
    known = fields.Known(json.loads(replayer.call("blank", arguments)), has_metrics)
    for name in names:
        fields.require(name, known, flag)
        if flag == "--pareto" and isinstance(known[name], str):
            raise BadInput(f"--pareto: {name} is not a number")


def _report(outcomes: Sequence[Outcome]) -> None:
    """Says each thing once, however many runs it is true of."""
    labels: dict[str, list[str]] = {}
    for outcome in outcomes:
        remarks = [f"failed: {outcome.failure}"] if outcome.failure else outcome.notes
        for remark in dict.fromkeys(remarks):
            labels.setdefault(remark, []).append(outcome.run.label)
    for remark, which in labels.items():
        more = f" and {len(which) - 1} more" if len(which) > 1 else ""
        note(remark if len(which) == len(outcomes) else f"{which[0]}{more}: {remark}")


def _rows(args: argparse.Namespace) -> list[axes.Combination]:
    if not (args.vary or args.seeds):
        raise BadInput("give --vary, --seeds or both, as in --vary gc.policy=greedy,fifo")
    rows = axes.combinations(args.vary)
    if both := set(map(key_of, args.set)) & set(map(key_of, rows[0])):
        raise BadInput(f"--set {min(both)} would have no effect, since --vary sets it in every row")
    if (count := len(rows) * (args.seeds or 1)) > axes.MOST_RUNS:
        raise BadInput(
            f"--vary and --seeds make {count:,} runs, and the limit is {axes.MOST_RUNS:,}"
        )
    if args.seeds and "seed" in rows[0]:
        raise BadInput("give --seeds or --vary seed, not both")
    return rows


def _run_rows(runs: list[Run], args: argparse.Namespace) -> list[Outcome]:
    if args.seeds:
        seeds.prepare()
        runs = [each for run in runs for each in seeds.repeat(run, args.seeds)]
    try:
        outcomes = run_all(
            runs, args.out and args.out / "runs", args.jobs, scheduler=args.scheduler
        )
    except KeyboardInterrupt:
        note("finished runs are kept; the same command resumes the sweep")
        raise
    if not args.seeds:
        return outcomes
    rows = [seeds.merge(outcomes[at : at + args.seeds]) for at in range(0, len(runs), args.seeds)]
    if all(row.seeds and not any(row.intervals.values()) for row in rows):
        warn("the seeds changed nothing, as nothing in these runs is left to --seed")
    return rows


def _outcomes(args: argparse.Namespace, rows: list[axes.Combination]) -> list[Outcome]:
    with contextlib.ExitStack() as stack:
        base = Run(of_drive.from_args(args), _job(args, stack))
        runs = [axes.apply(base, row) for row in rows]
        if args.column:
            _check_fields(args.column, "--column", runs[0])
        if args.pareto:
            _check_fields([goal.field for goal in args.pareto], "--pareto", runs[0])
        outcomes = _run_rows(runs, args)

    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    if len(failures) == len(outcomes) and all(isinstance(each, BadInput) for each in failures):
        raise failures[0]
    return outcomes


def execute(args: argparse.Namespace) -> tuple[Comparison, list[Outcome]]:
    """Also saves the comparison, under --out. Some of its rows may have failed."""
    if args.jobs and args.scheduler is not None:
        raise BadInput("--jobs does nothing with --scheduler: a worker takes one run a thread")
    rows = _rows(args)
    baselines = axes.baselines(rows, args.relative_to)
    claim = None
    if args.out:
        output.refuse_mixing(args.out, "a single run")
        claim = files.Claim(args.out, ["compare.csv", "compare.json"], output.VIEWS)
    with of_files.owning(args, claim):
        outcomes = _outcomes(args, rows)
        comparison = Comparison(rows, outcomes, baselines, args.column, args.pareto)
        if claim:
            claim.begin()
            output.write_atomically(args.out / "compare.csv", comparison.as_csv())
            output.write_atomically(args.out / "compare.json", comparison.as_json())
    return comparison, outcomes


def conclude(args: argparse.Namespace, outcomes: Sequence[Outcome]) -> int:
    """Says what the runs had to say, and returns the exit status."""
    _report(outcomes)
    if any(outcome.failure for outcome in outcomes):
        return 1
    given = {name: None for each in outcomes for name in fields.flatten(each.result or {})}
    for name in (*args.column, *(goal.field for goal in args.pareto)):
        if lack := fields.lacking_name(name, given):
            raise BadInput(f"no run has {name}: {lack}")
    return 0


def run(args: argparse.Namespace) -> int:
    comparison, outcomes = execute(args)
    print(comparison.as_json().rstrip() if args.json else comparison.as_table(), flush=True)
    if args.json:  # the table has them beneath it
        for caution in cautions.of_many((each.run.label, each.cautions) for each in outcomes):
            warn(caution)
    return conclude(args, outcomes)
