# SPDX-License-Identifier: MIT
"""The operation `reproduce`: a study's experiments, and its paper's figures beside ours."""

import contextlib
import glob
import json
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from ...drive import replayer
from ...load.load import Load
from ...results import cautions, charts, fields
from ...results.outputs import OnlyAFolder
from ...support import cache, files, output, table
from ...support.errors import RunFailed
from ...support.option import Option, Without, itself
from ...support.progress import note
from ..options import Workers
from ..sweep import ReplayJob, Run, run_all
from . import agreement, count, experiments, figures, file, markdown, plots, traces
from .formula import Formulas, NotRun
from .grid import Grid

FIGURE_FILES = ("figures.json", "figures.csv", "figures.md")
_FORMAT = 1


class StudyOptions(NamedTuple):
    """The study."""

    study: Annotated[
        str,
        Option(
            "PAPER",
            f"{', '.join(file.built_in())}, or a study file",
            is_operand=True,
            is_required=True,
            reads=itself,
        ),
    ]
    traces: Annotated[
        Path | None,
        Option("DIR", "the paper's traces (default: generate loads)", Path, reads=itself),
    ] = None
    other_trace: Annotated[
        Sequence[str],
        Option(
            "FILE[:UNIT]",
            "also run a real trace that is not the paper's; UNIT is that of its times",
            gather=tuple,
            reads=lambda text: {text, text.rpartition(":")[0] or text},
        ),
    ] = ()
    experiment: Annotated[Sequence[str], Option("NAME", "run only these", gather=tuple)] = ()
    full: Annotated[bool, Option("", "the paper's own sizes, which can take hours")] = False


class Reproduced(NamedTuple):
    folder: Path
    json_text: str  # as figures.json holds it
    summary: str  # with the cautions
    cautions: list[str]


def _evaluate(
    study: file.Study, results: Mapping[str, Grid], doubts: Mapping[str, list[str]]
) -> tuple[list[figures.Row], dict[file.Plot, Grid]]:
    """All the figures and plots whose experiments were run."""
    formulas = Formulas(results, study.formulas, set(study.experiments) - set(results))
    on_others = [name for name in results if experiments.takes_others(study.experiments[name])]
    rows: list[figures.Row] = []
    grids = {}
    for figure in study.figures:
        with contextlib.suppress(NotRun):
            rows += figures.rows(figure, formulas, on_others, doubts)
    for plot in study.plots:
        with contextlib.suppress(NotRun):
            grids[plot] = plots.data(plot, formulas)
    return rows, grids


def _try_formulas(study: file.Study, planned: Mapping[str, Grid]) -> bool:
    """Finds a faulty formula before the runs, and not after them. Says whether there are plots."""
    blank = json.loads(
        replayer.call("blank", ["--trace=-", *(f"--set={each}" for each in fields.METERED)])
    )

    def blank_of(run: Run) -> Any:
        """A job file has flows and phases of its own."""
        if not isinstance(run.job, ReplayJob) or not run.job.load.fio:
            return blank
        drive = run.drive._replace(allow_unused=True)
        arguments = drive.replayer_arguments() + run.job.load.replayer_arguments()
        return replayer.ask("blank", arguments)

    results = {name: runs.apply(blank_of) for name, runs in planned.items()}
    rows, grids = _evaluate(study, results, {})
    return bool(grids) or any(row.claim for row in rows)


def _execute(
    planned: Mapping[str, Grid], folder: Path, cores: int | None
) -> tuple[dict[str, Grid], dict[str, list[str]]]:
    """The results and the cautions, by experiment."""
    runs = [run for grid in planned.values() for run in grid.cells.values()]
    try:
        outcomes = run_all(runs, folder, cores)
    except KeyboardInterrupt:
        note("finished runs are kept; the same command resumes the study")
        raise
    if failed := [outcome for outcome in outcomes if outcome.failure]:
        kind = type(failed[0].failure or RunFailed())
        raise kind(f"{len(failed)} runs failed, first {failed[0].run.label}: {failed[0].failure}")
    in_order = iter(outcomes)
    grids = {name: grid.apply(lambda _: next(in_order)) for name, grid in planned.items()}
    doubts = {
        name: [
            each if each.startswith(f"{name} ") else f"{name}: {each}"
            for each in cautions.of_many((o.run.label, o.cautions) for o in grid.cells.values())
        ]
        for name, grid in grids.items()
    }
    return {name: grid.apply(lambda each: each.result) for name, grid in grids.items()}, doubts


