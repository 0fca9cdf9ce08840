# SPDX-License-Identifier: MIT
"""The operation `fault-test`: its options, and its tries from the first to the findings."""

import contextlib
import functools
import shutil
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from ...drive.drive import Drive
from ...guest import booting, running
from ...guest.options import ExactGuest
from ...results.checks import Junit
from ...results.outputs import OnlyAFolder
from ...support import values
from ...support.errors import BadInput, RunFailed
from ...support.option import Option
from ...support.progress import note, showing
from ..options import Workers
from ..trials import conducting, scripts
from ..trials.workers import Pool
from . import choice, guests
from .choice import Choice
from .findings import Attempt, Findings
from .guests import Trier, Try

_UNHARMED = "unharmed"
_LAYOUT = conducting.Layout("fault-test", (_UNHARMED,), "try-[0-9]*")
# A work that a fault sends into an endless loop gets this long: a sum, and a multiple of its own.
_LEAST_TIMEOUT_S, _TIMEOUT_FACTOR = 60, 10


class FaultOptions(NamedTuple):
    """The scripts, and the faults to try."""

    check: Annotated[
        Path,
        scripts.option(
            "CHECK", "runs after each try and a restart; it gets the work's lines as $PRINTED"
        )._replace(is_required=True),
    ]
    script: Annotated[Path | None, scripts.option("WORK", "the script to run under faults")] = None
    command: running.Command = ()
    filesystem: running.FileSystem = None
    faults: Annotated[
        Sequence[str],
        Option(
            "KIND,...",
            "the kinds of --fault to try (default: error)",
            gather=choice.kinds,
            is_common=True,
        ),
    ] = ("error",)
    ops: Annotated[
        Sequence[str],
        Option("OP,...", "strike only these of read, write, trim and flush", gather=choice.ops),
    ] = choice.ALL_OPS
    tries: Annotated[
        int,
        Option(
            "N",
            "how many faults, which --seed picks (default: 20)",
            values.whole_number(1, 10**6),
            is_common=True,
        ),
    ] = 20
    same_guest: Annotated[
        bool, Option("", "run the check right after the work, with no restart")
    ] = False
    then_cut: Annotated[
        bool, Option("", "cut the power at the first flush after the fault, or as the work ends")
    ] = False
    keep_going: scripts.KeepGoing = False
    junit: Junit = None
    explicit: Sequence[str] = ()

    def validate(self) -> None:
        scripts.require_one_work(self.script, self.command, self.filesystem)
        self.require_guest_survives(self.faults)

    def require_guest_survives(self, kinds: Sequence[str]) -> None:
        if self.same_guest and (self.then_cut or "lying-flush" in kinds):
            raise BadInput("--same-guest cannot go with --then-cut or lying-flush, which end it")


def _given_fault(chosen: FaultOptions, drives: Sequence[Drive]) -> Choice | None:
    given = [Choice(index, spec) for index, each in enumerate(drives) for spec in each.faults]
    if len(given) > 1 or (given and {"faults", "ops", "tries"} & set(chosen.explicit)):
        raise BadInput("one --fault repeats a try, and takes no --faults, --ops or --tries")
    chosen.require_guest_survives([each.kind for each in given])
    return given[0] if given else None


def _kinds_by_drive(kinds: Sequence[str], drives: Sequence[Drive]) -> list[list[str]]:
    """Refuses a kind that suits none of the drives."""
    suited: list[list[str]] = [[] for _ in drives]
    for kind in kinds:
        refusals = []
        for own, drive in zip(suited, drives, strict=True):
            try:
                drive._replace(faults=[choice.spec_of(kind)]).describe()
                own.append(kind)
            except BadInput as refusal:
                refusals.append(refusal)
        if len(refusals) == len(drives):
            raise refusals[0]
    return suited


