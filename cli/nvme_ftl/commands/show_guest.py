# SPDX-License-Identifier: MIT
"""Prints what a guest's drives measured."""

import json
import signal

from ..guest import cpu_load
from ..guest.outcome import Outcome
from ..guest.running import Ran
from ..results import cautions, summary
from ..results.result import Result
from ..support.progress import note
from . import show_result


def show(outcome: Outcome, as_json: bool) -> None:
    """Prints each drive's summary, or the first one's JSON."""
    for index, place in enumerate(outcome.drive_folders):
        text = (place / "result.json").read_text()
        load = cpu_load.read(place)
        if outcome.drive_count > 1 and not as_json:
            print(("\n" if index else "") + f"/dev/nvme{index}n1: ", end="")
        if index and as_json:
            cautions.warn(json.loads(text))
        else:
            cpus = [["guest CPU" + "s" * (len(load.cpus) > 1), load.summary()]] if load else []
            show_result.show(Result(text), as_json, cpus)
        if (place / "lateness.json").exists():
            lateness = json.loads((place / "lateness.json").read_text())
            if lateness["requests"]:
                note(f"/dev/nvme{index}n1: {summary.lateness(lateness)}")
    if outcome.cut_ns is not None:
        note(f"the power was cut {outcome.cut_ns:,} ns into the job")


def conclude(ran: Ran, has_own_status: bool) -> int:
    """Says what failed, and returns the exit status. A script's or a command's own comes first."""
    outcome, judgement, failure = ran
    if failure:
        note(f"error: {failure}")
    of_checks = show_result.show_checks(judgement)
    if outcome.stop and outcome.stop.is_interrupt:
        return 128 + signal.SIGINT
    if has_own_status and outcome.status:
        return outcome.status
    return failure.exit_status if failure else of_checks
