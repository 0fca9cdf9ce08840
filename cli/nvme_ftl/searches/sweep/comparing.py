# SPDX-License-Identifier: MIT
"""The operation `compare`: one run for each combination of some settings, and their table."""

import contextlib
import os
import shutil
import tempfile
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from ...drive import replayer
from ...drive.drive import Drive, key_of
from ...guest import host_view
from ...guest.options import ExactGuest
from ...guest.running import Work
from ...load.load import Load, several
from ...results import fields
from ...results.outputs import OnlyAFolder
from ...support import cache, files, option, output, values
from ...support.errors import BadInput
from ...support.option import Option, Without
from ...support.progress import note, warn
from ..options import Workers
from . import axes, pareto, seeds
from .comparison import Comparison
from .engine import Outcome, Run, run_all
from .jobs import GuestJob, Job, ReplayJob

_FILES = ("compare.csv", "compare.json")


class Sweep(NamedTuple):
    """The sweep."""

    vary: Annotated[
        Sequence[str],
        Option(
            "KEY=A,B,...",
            f"a drive's SECTION.KEY, or one of {axes.OTHER_KEYS}; KEY=all takes every choice; "
            "may be repeated",
            gather=tuple,
            reads=axes.files_in,
            is_common=True,
        ),
    ] = ()
    seeds: Annotated[
        int | None,
        Option(
            "N",
            "run each row with N seeds, and a trace from N starts; give means with 95% intervals",
            values.whole_number(2, 1000),
        ),
    ] = None
    relative_to: Annotated[
        str | None,
        Option(
            "KEY=VALUE,...",
            "each row's baseline: itself, with these values (default: the first row)",
            has_parts=True,
        ),
    ] = None
    column: Annotated[
        Sequence[str],
        Option(
            "FIELD",
            "show this field of the result instead of the usual ones; may be repeated",
            gather=tuple,
            is_common=True,
        ),
    ] = ()
    goals: Annotated[
        Sequence[pareto.Goal],
        Option(
            "max:FIELD,min:FIELD",
            "rank the rows by these goals; no row beats one of rank 0 in all of them",
            pareto.parse_goals,
            "pareto",
            has_parts=True,
        ),
    ] = ()
    no_guest: Annotated[bool, Option("", "replay --fio, as `replay` does")] = False


def _is_pipe(path: str) -> bool:
    """A pipe here is anything that only this process can read, such as /dev/stdin."""
    if path == "-":
        return not os.isatty(0)
    own = path.startswith(("/dev/stdin", "/dev/fd/", "/proc/self/"))
    return os.path.exists(path) and (own or not (os.path.isfile(path) or os.path.isdir(path)))


def _copy_if_pipe(path: str, stack: contextlib.ExitStack) -> str:
    if not _is_pipe(path):
        return path
    copy = stack.enter_context(tempfile.NamedTemporaryFile(dir=cache.folder()))  # noqa: SIM115
    with open(0 if path == "-" else path, "rb") as pipe:
        shutil.copyfileobj(pipe, copy)
    copy.flush()
    return copy.name


def _job(
    sweep: Sweep,
    load: Load,
    work: Work,
    guest: ExactGuest,
    further: Sequence[Drive],
    stack: contextlib.ExitStack,
) -> Job:
    """`stack` keeps the copies of pipes."""
    if sweep.no_guest and work.fio is None:
        raise BadInput("--no-guest needs --fio")
    if work.filesystem and not work.command and (work.fio is None or sweep.no_guest):
        raise BadInput("--filesystem needs a command, or --fio in a guest")
    flag, path = ("--script", str(work.script)) if work.script else ("--fio", work.fio)
    if path is not None and _is_pipe(path):
        raise BadInput(f"{flag}: every run reads {path}, so it must be a file")
    if work.command:
        flag, work = "a command", work._replace(view=host_view.here())
    if work.command or (path is not None and not sweep.no_guest):
        if set(option.keywords(load)) - {*option.keywords(work), *option.keywords(guest)}:
            raise BadInput(f"{flag} goes with no trace, no --workload and none of their flags")
        return GuestJob(work, guest, further=further)

    given = [name for name in option.keywords(guest) if not (sweep.no_guest and name == "env")]
    if given := given + ["next_drive"] * bool(further):
        need = "a guest" if sweep.no_guest else "--fio or --script"
        raise BadInput(f"--{given[0].replace('_', '-')} needs {need}")
    if any(map(_is_pipe, traces := several(load.trace))):
        load.check()
        names = ["standard input" if each == "-" else each for each in traces]
        load = load._replace(
            trace=[_copy_if_pipe(each, stack) for each in traces], trace_name=names
        )
    return ReplayJob(load)


