# SPDX-License-Identifier: MIT
"""The operation `reproduce drives`, and its table and plot."""

import math
import tempfile
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import Any, NamedTuple

from ...drive import replayer
from ...drive.drive import Drive as Profile
from ...results import cautions, charts
from ...support import cache, client, files, output, progress, table
from ...support.errors import BadInput
from ..study.reproducing import FIGURE_FILES, Reproduced
from ..sweep import host
from . import capped, consumer, datacenter, zoned
from .figure import Drive, Replay, Result

NAME = "drives"
DRIVES = (*datacenter.DRIVES, *capped.DRIVES, *consumer.DRIVES, *zoned.DRIVES)
WITHIN = 0.15

_FORMAT = 1
_PLOT = "scorecard"
_MOST_SHOWN = 0.6  # an error beyond this is drawn at the edge
_KINDS = {True: "fitted", False: "predicted"}
_SCALED = (
    "Scaled: the drives have 1/32 of their capacity, and blocks to match. --full has all of it."
)


class Row(NamedTuple):
    drive: str
    figure: str
    unit: str
    kind: str  # "fitted" or "predicted"
    measured: float
    ours: float
    error: float

    @property
    def holds(self) -> bool:
        return abs(self.error) <= WITHIN


def _run(replay: Replay) -> Result:
    drive = Profile(replay.profile, ("media.data=none", *replay.settings), replay.precondition)
    arguments = [*drive.replayer_arguments(), *(f"--workload={each}" for each in replay.workloads)]
    with tempfile.NamedTemporaryFile("w") as trace:
        if replay.trace:
            trace.write(replay.trace())
            trace.flush()
            arguments += ["--columns=time:us,op,offset:bytes,size:bytes", f"--trace={trace.name}"]
        result: Result = replayer.ask("replay", arguments)
    return result


def _run_all(replays: Sequence[Replay], jobs: int) -> dict[Replay, Result]:
    results = {}
    with ThreadPool(jobs, client.inheriting()) as pool, progress.showing("replaying") as display:
        for replay, result in zip(replays, pool.imap(_run, replays), strict=True):
            results[replay] = result
            display.update(len(results), len(replays))
    return results


def choose(names: Sequence[str]) -> list[Drive]:
    known = [drive.name for drive in DRIVES]
    for name in names:
        if name not in known:
            raise BadInput(f"--experiment: there is no drive '{name}'; they are {', '.join(known)}")
    return [drive for drive in DRIVES if drive.name in (names or known)]


def score(drives: Sequence[Drive], is_full: bool, jobs: int) -> tuple[list[Row], list[str]]:
    """Returns the rows, and the runs' cautions."""
    figures = [(drive.name, each) for drive in drives for each in drive.figures(is_full)]
    results = _run_all(list(dict.fromkeys(each.replay for _, each in figures)), jobs)
    rows = []
    for name, each in figures:
        ours = each.read(results[each.replay])
        kind, error = _KINDS[each.is_fitted], ours / each.measured - 1
        rows.append(Row(name, each.name, each.unit, kind, each.measured, ours, error))
    labels = {each.replay: f"{name}, {each.name}" for name, each in reversed(figures)}
    doubts = cautions.of_many((labels[run], cautions.of(dict(results[run]))) for run in results)
    return rows, doubts


def _count(rows: Sequence[Row], kind: str) -> dict[str, int]:
    own = [row for row in rows if row.kind == kind]
    return {"within": sum(row.holds for row in own), "of": len(own)}


def _by_drive(rows: Sequence[Row]) -> dict[str, list[Row]]:
    return {name: [r for r in rows if r.drive == name] for name in {r.drive: None for r in rows}}


def _counts(rows: Sequence[Row]) -> list[list[str]]:
    lines = [["drive", *(f"{kind}, within {WITHIN:.0%}" for kind in _KINDS.values())]]
    for name, own in {**_by_drive(rows), "all": rows}.items():
        lines.append(
            [name, *("{within} of {of}".format(**_count(own, k)) for k in _KINDS.values())]
        )
    return lines


def _number(value: float) -> str:
    return f"{value:,.{max(2 - math.floor(math.log10(value)), 0)}f}" if value > 0 else "0"


def _lines(rows: Sequence[Row], kind: str) -> list[list[str]]:
    return [
        [kind, "", "measured", "ours", "error"],
        *(
            [
                row.figure,
                row.unit,
                _number(row.measured),
                _number(row.ours),
                f"{row.error:+.0%}{' ' if row.holds else '!'}",
            ]
            for row in rows
            if row.kind == kind
        ),
    ]


