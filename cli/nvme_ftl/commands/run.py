# SPDX-License-Identifier: MIT
"""`run`: a fio job or a script in a headless guest."""

import sys
from typing import Any

from ..guest import running
from ..support.progress import note
from . import flags, show_guest

OPERATION = running.run


def run(printing: flags.Printing, **given: Any) -> int:
    echo = sys.stderr if printing.json else sys.stdout
    ran = running.run(**given, echo=echo)
    if not given["outputs"].out:
        note(f"the run's files are in {ran.outcome.folder}")
    show_guest.show(ran.outcome, printing.json)
    return show_guest.conclude(ran, has_own_status=bool(given["chosen"].script))
