# SPDX-License-Identifier: MIT
"""The operation `calibrate`: from measurements or a datasheet, to a profile and its plot."""

import glob
import itertools
from collections.abc import Sequence
from pathlib import Path

from ...results import charts
from ...support import files, progress
from ...support.errors import BadInput
from ..sweep import host
from . import datasheet, evidence, keys, pg_fsync, ratings, search, stage
from .model import Model
from .outcome import DATASHEET, Outcome, rows_of


def _prepare(out: Path) -> None:
    """Finds what would keep the profile from being saved, before the long fit."""
    files.Claim(out.parent, [glob.escape(out.name)]).check()
    charts.prepare()


def to_measurements(folder: Path, state: str | None, settings: Sequence[str], out: Path) -> Outcome:
    given = keys.parse_given(settings)
    found = evidence.gather(folder, state)
    _prepare(out)
    stage.prepare()
    model = Model(found.measurements)
    fit = search.fit(found, given, model, host.cores())
    # With no flush to wait for, what pg_test_fsync times is its own host.
    loads = [
        each
        for each in found.measurements
        if not (fit.keys.get("buffer.protected") and each.job.startswith(pg_fsync.JOB))
    ]
    if not loads:
        raise BadInput(
            f"{folder} shows only that the drive's buffer is protected, which leaves nothing to "
            "fit. Use a profile such as samsung-pm9a3, or add the output of `calibrate --jobs`."
        )
    rows = rows_of(loads, model.figures(fit.keys, loads))
    return Outcome(fit, keys.as_written(settings), found.capacity_bytes is not None, rows)


def to_datasheet(path: Path, settings: Sequence[str], out: Path) -> Outcome:
    given, rated = keys.parse_given(settings), ratings.read(path)
    _prepare(out)
    with progress.showing("fitting") as display:
        tries = itertools.count(1)
        fit, rows = datasheet.fit(
            path.name, rated, given, lambda: display.describe(f"{next(tries)} loads tried", None)
        )
    return Outcome(fit, keys.as_written(settings), True, rows, DATASHEET)


def save(path: Path, profile: str, plots: dict[str, bytes]) -> None:
    """The user named the profile alone, so a file of theirs beside it only displaces a plot."""
    for name in files.Claim(path.parent, [*map(glob.escape, plots)]).users_files():
        progress.note(f"kept your {path.parent / name}, so the plot is not saved in that form")
        plots.pop(Path(name).parts[0], None)
    files.write_all(path.parent, {path.name: profile, **plots}, "--out")
