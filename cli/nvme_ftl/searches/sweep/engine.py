# SPDX-License-Identifier: MIT
"""Checks a list of runs, runs those whose results are not stored yet, and gathers the results.

Each run has a folder named after all its inputs, the model's own code among them. So a sweep
resumes, or grows by a few rows, by looking for result.json, and never reuses a stale one.
"""

import contextlib
import json
import os
import shutil
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ...building import core
from ...drive import replayer
from ...drive.drive import Drive, key_of
from ...results import cautions
from ...support import cache, client, digests, files, option, output
from ...support.errors import BadInput, Failure, RunFailed
from ...support.progress import note, showing
from . import cluster, host, pool
from .jobs import ORDER, Job

_MOST_COMPLAINTS = 50  # a script may have printed much before it failed
_WARNING = "warning: "  # starts such a line of notes.txt
_Runner = Callable[[Sequence[pool.Task]], Generator[tuple[int, int], None, None]]


class Run(NamedTuple):
    drive: Drive
    job: Job
    label: str = ""  # for messages


@dataclass
class Outcome:
    """Holds a result or a failure."""

    run: Run
    result: dict[str, Any] | None = None
    failure: Failure | None = None
    notes: list[str] = field(default_factory=list)
    folder: Path | None = None  # of its files, if they are kept
    seeds: list[int] = field(default_factory=list)  # if the result is the mean of theirs
    intervals: dict[str, float] = field(default_factory=dict)  # then, half of each 95% interval

    @property
    def cautions(self) -> list[str]:
        return cautions.of(self.result) if self.result else []

    @property
    def warnings(self) -> list[str]:
        said = [each.removeprefix(_WARNING) for each in self.notes if each.startswith(_WARNING)]
        return said + self.cautions


class _Plan(NamedTuple):
    outcome: Outcome
    name: str
    memory_bytes: int
    used_keys: set[str]


def _short_hash(inputs: object) -> str:
    return digests.key(json.dumps(inputs, sort_keys=True))


def _model() -> list[str]:
    return [digests.key(core.build().replayer, core.build().library)]


def _require_model(planned: list[str]) -> None:
    """Stops a sweep whose model was rebuilt, as its rows would come from two models."""
    with contextlib.suppress(BadInput):  # a file that is being linked is missing
        if _model() == planned:
            return
    raise RunFailed("the drive model was rebuilt during the sweep; repeat the command")


def _choices(drive: Drive) -> set[str]:
    """Returns the drive's keys and plug-ins, named as describe() names the unused ones."""
    return set(map(key_of, [*drive.settings, *map(os.path.basename, drive.plugins)]))


def _plan(outcome: Outcome) -> _Plan:
    drive, job, _ = outcome.run
    description = job.describe(drive)
    return _Plan(
        outcome,
        _short_hash([description["drive"], option.cache_key(drive), job.identity(drive), _model()]),
        job.memory_bytes(description),
        _choices(drive) - set(map(key_of, description["unused"])),
    )


def _try_plan(outcome: Outcome) -> _Plan | None:
    try:
        return _plan(outcome)
    except Failure as failure:
        outcome.failure = failure
        return None


def _plan_all(outcomes: Sequence[Outcome], cores: int) -> list[_Plan]:
    plans = []
    with (
        showing("checking", "runs") as progress,
        ThreadPoolExecutor(cores, initializer=client.inheriting()) as threads,
    ):
        try:
            for done, plan in enumerate(threads.map(_try_plan, outcomes)):
                progress.update(done, len(outcomes))
                plans += [plan] if plan else []
        finally:
            threads.shutdown(cancel_futures=True)
    given = {name for plan in plans for name in _choices(plan.outcome.run.drive)}
    if unused := given.difference(*(plan.used_keys for plan in plans)):
        raise BadInput(
            f"no run uses {', '.join(sorted(unused))}; drop it, or choose the scheme or policy"
        )
    for outcome in outcomes if plans else ():
        if outcome.failure:
            note(f"{outcome.run.label} cannot run: {outcome.failure}")
    return plans


def _claim(folder: Path) -> files.Claim:
    """A guest's `run` claims its further files there itself."""
    return files.Claim(folder, ["result.json", "details.json", "notes.txt"])


def _load(outcome: Outcome, folder: Path) -> bool:
    try:
        outcome.result = json.loads((folder / "result.json").read_bytes())
        outcome.notes = (folder / "notes.txt").read_text(encoding="utf-8").splitlines()
    except (OSError, ValueError):
        outcome.result = None
    return outcome.result is not None


