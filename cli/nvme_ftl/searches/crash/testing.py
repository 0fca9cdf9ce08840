# SPDX-License-Identifier: MIT
"""The operation `crash-test`: its options and its files."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from ...drive import times
from ...drive.drive import Drive
from ...guest import running
from ...guest.options import ExactGuest
from ...results.checks import Junit
from ...results.outputs import OnlyAFolder
from ...support import values
from ...support.errors import BadInput
from ...support.option import Option, Without
from ..options import Workers
from ..trials import conducting, scripts
from . import state, trial
from .findings import Findings
from .guests import Work

_LAYOUT = conducting.Layout("crash-test", ("work", "uncut"), "cut-*ns*")


class CrashOptions(NamedTuple):
    """The scripts, and the states to try."""

    check: Annotated[
        Path,
        scripts.option(
            "CHECK",
            "runs after each cut and a new boot; it gets the work's lines as input and $PRINTED",
        )._replace(is_required=True),
    ]
    script: Annotated[Path | None, scripts.option("WORK", "the script to interrupt")] = None
    command: running.Command = ()
    filesystem: running.FileSystem = None
    cuts: Annotated[
        int,
        Option(
            "N",
            "how many states, which --seed picks (default: 20)",
            values.whole_number(1, 10**6),
            is_common=True,
        ),
    ] = 20
    at: Annotated[
        int | None, Option("TIME", "repeat one cut", times.span_ns, unit="ns", is_common=True)
    ] = None
    lose: Annotated[
        str | None,
        Option(
            "WRITES", "with --at: lose just these, as a failure lists them", state.check_spelling
        ),
    ] = None
    states: Annotated[
        str | None,
        Option(
            "KIND",
            "what this drive would keep, all that NVMe allows, or some of each (default: both)",
            choices=trial.KINDS,
        ),
    ] = None
    cut_recovery: Annotated[
        bool, Option("", "also cut the power during each check, and check again")
    ] = False
    keep_going: scripts.KeepGoing = False
    junit: Junit = None
    explicit: Sequence[str] = ()

    def validate(self) -> None:
        scripts.require_one_work(self.script, self.command, self.filesystem)
        if self.at is not None and "cuts" in self.explicit:
            raise BadInput("give --cuts or --at, not both")
        if self.lose is not None and self.at is None:
            raise BadInput("--lose needs --at, the instant of the cut")
        if self.at is not None and self.states not in (
            None,
            "drive" if self.lose is None else "allowed",
        ):
            raise BadInput(
                "--at repeats the drive's own cut, or with --lose an allowed state. Drop --states"
            )


def _prepare(
    chosen: CrashOptions, drives: list[Drive], guest: ExactGuest, workers: Workers, folder: Path
) -> Callable[[], Findings]:
    work = running.Work(script=chosen.script, command=chosen.command, filesystem=chosen.filesystem)
    job, bases, check = scripts.prepare(work, chosen.check, drives, guest)
    plan = trial.Plan(
        Work(job, bases, guest),
        check._replace(cuts_recovery=chosen.cut_recovery),
        folder,
        chosen.cuts,
        chosen.states or "both",
        chosen.keep_going,
        workers,
    )

    def search() -> Findings:
        findings = (
            trial.search(plan) if chosen.at is None else trial.repeat(plan, chosen.at, chosen.lose)
        )
        for failed in findings.failures:
            if failed.folder:
                failed.shell_command = scripts.shell_command(drives, guest, failed.folder)
        return findings

    return search


def crash_test(
    chosen: CrashOptions,
    drives: Annotated[list[Drive], Without(("fault",))],
    guest: ExactGuest,
    workers: Workers,
    outputs: OnlyAFolder,
) -> Findings:
    """Tries the states, and saves the findings."""
    prepare = functools.partial(_prepare, chosen, drives, guest, workers)
    return conducting.conduct(_LAYOUT, outputs.out, chosen.junit, (chosen, *drives, guest), prepare)