def _check_fields(names: Sequence[str], flag: str, run: Run) -> None:
    job = run.job
    arguments = job.load.replayer_arguments() if isinstance(job, ReplayJob) else []
    drive = Drive(settings=fields.METERED, plugins=run.drive.plugins, allow_unused=True)
    arguments += drive.replayer_arguments()
    blanks = [replayer.ask("blank", arguments)]
    blanks += [each.blank_result() for each in job.further] if isinstance(job, GuestJob) else []
    has_metrics = isinstance(job, GuestJob) and job.work.fio is None
    known = fields.Known(fields.joined(blanks), has_metrics)
    for name in names:
        fields.require(name, known, flag)
        if flag == "--pareto" and isinstance(known[name], str):
            raise BadInput(f"--pareto: {name} is not a number")


def _rows(sweep: Sweep, drives: Sequence[Drive]) -> list[axes.Combination]:
    if not (sweep.vary or sweep.seeds):
        raise BadInput("give --vary, --seeds or both, as in --vary gc.policy=greedy,fifo")
    rows = axes.combinations(sweep.vary)
    settings = fields.joined([dict.fromkeys(map(key_of, each.settings)) for each in drives])
    if both := set(fields.flatten(settings)) & set(map(key_of, rows[0])):
        raise BadInput(f"--set {min(both)} would have no effect, since --vary sets it in every row")
    if (count := len(rows) * (sweep.seeds or 1)) > axes.MOST_RUNS:
        raise BadInput(
            f"--vary and --seeds make {count:,} runs, and the limit is {axes.MOST_RUNS:,}"
        )
    if sweep.seeds and "seed" in rows[0]:
        raise BadInput("give --seeds or --vary seed, not both")
    return rows


def _run_rows(
    runs: list[Run], sweep: Sweep, workers: Workers, outputs: OnlyAFolder
) -> list[Outcome]:
    if sweep.seeds:
        seeds.prepare()
        runs = [each for run in runs for each in seeds.repeat(run, sweep.seeds)]
    try:
        outcomes = run_all(
            runs, outputs.out and outputs.out / "runs", workers.jobs, scheduler=workers.scheduler
        )
    except KeyboardInterrupt:
        note("finished runs are kept; the same command resumes the sweep")
        raise
    if not sweep.seeds:
        return outcomes
    rows = [seeds.merge(outcomes[at : at + sweep.seeds]) for at in range(0, len(runs), sweep.seeds)]
    if all(row.seeds and not any(row.intervals.values()) for row in rows):
        warn("the seeds changed nothing, as nothing in these runs is left to --seed")
    return rows


def compare(
    sweep: Sweep,
    load: Load,
    work: Annotated[Work, Without(("record", "power_cut"))],
    guest: ExactGuest,
    drives: list[Drive],
    workers: Workers,
    outputs: OnlyAFolder,
) -> Comparison:
    """Runs the rows, and saves the comparison under --out. Some of its rows may have failed."""
    if workers.jobs and workers.scheduler is not None:
        raise BadInput("--jobs does nothing with --scheduler: a worker takes one run a thread")
    rows = _rows(sweep, drives)
    baselines = axes.baselines(rows, sweep.relative_to)
    claim = None
    if outputs.out:
        output.refuse_mixing(outputs.out, "a single run")
        claim = files.Claim(outputs.out, _FILES, output.VIEWS)
    with files.owning(claim, sweep, load, work, guest, *drives), contextlib.ExitStack() as stack:
        job = _job(sweep, load, work, guest, drives[1:], stack)
        if claim and work.command:
            claim.begin(keeping=[*_FILES, *output.VIEWS])  # marks the folder, so no run lists it
        job = job._replace(details=bool(claim)) if isinstance(job, ReplayJob) else job
        runs = [axes.apply(Run(drives[0], job), row) for row in rows]
        if sweep.column:
            _check_fields(sweep.column, "--column", runs[0])
        if sweep.goals:
            _check_fields([goal.field for goal in sweep.goals], "--pareto", runs[0])
        outcomes = _run_rows(runs, sweep, workers, outputs)
        failures = [outcome.failure for outcome in outcomes if outcome.failure]
        if len(failures) == len(outcomes) and all(isinstance(each, BadInput) for each in failures):
            raise failures[0]
        comparison = Comparison(rows, outcomes, baselines, sweep.column, sweep.goals)
        if claim:
            claim.fill({"compare.csv": comparison.as_csv(), "compare.json": comparison.as_json()})
    return comparison
