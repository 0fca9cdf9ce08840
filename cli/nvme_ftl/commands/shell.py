# SPDX-License-Identifier: MIT
"""`shell`: an interactive guest."""

import sys
from pathlib import Path
from typing import Annotated

from ..drive.drive import Drive
from ..guest import inputs, job, results, work
from ..guest.options import GuestOptions
from ..results.outputs import OnlyAFolder
from ..support import files
from ..support.option import Without
from ..support.progress import note
from . import show_guest


def run(
    drives: list[Drive], guest: Annotated[GuestOptions, Without(("timeout",))], outputs: OnlyAFolder
) -> int:
    # A serial line would lose what arrives during boot, so piped commands run as a script.
    chosen = inputs.shell() if sys.stdin.isatty() else inputs.script(Path("/dev/stdin"))
    claim = results.claim(outputs.out or results.unnamed_folder(), len(drives), guest.real_clock)
    with files.owning(claim, *drives, guest):
        outcome = job.run(chosen, drives, guest, claim.folder, sys.stdout, begin=claim.begin)
        failure = work.of_script(outcome, guest, is_interactive=chosen.kind == "shell")
    show_guest.show(outcome, as_json=False)
    note(f"the run's files are in {claim.folder}")
    if failure and not outcome.status:
        note(f"error: {failure}")
    return outcome.require_whole().status or (failure.exit_status if failure else 0)
