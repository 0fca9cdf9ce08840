# SPDX-License-Identifier: MIT
"""One row from the runs of several seeds: each figure's mean, and its 95% interval."""

import math
import statistics
from collections.abc import Sequence
from typing import Any

from ...results import cautions, fields
from ...support import packages
from .engine import Outcome, Run
from .jobs import Job, ReplayJob

PACKAGES = {"python3-scipy": "gives confidence intervals"}


def prepare() -> Any:
    """Installs SciPy if need be. Call it before anything slow."""
    return packages.import_module("scipy.special", PACKAGES)


def _started_elsewhere(job: Job, share: float) -> Job:
    """A seed changes nothing in a trace, so each of its runs starts at another of its requests."""
    if not isinstance(job, ReplayJob) or not job.load.trace or not share:
        return job
    return job._replace(load=job.load._replace(start_at=((job.load.start_at or 0) + share) % 1))


def repeat(run: Run, count: int) -> list[Run]:
    """Repeats the run with its own seed, and with those after it."""
    drive = run.drive._replace(explicit=(*run.drive.explicit, "seed"))
    return [
        run._replace(
            drive=drive._replace(seed=drive.seed + more),
            job=_started_elsewhere(run.job, more / count),
        )
        for more in range(count)
    ]


def _is_number(value: object) -> bool:
    return type(value) in (int, float)


def _samples(results: Sequence[dict[str, Any]]) -> dict[str, list[float]]:
    """Returns the seeds' values of each field that is a number in all of them.

    A seed with no reads has no read latency, so its 0 is left out if another seed has one.
    """
    figures, measured = [*map(fields.flatten, results)], [*map(fields.measured, results)]
    samples = {}
    for name in figures[0]:
        if all(map(_is_number, values := [each.get(name, "") for each in figures])):
            is_a_sum = name.endswith(".latency_ns.total")  # whose 0 is true
            own = [] if is_a_sum else [each[name] for each in measured if name in each]
            samples[name] = own or values
    return samples


def _with_means(
    tree: dict[str, Any], samples: dict[str, list[float]], prefix: str = ""
) -> dict[str, Any]:
    """A field with no sample stays as it is in the tree."""

    def mean(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _with_means(value, samples, f"{name}.")
        values = samples.get(name, [value])
        return statistics.fmean(values) if values.count(values[0]) < len(values) else values[0]

    return {name: mean(prefix + name, value) for name, value in tree.items()}


def _half_interval(values: Sequence[float]) -> float:
    """By Student's t, since the spread is itself estimated from these few runs."""
    scale = prepare().stdtrit(len(values) - 1, 0.975) / math.sqrt(len(values))
    return float(scale) * statistics.stdev(values)


def merge(outcomes: Sequence[Outcome]) -> Outcome:
    """Merges the seeds' outcomes. The row fails if any did, and has the first one's folder."""
    if failed := [outcome for outcome in outcomes if outcome.result is None]:
        return failed[0]
    results = [outcome.result or {} for outcome in outcomes]
    samples = _samples(results)
    intervals = {
        name: _half_interval(values)
        for name, values in samples.items()
        if len(values) > 1 and not name.startswith(("format", "seed", "drive."))
    }
    doubts = cautions.one_of_each_kind(each for run in outcomes for each in run.cautions)
    return Outcome(
        outcomes[0].run,
        _with_means(results[0], samples) | {"seed": results[0]["seed"], "cautions": doubts},
        notes=list(dict.fromkeys(note for outcome in outcomes for note in outcome.notes)),
        folder=outcomes[0].folder,
        seeds=[result["seed"] for result in results],
        intervals=intervals,
    )