class _Search:
    def __init__(self, trier: Trier, pool: Pool, folder: Path, scratch: Path) -> None:
        """Runs the work and the check with no fault, which both must pass."""
        self._trier, self._pool, self._folder, self._scratch = trier, pool, folder, scratch
        self._unharmed = folder / _UNHARMED
        note("running the work with no fault, to see what it asks of the drive")
        started_s = time.monotonic()
        (facts,) = pool.map([Try(self._unharmed, None, trier.options.timeout_s)])
        took_s = time.monotonic() - started_s
        self._timeout_s = trier.options.timeout_s or round(
            _LEAST_TIMEOUT_S + _TIMEOUT_FACTOR * took_s
        )
        if facts.get("status"):
            logs = (self._unharmed / guests.WORK / name for name in ("console.log", guests.ERRORS))
            ending = "\n".join(filter(None, map(booting.console_ending, logs)))
            raise RunFailed(
                f"with no fault, the work exited with status {facts['status']}\n{ending}"
            )
        if facts["failure"]:
            raise RunFailed(f"with no fault, {facts['failure']}")
        self._end_ns: int = facts["end_ns"]
        for image in self._unharmed.glob("*.img"):
            image.unlink()

    def choices(self, kinds_by_drive: Sequence[Sequence[str]], ops: Sequence[str]) -> list[Choice]:
        by_drive = []
        for index in range(len(kinds_by_drive)):
            with guests.recording_of(self._unharmed, index).open() as recording:
                requests = choice.requests_in(recording, self._end_ns)
            by_drive.append([each for each in requests if each.op in ops])
        listing = (self._unharmed / guests.LISTING).read_text()
        if found := choice.ordered(by_drive, kinds_by_drive, listing, self._trier.check.seed):
            return found
        raise RunFailed("the work sends the drive no request that those faults could strike")

    def _attempt(self, one: Try, facts: dict[str, Any]) -> Attempt:
        assert one.choice
        if facts.pop("has_missed", False):
            raise RunFailed(
                f"the fault '{one.choice.spec}' never struck. The work sent no such request, or "
                "its own `ftl-stats --fault` came first, and cleared the fault or brought the cut"
            )
        attempt = Attempt(one.choice, **facts)
        if not attempt.failure:
            shutil.rmtree(one.folder)
            return attempt
        attempt.folder = kept = self._folder / one.folder.name
        shutil.rmtree(kept, ignore_errors=True)
        one.folder.rename(kept)
        attempt.failure = attempt.failure.replace(str(one.folder), str(kept))
        attempt.shell_command = scripts.shell_command(self._trier.drives, self._trier.options, kept)
        return attempt

    def try_all(self, choices: Sequence[Choice], findings: Findings, keeps_going: bool) -> None:
        listing = self._unharmed / guests.LISTING
        tries = [
            Try(self._scratch / f"try-{number}", each, self._timeout_s, listing)
            for number, each in enumerate(choices, 1)
        ]
        with showing("trying each fault", unit="tries") as progress:
            for start in range(0, len(tries), self._pool.width):
                one_round = tries[start : start + self._pool.width]
                for one, facts in zip(one_round, self._pool.map(one_round), strict=True):
                    findings.attempts.append(self._attempt(one, facts))
                    if facts["failure"] and not keeps_going:
                        return
                progress.update(len(findings.attempts), len(tries))


def _prepare(
    chosen: FaultOptions, drives: list[Drive], guest: ExactGuest, workers: Workers, folder: Path
) -> Callable[[], Findings]:
    given = _given_fault(chosen, drives)
    work = running.Work(script=chosen.script, command=chosen.command, filesystem=chosen.filesystem)
    guest = guest.with_usual_timeouts()
    job, drives, check = scripts.prepare(work, chosen.check, drives, guest)
    drives = [drive.without_faults() for drive in drives]
    kinds_by_drive = [] if given else _kinds_by_drive(chosen.faults, drives)
    watching = guest._replace(watches_errors=True)
    trier = Trier(job, drives, watching, check, chosen.same_guest, chosen.then_cut)

    def search() -> Findings:
        findings = Findings(1 if given else chosen.tries)
        with (
            conducting.scratch_in(folder, findings, f"{_UNHARMED}/.[or]*") as scratch,
            contextlib.closing(Pool(trier, workers)) as pool,
        ):
            tries = _Search(trier, pool, folder, scratch)
            choices = [given] if given else tries.choices(kinds_by_drive, chosen.ops)
            findings.possible = len(choices)
            tries.try_all(choices[: findings.planned], findings, chosen.keep_going)
        return findings

    return search


def fault_test(
    chosen: FaultOptions,
    drives: list[Drive],
    guest: ExactGuest,
    workers: Workers,
    outputs: OnlyAFolder,
) -> Findings:
    """Tries the faults, and saves the findings."""
    prepare = functools.partial(_prepare, chosen, drives, guest, workers)
    return conducting.conduct(_LAYOUT, outputs.out, chosen.junit, (chosen, *drives, guest), prepare)
