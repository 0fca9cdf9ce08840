# SPDX-License-Identifier: MIT
"""The operation `inspect`."""

import json
from pathlib import Path
from typing import Annotated, NamedTuple

from ...drive import replayer
from ...results.outputs import OnlyAFolder
from ...support import files, option, output
from ...support.errors import BadInput
from ...support.option import Without
from ..load import Load
from . import imitation, statistics

_FORMAT = 1
_OF_READING = (
    "trace",
    "overlay",
    "format",
    "columns",
    "time_unit",
    "exact_times",
    "device",
    "window",
)
_OF_PLAYING = Without(keyword for keyword in option.declared(Load) if keyword not in _OF_READING)


class Inspected(NamedTuple):
    json_text: str
    summary: str
    cautions: list[str]


def _measure(load: Load) -> statistics.Statistics:
    said: replayer.Messages = []
    counts = json.loads(replayer.call("inspect", load.replayer_arguments(), said))
    doubts = replayer.cautions_among(said)
    if counts["others"]:
        doubts.append(
            f"the workload leaves out {counts['others']:,} requests that are no reads, writes or "
            "flushes, such as trims"
        )
    imitated = {"workload": imitation.workload(counts), "cautions": doubts}
    return {"format": _FORMAT, **statistics.of(counts), **imitated}


def _files(whole: statistics.Statistics, done: Inspected, name: str) -> dict[str, str | bytes]:
    from ...results.report.page import Page  # slow to import
    from . import plots

    page = Page(f"nvme-ftl: {name}")
    for caution in done.cautions:
        page.warning(caution)
    page.preformatted(done.summary)
    for chart in plots.of(whole):
        page.chart(plots.PLOTS[chart.name].heading, "", chart)
    return {"inspect.json": done.json_text + "\n", **page.files()}


def inspect(load: Annotated[Load, _OF_PLAYING], outputs: OnlyAFolder) -> Inspected:
    """With --out, it saves inspect.json, a page and the plots."""
    if len(load.traces()) != 1:
        raise BadInput("give one trace, such as hm_0.csv.gz")
    load.check()
    claim = None
    if outputs.out:
        output.refuse_mixing(outputs.out, "a comparison", "a single run", "a guest's run")
        claim = files.Claim(outputs.out, ["inspect.json", "report.html", "plots"])
    with files.owning(claim, load):
        whole = _measure(load)
        done = Inspected(json.dumps(whole, indent=2), statistics.summary(whole), whole["cautions"])
        if claim:
            claim.fill(_files(whole, done, Path(load.traces()[0][0]).name))
    return done
