# SPDX-License-Identifier: MIT
"""`replay`: traces, generated loads or a fio job file, with no guest."""

from typing import Any

from ..load.replaying import replay
from . import flags, show_result

OPERATION = replay


def run(printing: flags.Printing, **given: Any) -> int:
    result, judgement = replay(**given)
    show_result.show(result, printing.json)
    return show_result.show_checks(judgement)