def _locality(trace: file.Trace) -> str:
    names = dict.fromkeys(each.name for each in reversed(trace.slices or ()))
    return f"that of {' and '.join(names)}" if names else "assumed"


def _caveats(
    study: file.Study, sources: Mapping[str, str], others: Mapping[str, Load]
) -> list[str]:
    real = [f"{name} is {source}" for name, source in sources.items() if source != "generated"]
    generated = [name for name, source in sources.items() if source == "generated"]
    caveats = [f"Scaled: {' '.join(study.scaled.split())}"] if study.scaled else []
    if real:
        caveats.append(f"Your traces, wrapped onto the drive: {', '.join(real)}.")
    if generated:
        caveats.append(
            f"Generated from published statistics, not the paper's traces: {', '.join(generated)}."
        )
    by_locality: dict[str, list[str]] = {}
    for name in generated:
        by_locality.setdefault(_locality(study.traces[name]), []).append(name)
    if by_locality:
        listed = (f"{like} for {', '.join(names)}" for like, names in by_locality.items())
        caveats.append(f"Their locality is {'; '.join(listed)}.")
    if others:
        caveats.append(
            "Real traces that are not the paper's, wrapped onto the drive and left out of the "
            f"count: {', '.join(others)}."
        )
    return caveats


def _summary(
    study: file.Study, caveats: list[str], rows: list[figures.Row], doubts: list[str]
) -> str:
    lines = [study.title, *caveats, "", figures.render(rows)]
    if any(row.claim for row in rows):
        lines += ["", table.render(markdown.claims(rows))]
    if score := count.of(rows).sentences():
        lines += ["", *score]
    lines += [f"- {'; '.join(names)}: {why}" for why, names in figures.reasons(rows).items()]
    return "\n".join(lines + [f"! {caution}" for caution in doubts])


def _claim(folder: Path, study: file.Study) -> files.Claim:
    names = [agreement.NAME, *(plot.name for plot in study.plots)]
    of_plots = [glob.escape(each) for name in names for each in charts.file_names(name)]
    return files.Claim(folder, [*FIGURE_FILES, *of_plots])


def _reproduce(
    chosen: StudyOptions, study: file.Study, workers: Workers, claim: files.Claim
) -> Reproduced:
    real = traces.find(chosen.traces, study.traces) if chosen.traces else {}
    others = traces.others(chosen.other_trace, study)
    wanted = experiments.choose(study, chosen.experiment, bool(others))
    with tempfile.TemporaryDirectory(dir=cache.folder()) as scratch:
        loads = traces.Traces(study.traces, real, Path(scratch))
        planned = experiments.plan(study, wanted, loads, others)
        if _try_formulas(study, planned):
            charts.prepare()
        results, by_experiment = _execute(planned, claim.folder / "runs", workers.jobs)
    rows, grids = _evaluate(study, results, by_experiment)
    doubts = [each for own in by_experiment.values() for each in own]

    sources = loads.sources()
    whole = {
        "format": _FORMAT,
        "study": study.title,
        "scaled": study.scaled,
        "traces": sources,
        "other_traces": {label: Path(str(load.trace)).name for label, load in others.items()},
        "count": count.of(rows)._asdict(),
        "figures": [row._asdict() for row in rows],
        "cautions": doubts,
    }
    text = output.as_json(whole)
    caveats = _caveats(study, sources, others)
    overview = agreement.chart(rows) if any(row.claim for row in rows) else None
    picture = f"{agreement.NAME}.png" if overview else None
    made: dict[str, str | bytes] = {
        "figures.json": text,
        "figures.csv": table.as_csv([figures.Row._fields, *rows]),
        "figures.md": markdown.render(study.title, caveats, rows, doubts, picture),
        **(charts.files_of(overview) if overview else {}),
    }
    marks = {
        "generated loads": "generated" in sources.values(),
        "scaled": study.scaled,
        "see the study's cautions": doubts,
    }
    for plot, grid in grids.items():
        made |= charts.files_of(plots.chart(plot, grid, ", ".join(filter(marks.get, marks))))
    claim.fill(made)
    return Reproduced(claim.folder, text, _summary(study, caveats, rows, doubts), doubts)


def reproduce(
    chosen: StudyOptions, workers: Annotated[Workers, Without(("scheduler",))], outputs: OnlyAFolder
) -> Reproduced:
    study = file.read(chosen.study, chosen.full)
    claim = _claim(outputs.out or cache.folder("studies", study.name), study)
    with files.owning(claim, chosen):
        return _reproduce(chosen, study, workers, claim)
