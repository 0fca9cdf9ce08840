# SPDX-License-Identifier: MIT
"""The options that say where a run's files go."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from ..drive import times
from ..support.option import Option, Without


class Outputs(NamedTuple):
    """Output."""

    out: Annotated[
        Path | None, Option("DIR", "the folder for the run's files", Path, is_common=True)
    ] = None
    log_requests: Annotated[
        Path | None,
        Option(
            "FILE",
            "save a line of CSV for each request, with its causes",
            Path,
            mark=b"arrival_ns,flow,op,",
        ),
    ] = None
    timeline: Annotated[
        Sequence[int] | None,
        times.window("keep all NAND work between these times, for `explain` to export"),
    ] = None


OnlyAFolder = Annotated[Outputs, Without(("log_requests", "timeline"))]
