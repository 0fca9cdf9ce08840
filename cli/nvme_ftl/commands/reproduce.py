# SPDX-License-Identifier: MIT
"""`reproduce`: a paper's experiments, and its figures beside ours."""

from typing import Any

from ..searches.study.reproducing import reproduce
from ..support.progress import note, warn
from . import flags

OPERATION = reproduce


def run(printing: flags.Printing, **given: Any) -> int:
    done = reproduce(**given)
    print(done.json_text if printing.json else done.summary, flush=True)
    for caution in done.cautions if printing.json else ():
        warn(caution)
    note(f"the figures and plots are in {done.folder}")
    return 0
