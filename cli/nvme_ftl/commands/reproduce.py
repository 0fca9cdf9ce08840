# SPDX-License-Identifier: MIT
"""`reproduce`: a paper's experiments or real drives' loads, and their figures beside ours."""

from typing import Any

from ..results.outputs import Outputs
from ..searches.options import Workers
from ..searches.scorecard import scoring
from ..searches.study.reproducing import Reproduced, StudyOptions, reproduce
from ..support.errors import BadInput
from ..support.progress import note, warn
from . import flags

OPERATION = reproduce


def _score_drives(chosen: StudyOptions, workers: Workers, outputs: Outputs) -> Reproduced:
    if chosen._replace(experiment=(), full=False) != StudyOptions(scoring.NAME):
        raise BadInput("`reproduce drives` has loads of its own: give only --experiment and --full")
    return scoring.reproduce(chosen.experiment, chosen.full, workers.jobs, outputs.out)


def run(printing: flags.Printing, **given: Any) -> int:
    is_scorecard = given["chosen"].study == scoring.NAME
    done = _score_drives(**given) if is_scorecard else reproduce(**given)
    print(done.json_text.rstrip() if printing.json else done.summary, flush=True)
    for caution in done.cautions if printing.json else ():
        warn(caution)
    note(f"the figures and plots are in {done.folder}")
    return 0
