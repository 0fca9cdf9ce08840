# SPDX-License-Identifier: MIT
"""`reproduce`: a paper's experiments, and its figures beside ours."""

import argparse
import json
import tempfile
from collections.abc import Mapping
from pathlib import Path

from .. import cache, charts, output, replayer, table, values
from ..errors import RunFailed
from ..progress import note
from ..study import experiments, figures, file, plots, traces
from ..study.formula import Formulas
from ..study.grid import Grid
from ..sweep import run_all
from .flags import of_output, typed

_FORMAT = 1


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("paper", metavar="PAPER", help=f"{', '.join(file.built_in())}, or a study file")
    add("--traces", type=Path, metavar="DIR", help="the paper's traces (default: generate loads)")
    add("--full", action="store_true", help="the paper's own sizes, which can take hours")
    add("--jobs", type=typed(values.count), metavar="N", help="runs at once (default: one a core)")
    of_output.add_arguments(parser)


def _evaluate(
    study: file.Study, results: Mapping[str, Grid]
) -> tuple[list[figures.Row], list[Grid]]:
    formulas = Formulas(results, study.formulas)
    rows = [row for figure in study.figures for row in figures.rows(figure, formulas)]
    return rows, [plots.data(plot, formulas) for plot in study.plots]


def _rehearse(study: file.Study, planned: Mapping[str, Grid]) -> None:
    """Finds a faulty formula before the runs, and not after them."""
    blank = json.loads(replayer.call("blank", ["--trace=-"]))
    _evaluate(study, {name: runs.apply(lambda _: blank) for name, runs in planned.items()})


def _execute(planned: Mapping[str, Grid], folder: Path, cores: int | None) -> dict[str, Grid]:
    runs = [run for grid in planned.values() for run in grid.cells.values()]
    try:
        outcomes = run_all(runs, folder, cores)
    except KeyboardInterrupt:
        note("finished runs are kept; the same command resumes the study")
        raise
    if failed := [outcome for outcome in outcomes if outcome.failure]:
        kind = type(failed[0].failure or RunFailed())
        raise kind(f"{len(failed)} runs failed, first {failed[0].run.label}: {failed[0].failure}")
    results = (outcome.result for outcome in outcomes)
    return {name: grid.apply(lambda _: next(results)) for name, grid in planned.items()}


def _caveats(study: file.Study, sources: Mapping[str, str]) -> list[str]:
    real = [f"{name} is {source}" for name, source in sources.items() if source != "generated"]
    generated = [name for name, source in sources.items() if source == "generated"]
    caveats = [f"Scaled: {' '.join(study.scaled.split())}"] if study.scaled else []
    if real:
        caveats.append(f"Your traces, wrapped onto the drive: {', '.join(real)}.")
    if generated:
        caveats.append(
            f"Generated from published statistics, not the paper's traces: {', '.join(generated)}."
        )
    return caveats


def run(args: argparse.Namespace) -> int:
    study = file.read(args.paper, args.full)
    real = traces.find(args.traces, study.traces) if args.traces else {}
    folder = args.out or cache.folder("studies", study.name)
    output.prepare_folder(folder)
    with tempfile.TemporaryDirectory(dir=cache.folder()) as scratch:
        loads = traces.Traces(study.traces, real, Path(scratch))
        planned = experiments.plan(study, loads)
        _rehearse(study, planned)
        if study.plots:
            charts.prepare()
        rows, grids = _evaluate(study, _execute(planned, folder / "runs", args.jobs))

    sources = loads.sources()
    whole = {
        "format": _FORMAT,
        "study": study.title,
        "scaled": study.scaled,
        "traces": sources,
        "figures": [row._asdict() for row in rows],
    }
    text = json.dumps(whole, indent=2)
    output.write_atomically(folder / "figures.json", text + "\n")
    output.write_atomically(folder / "figures.csv", table.as_csv([figures.Row._fields, *rows]))
    summary = "\n".join([study.title, *_caveats(study, sources), "", figures.render(rows)])
    print(text if args.json else summary, flush=True)
    marks = {"generated loads": "generated" in sources.values(), "scaled": study.scaled}
    for plot, grid in zip(study.plots, grids, strict=True):
        plots.save(plot, grid, folder, ", ".join(mark for mark in marks if marks[mark]))
    note(f"the figures and plots are in {folder}")
    return 0