def _collect(task: pool.Task, status: int) -> Failure | None:
    """Stores what a finished task printed. notes.txt comes last, and marks the run as whole."""
    said: replayer.Messages = []
    with task.log.open(errors="replace") as log:
        complaints = replayer.relay(log, said, is_quiet=True)[-_MOST_COMPLAINTS:]
    folder, failure = task.output.parent, None
    if status:
        silence = f"the run failed in silence. Is {folder} on a full disk?"
        failure = replayer.failure(status, complaints or [silence] * (status > 0))
    else:
        result = cautions.added(json.loads(task.output.read_bytes()), replayer.cautions_among(said))
        notes = [
            f"{_WARNING * (each['kind'] == 'warning')}{each['text']}\n"
            for each in said
            if each["text"] not in result["cautions"] and not each.get("is_transient")
        ]
        output.write_atomically(folder / "result.json", output.as_json(result))
        output.write_atomically(folder / "notes.txt", "".join(notes))
    for scratch in (task.log, task.output, folder / ORDER):
        scratch.unlink(missing_ok=True)
    return failure


def _execute(plans: Sequence[_Plan], root: Path, runner: _Runner, model: list[str]) -> None:
    todo: dict[str, list[_Plan]] = {}  # rows with the same inputs share one run
    for plan in plans:
        folder = root / plan.name
        is_stored = plan.outcome.run.job.is_reusable and _load(plan.outcome, folder)
        if not is_stored or _claim(folder).users_files():
            plan.outcome.result = None
            todo.setdefault(plan.name, []).append(plan)
    if stored := len(plans) - sum(map(len, todo.values())):
        note(f"resuming: {stored} of {len(plans)} runs are already done")

    tasks = []
    claims = [_claim(root / name) for name in todo]
    for claim in claims:
        claim.check()
    for claim, (plan, *_) in zip(claims, todo.values(), strict=True):
        claim.begin()
        command = plan.outcome.run.job.command(plan.outcome.run.drive, claim.folder)
        streams = (claim.folder / ".stdout", claim.folder / ".stderr")
        tasks.append(pool.Task(command, plan.memory_bytes, *streams))
    with (
        showing("comparing", "runs") as progress,
        contextlib.closing(runner(tasks)) as endings,
    ):
        for done, (index, status) in enumerate(endings, start=1):
            _require_model(model)
            folder = tasks[index].output.parent
            failure = _collect(tasks[index], status)
            claims[index].finish()
            for plan in todo[folder.name]:
                plan.outcome.failure = failure
                if not failure:
                    _load(plan.outcome, folder)
            progress.update(done, len(tasks))


def run_all(
    runs: Sequence[Run],
    folder: Path | None = None,
    cores: int | None = None,
    memory_bytes: int | None = None,
    scheduler: str | None = None,
) -> list[Outcome]:
    """Returns an outcome for each run, in order.

    A run that fails does not end the others, and none changes an image.
    Results are kept under `folder`. Without one they wait in the cache until the sweep ends.
    With the address of a Dask `scheduler`, its workers make the runs.
    """

    def runner(tasks: Sequence[pool.Task]) -> Generator[tuple[int, int], None, None]:
        if scheduler is not None:
            return cluster.run(tasks, scheduler)
        return pool.run(tasks, cores or host.cores(), memory_bytes or host.memory_bytes())

    model = _model()
    built = {
        plugins: Drive(plugins=plugins).with_plugins_built().plugins
        for plugins in {tuple(run.drive.plugins) for run in runs}
    }

    def for_sweep(drive: Drive) -> Drive:
        plugins = built[tuple(drive.plugins)]
        return drive.leaving_image_alone()._replace(allow_unused=True, plugins=plugins)

    outcomes = [Outcome(run._replace(drive=for_sweep(run.drive))) for run in runs]
    plans = _plan_all(outcomes, cores or host.cores())
    if not plans:
        return outcomes
    root = folder or cache.root() / "sweeps" / _short_hash([plan.name for plan in plans])
    with cache.lock(f"sweep-{_short_hash(str(root.resolve()))}", "running the same sweep"):
        _execute(plans, root, runner, model)
        if folder:
            for plan in plans:
                plan.outcome.folder = folder / plan.name
        else:
            shutil.rmtree(root)
    return outcomes
