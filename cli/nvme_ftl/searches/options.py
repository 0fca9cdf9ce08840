# SPDX-License-Identifier: MIT
"""The options that say where a search's many runs are made."""

from typing import Annotated, NamedTuple

from ..support import values
from ..support.option import Option


class Workers(NamedTuple):
    """Where the runs are made."""

    jobs: Annotated[int | None, Option("N", "runs at once (default: one a core)", values.count)] = (
        None
    )
    scheduler: Annotated[
        str | None, Option("ADDRESS", "run on this Dask cluster, not on this machine")
    ] = None
