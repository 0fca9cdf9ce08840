# SPDX-License-Identifier: MIT
"""`compare`: one run for each combination of some settings, and one table."""

import argparse
import contextlib
import json
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import cache, fields, output, replayer, summary, values
from ..errors import BadInput
from ..progress import note
from ..sweep import GuestJob, Job, Outcome, ReplayJob, Run, axes, pareto, run_all
from ..sweep.comparison import Comparison
from ..sweep.jobs import key_of
from ..vm import options
from ..vm.fio.plan import FILE_SYSTEMS
from .flags import of_drive, of_guest, of_load, of_output, typed


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sweep").add_argument
    add(
        "--vary",
        action="append",
        required=True,
        metavar="KEY=A,B,...",
        help=f"a drive's SECTION.KEY, or one of {axes.OTHER_KEYS}; KEY=all takes every choice; "
        "may be repeated",
    )
    add("--relative-to", metavar="KEY=VALUE,...", help="the baseline row (default: the first)")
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
    of_guest.add_arguments(parser, clock=False)
    of_drive.add_arguments(parser)
    of_output.add_arguments(parser)


@contextlib.contextmanager
def _job(args: argparse.Namespace) -> Iterator[Job]:
    chosen = of_load.from_args(args)
    guest = of_guest.from_args(args)
    if args.filesystem and args.fio is None:
        raise BadInput("--filesystem needs --fio")
    if args.fio is not None or args.script:
        flag, path = ("--script", str(args.script)) if args.script else ("--fio", args.fio)
        if chosen.given():
            raise BadInput(f"{flag} goes with no trace, no --workload and none of their flags")
        if _is_pipe(path):
            raise BadInput(f"{flag}: every run reads {path}, so it must be a file")
        yield GuestJob(args.fio, args.script, guest, args.filesystem)
    elif given := sorted(set(guest.flags()) - set(options.GuestOptions().flags())):
        raise BadInput(f"{given[0].partition('=')[0]} needs --fio or --script")
    elif chosen.trace is not None and _is_pipe(chosen.trace):
        source, name = (0, "standard input") if chosen.trace == "-" else (chosen.trace,) * 2
        with open(source, "rb") as pipe, tempfile.NamedTemporaryFile(dir=cache.folder()) as copy:
            shutil.copyfileobj(pipe, copy)
            copy.flush()
            yield ReplayJob(chosen._replace(trace=copy.name, trace_name=name), bool(args.out))
    else:
        yield ReplayJob(chosen, bool(args.out))


def _is_pipe(path: str) -> bool:
    """Or anything else that only this process can read, such as /dev/stdin."""
    if path == "-":
        return not sys.stdin.isatty()
    own = path.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/"))
    return os.path.exists(path) and (own or not (os.path.isfile(path) or os.path.isdir(path)))


def _check_fields(names: Sequence[str], flag: str, run: Run) -> None:
    job = run.job
    arguments = job.load.replayer_arguments() if isinstance(job, ReplayJob) else []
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
        warnings = summary.warnings(outcome.result) if outcome.result else []
        for remark in dict.fromkeys(remarks + [f"warning: {warning}" for warning in warnings]):
            labels.setdefault(remark, []).append(outcome.run.label)
    for remark, which in labels.items():
        more = f" and {len(which) - 1} more" if len(which) > 1 else ""
        note(remark if len(which) == len(outcomes) else f"{which[0]}{more}: {remark}")


def run(args: argparse.Namespace) -> int:
    if args.jobs and args.scheduler is not None:
        raise BadInput("--jobs does nothing with --scheduler: a worker takes one run a thread")
    rows = axes.combinations(args.vary)
    if both := set(map(key_of, args.set)) & set(map(key_of, rows[0])):
        raise BadInput(f"--set {min(both)} would have no effect, since --vary sets it in every row")
    baseline = axes.find_row(rows, args.relative_to) if args.relative_to else 0
    if args.out:
        output.prepare_for_comparison(args.out)
    with _job(args) as job:
        runs = [axes.apply(Run(of_drive.from_args(args), job), row) for row in rows]
        if args.column:
            _check_fields(args.column, "--column", runs[0])
        if args.pareto:
            _check_fields([goal.field for goal in args.pareto], "--pareto", runs[0])
        try:
            outcomes = run_all(
                runs, args.out and args.out / "runs", args.jobs, scheduler=args.scheduler
            )
        except KeyboardInterrupt:
            note("finished runs are kept; the same command resumes the sweep")
            raise

    failures = [outcome.failure for outcome in outcomes if outcome.failure]
    if len(failures) == len(outcomes) and all(isinstance(each, BadInput) for each in failures):
        raise failures[0]
    comparison = Comparison(rows, outcomes, baseline, args.column, args.pareto)
    if args.out:
        output.clear(args.out)
        output.write_atomically(args.out / "compare.csv", comparison.as_csv())
        output.write_atomically(args.out / "compare.json", comparison.as_json())
    print(comparison.as_json().rstrip() if args.json else comparison.as_table(), flush=True)
    _report(outcomes)
    given = {name: None for each in outcomes for name in fields.flatten(each.result or {})}
    for name in (*args.column, *(goal.field for goal in args.pareto)):
        if not failures and (lack := fields.lacking_metric(name, given)):
            raise BadInput(f"no run has {name}: {lack}")
    return 1 if failures else 0
