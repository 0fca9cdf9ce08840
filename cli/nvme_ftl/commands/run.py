# SPDX-License-Identifier: MIT
"""`run`: a fio job or a script in a headless guest."""

import signal
import sys
from typing import Any

from ..guest import running
from ..support.progress import note
from . import flags, show_guest, show_result

OPERATION = running.run


def run(printing: flags.Printing, **given: Any) -> int:
    echo = sys.stderr if printing.json else sys.stdout
    outcome, judgement, fault = running.run(**given, echo=echo)
    if not given["outputs"].out:
        note(f"the run's files are in {outcome.folder}")
    show_guest.show(outcome, printing.json)
    if fault:
        note(f"error: {fault}")
    status = show_result.show_checks(judgement)
    if outcome.stop and outcome.stop.is_interrupt:
        return 128 + signal.SIGINT
    return (given["chosen"].script and outcome.status) or (fault.exit_status if fault else status)
