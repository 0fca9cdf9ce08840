# SPDX-License-Identifier: MIT
"""`report`: one self-contained page for a run or a comparison."""

from pathlib import Path
from typing import Annotated, NamedTuple

from ..results import latencies, stored
from ..results.report import of_comparison, of_run
from ..results.report.page import Page
from ..support import files
from ..support.progress import note
from . import flags


class _Request(NamedTuple):
    """What to plot."""

    folder: Annotated[Path, flags.folder("the --out of a run or comparison")]


def run(request: _Request) -> int:
    folder = request.folder
    page = Page(f"nvme-ftl: {folder.resolve().name}")
    comparison = stored.read(folder, "compare.json")
    one_run = None if comparison else stored.run_in(folder)
    with stored.blame(folder):
        if comparison:
            of_comparison.fill(page, folder, comparison)
        elif one_run:
            of_run.fill(page, *one_run, stored.read(folder, latencies.FILE_NAME))
    files.write_all(folder, page.files(), "report", outdates=["plots"])
    print(folder / "report.html")
    note(f"each plot is also in {folder / 'plots'}, as SVG, PNG, PDF and CSV")
    return 0