def _sections(drives: Sequence[Drive], rows: Sequence[Row], is_markdown: bool) -> Iterator[str]:
    for drive in drives:
        own = _by_drive(rows)[drive.name]
        fitted, predicted = (_lines(own, kind) for kind in _KINDS.values())
        sources = textwrap.fill(f"From {drive.sources}.", 100)
        if is_markdown:
            yield from (f"## {drive.name}", sources, *map(table.as_markdown, (fitted, predicted)))
        else:
            lines = table.render([*fitted, [""] * len(fitted[0]), *predicted], 2, "  ")
            yield f"{drive.name}\n{sources}\n\n{lines}"


def _chart(rows: Sequence[Row], is_full: bool) -> charts.Chart:
    title = "Profiles against real drives" + ("" if is_full else " (scaled)")
    figure, panels = charts.panels(2, 2, title)
    figure.set_size_inches(10, 1.4 + 0.45 * len(_by_drive(rows)))
    for axes, kind, colour in zip(panels, _KINDS.values(), charts.COLOURS, strict=False):
        axes.axvspan(-100 * WITHIN, 100 * WITHIN, color="#e8e8e8", linewidth=0)
        for place, own in enumerate(_by_drive(rows).values()):
            errors = [row.error for row in own if row.kind == kind]
            for index, error in enumerate(errors):
                shown = min(max(error, -_MOST_SHOWN), _MOST_SHOWN)
                marker = "o" if shown == error else "<>"[error > 0]
                height = place + 0.6 * ((index + 0.5) / len(errors) - 0.5)
                axes.plot(100 * shown, height, marker, color=colour, markersize=3.5)
        names = list(_by_drive(rows))
        axes.set_yticks(range(len(names)), names if axes is panels[0] else [""] * len(names))
        axes.set(
            title="{}: {within} of {of} within {:.0%}".format(kind, WITHIN, **_count(rows, kind)),
            xlabel="our figure against the real one (%)",
            xlim=(-105 * _MOST_SHOWN, 105 * _MOST_SHOWN),
            ylim=(len(names) - 0.5, -0.5),
        )
        axes.grid(False, axis="y")
    return charts.Chart(_PLOT, figure, [Row._fields, *rows])


def _files(
    drives: Sequence[Drive], rows: Sequence[Row], doubts: Sequence[str], is_full: bool
) -> Mapping[str, Any]:
    whole = {
        "format": _FORMAT,
        "study": "Profiles against real drives",
        "scaled": "" if is_full else _SCALED,
        "count": {kind: _count(rows, kind) for kind in _KINDS.values()},
        "sources": {drive.name: drive.sources for drive in drives},
        "figures": [row._asdict() for row in rows],
        "cautions": doubts,
    }
    page = [
        f"# {whole['study']}",
        f"`reproduce drives{' --full' * is_full}` wrote this page. "
        f'An error above {WITHIN:.0%} is marked with "!".',
        *([] if is_full else [_SCALED]),
        table.as_markdown(_counts(rows)),
        *_sections(drives, rows, True),
        *(f"Caution: {each}" for each in doubts),
    ]
    return {
        "figures.json": output.as_json(whole),
        "figures.csv": table.as_csv([Row._fields, *rows]),
        "figures.md": "\n\n".join(page) + "\n",
        **charts.files_of(_chart(rows, is_full)),
    }


def reproduce(
    names: Sequence[str], is_full: bool, jobs: int | None, out: Path | None
) -> Reproduced:
    """Scores the named drives, or all. Real sizes take one run at a time, for their memory."""
    drives = choose(names)
    made = [*FIGURE_FILES, *charts.file_names(_PLOT)]
    claim = files.Claim(out or cache.folder("studies", NAME), made)
    with files.owning(claim):
        charts.prepare()
        rows, doubts = score(drives, is_full, jobs or (1 if is_full else host.cores()))
        contents = _files(drives, rows, doubts, is_full)
        claim.fill(contents)
    parts = [*_sections(drives, rows, False), table.render(_counts(rows))]
    parts += [] if is_full else [_SCALED]
    parts += [f"! {each}" for each in doubts]
    return Reproduced(claim.folder, contents["figures.json"], "\n\n".join(parts), doubts)
