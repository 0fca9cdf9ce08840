# SPDX-License-Identifier: MIT
"""Turns a study's experiments into runs, and their outcomes into grids."""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...drive.drive import Drive
from ...load.load import Load
from ...support.errors import BadInput
from ..sweep import ReplayJob, Run, axes
from .file import Experiment, Study
from .grid import Grid
from .traces import Traces

_Loader = Callable[[str, Mapping[str, str]], Load]


def takes_others(experiment: Experiment) -> bool:
    """Returns whether the experiment runs on the traces that are not the paper's."""
    return experiment.vary.get("trace") == "others"


def choose(study: Study, named: Sequence[str], has_others: bool) -> dict[str, Experiment]:
    """The experiments that are named, or else all that can run."""
    for name in named:
        if name not in study.experiments:
            raise BadInput(
                f"--experiment: the study has no '{name}', only {', '.join(study.experiments)}"
            )
        if takes_others(study.experiments[name]) and not has_others:
            raise BadInput(f"--experiment {name} needs --other-trace")
    chosen = {
        name: experiment
        for name, experiment in study.experiments.items()
        if (name in named or not named) and (has_others or not takes_others(experiment))
    }
    if has_others and not any(map(takes_others, chosen.values())):
        raise BadInput(
            '--other-trace would have no effect: no experiment here has vary.trace = "others"'
        )
    return chosen


def _axis(key: str, values: Any, study: Study) -> dict[str, str]:
    """Each label with its KEY=VALUE words."""
    if values == "all":
        values = list(study.traces) if key == "trace" else axes.every_value(key)
    if isinstance(values, list) and values:
        return {str(value): f"{key}={value}" for value in values}
    if isinstance(values, Mapping) and values and all(isinstance(v, str) for v in values.values()):
        return dict(values)
    raise BadInput(f'vary {key} must be a list, "all", or a table of "KEY=VALUE ..." by label')


def _run(words: str, load_trace: _Loader, label: str, folder: Path) -> Run:
    settings: dict[str, str] = {}
    for word in words.split():
        key, equals, value = word.partition("=")
        if not equals:
            raise BadInput(f"'{word}' is not KEY=VALUE")
        settings.pop(key, None)  # of two keys that derive each other, the one set last wins
        settings[key] = value
    if len(settings.keys() & {"trace", "workload", "fio"}) != 1:
        raise BadInput(f"{label} needs either trace= or workload=, or else fio=")
    if "trace" in settings:
        changes = [key for key in settings if key.startswith("trace.")]
        shape = {key.removeprefix("trace."): settings.pop(key) for key in changes}
        load = load_trace(settings.pop("trace"), shape)
    elif "fio" in settings:
        load = Load(fio=str(folder / settings.pop("fio")))
    else:
        load = Load(workload=settings.pop("workload"))
    if settings.get("loop") == "settled":
        load = load._replace(until_settled=True)
        del settings["loop"]
    return axes.apply(Run(Drive(), ReplayJob(load)), settings)._replace(label=label)


def _axes(
    experiment: Experiment, study: Study, others: Mapping[str, Load]
) -> dict[str, dict[str, str]]:
    vary = (
        {**experiment.vary, "trace": list(others)} if takes_others(experiment) else experiment.vary
    )
    return {
        key.rpartition(".")[2].replace("-", "_"): _axis(key, values, study)
        for key, values in vary.items()
    }


def _plan(
    name: str, experiment: Experiment, study: Study, traces: Traces, others: Mapping[str, Load]
) -> Grid:
    on_others = takes_others(experiment)
    varied = _axes(experiment, study, others)
    grouped = (
        not on_others and "trace" in varied and all(trace.group for trace in study.traces.values())
    )
    load_trace: _Loader = (lambda label, _: others[label]) if on_others else traces.load
    cells = {}
    for labels in itertools.product(*varied.values()):
        chosen = dict(zip(varied, labels, strict=True))
        words = " ".join([experiment.set, *(varied[axis][chosen[axis]] for axis in varied)])
        run = _run(words, load_trace, " ".join([name, *labels]), study.folder)
        cells[(*labels, study.traces[chosen["trace"]].group) if grouped else labels] = run
    return Grid((*varied, "group") if grouped else tuple(varied), cells)


def plan(
    study: Study, chosen: Mapping[str, Experiment], traces: Traces, others: Mapping[str, Load]
) -> dict[str, Grid]:
    """A grid of runs for each experiment."""
    planned = {}
    count = 0
    for name, experiment in chosen.items():
        try:
            count += math.prod(map(len, _axes(experiment, study, others).values()))
            if count > axes.MOST_RUNS:
                raise BadInput(
                    f"it brings the study to {count:,} runs, and the limit is {axes.MOST_RUNS:,}"
                )
            planned[name] = _plan(name, experiment, study, traces, others)
        except BadInput as error:
            raise BadInput(f"[experiments.{name}]: {error}") from error
    return planned
