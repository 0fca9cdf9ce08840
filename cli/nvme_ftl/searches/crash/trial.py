# SPDX-License-Identifier: MIT
"""A crash test from start to end. States are made, checked and removed a round at a time."""

import bisect
import contextlib
import itertools
import shutil
from collections.abc import Iterator, Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path
from typing import NamedTuple

from ...support import client
from ...support.errors import BadInput, RunFailed
from ...support.progress import note, showing
from ..options import Workers
from ..trials.check import Check, PostCut, whole_lines
from ..trials.conducting import scratch_in
from ..trials.workers import Pool
from . import choice, shrinking, state, zones
from .findings import Attempt, Findings, lost_writes, tears_a_page
from .guests import Work
from .images import Contents, Images
from .state import Loss, State

KINDS = ("drive", "allowed", "both")
_PHYSICAL_SHARE = 4  # with both kinds, one state in so many
_MOST_REPEATS = 100  # in a row, after which the work is taken to leave no other state
_HISTORIES = "work/.history*"


class Plan(NamedTuple):
    work: Work
    check: Check
    folder: Path
    state_count: int
    kinds: str = "both"
    keeps_going: bool = False
    workers: Workers = Workers()


class _Candidate(NamedTuple):
    post_cut: PostCut
    state: State | None  # None for a physical cut
    contents: Contents

    @property
    def key(self) -> object:
        """Equal contents need another check once the work has printed more promises."""
        return (
            self.post_cut.folder
            if None in self.contents
            else (self.contents, len(self.post_cut.printed))
        )


def _keep(attempt: Attempt, post_cut: PostCut, folder: Path, taken: Sequence[Attempt] = ()) -> None:
    names = (f"cut-{post_cut.time_ns}ns" + f"-{n}" * (n > 1) for n in itertools.count(1))
    kept = next(
        folder / name for name in names if all(each.folder != folder / name for each in taken)
    )
    shutil.rmtree(kept, ignore_errors=True)
    (post_cut.folder / "printed.txt").write_bytes(post_cut.printed)
    attempt.folder = post_cut.folder.rename(kept)
    attempt.failure = str(attempt.failure).replace(str(post_cut.folder), str(kept))


class _Trial:
    def __init__(self, plan: Plan, findings: Findings, scratch: Path, checkers: Pool) -> None:
        self._plan, self._findings, self._scratch = plan, findings, scratch
        self._checkers = checkers
        note("running the work with no cut, to see what it writes")
        self._descriptions = [drive.describe() for drive in plan.work.drives]
        self.history, data = plan.work.observe(self._descriptions, plan.folder / "work")
        if not self.history.has_changes_to_cut():
            raise RunFailed("the work writes nothing to the drive for a cut to interrupt")
        self._console = (plan.folder / "work/console.log").read_bytes()
        self._images = Images(self.history, plan.work.drives_at_start(), data, scratch)
        self._ends_ns = self.history.interval_ends_ns()
        self._names = itertools.count()
        self._failures: dict[object, str | None] = {}  # by the key of each that was checked
        self._owners: str | None = None
        self._width = checkers.width
        findings.intervals = len(self._ends_ns)

    def _make(self, chosen: State) -> _Candidate:
        folder = self._scratch / f"state{next(self._names)}"
        folder.mkdir()
        printed = whole_lines(self._console, self.history.printed_bytes(chosen.time_ns))
        return _Candidate(
            PostCut(chosen.time_ns, folder, printed), chosen, self._images.make(chosen, folder)
        )

    def _failures_in(self, candidates: Sequence[_Candidate]) -> list[str | None]:
        post_cuts = [each.post_cut for each in candidates]
        failures = self._checkers.map(post_cuts)
        self._failures |= {
            each.key: failure for each, failure in zip(candidates, failures, strict=True)
        }
        return failures

    def require_sound_check(self) -> None:
        uncut = self._make(State(self.history.end_ns, ()))
        if failure := self._checkers.map([uncut.post_cut._replace(may_cut_recovery=False)])[0]:
            kept = self._plan.folder / "uncut"
            shutil.rmtree(kept, ignore_errors=True)
            raise RunFailed(
                "the check fails with no cut, on all that the work wrote, so this is no crash bug: "
                + failure.replace(
                    str(uncut.post_cut.folder), str(uncut.post_cut.folder.rename(kept))
                )
            )
        self._failures[uncut.key] = None
        shutil.rmtree(uncut.post_cut.folder)

    def _shrunk(self, failed: _Candidate, failure: str) -> tuple[_Candidate, str, bool]:
        """A physical cut stays as it is, unless the allowed state that it amounts to fails too."""
        smallest, smallest_failure = failed, failure

        def fails(losses: Sequence[Loss]) -> bool:
            nonlocal smallest, smallest_failure
            tried = self._make(
                zones.narrowed(self.history, state.state_of(failed.post_cut.time_ns, losses))
            )
            has_passed = tried.key in self._failures and not self._failures[tried.key]
            its_failure = None if has_passed else self._failures_in([tried])[0]
            shutil.rmtree((smallest if its_failure else tried).post_cut.folder)
            if its_failure:
                smallest, smallest_failure = tried, its_failure
            progress.update(next(tries))
            return bool(its_failure)

        tries = itertools.count(1)
        with showing("shrinking the failure", unit="states") as progress:
            start = failed.state or self._images.state_in(
                failed.post_cut.folder, failed.post_cut.time_ns
            )
            is_smallest = (
                bool(failed.state or fails(start.losses))
                and shrinking.shrink(start.losses, fails)[1]
            )
        return smallest, smallest_failure, is_smallest

    def _note_failure(self, attempt: Attempt, failed: _Candidate, shrinks: bool) -> None:
        if shrinks:
            try:
                failed, attempt.failure, attempt.is_smallest = self._shrunk(
                    failed, str(attempt.failure)
                )
            except KeyboardInterrupt:
                attempt.failure = str(attempt.failure).partition("\n")[0]  # its files are gone
                raise
        _keep(attempt, failed.post_cut, self._plan.folder, self._findings.attempts)
        if failed.state:
            losses = failed.state.losses
            attempt.lose = state.spell(self.history, losses)
            attempt.sent = len(self.history.sent_before(attempt.time_ns))
            if losses and self._owners is None:
                self._owners = self._plan.work.owners(self._scratch / "owners")
            attempt.lost = lost_writes(self.history, losses, self._owners or "")
            attempt.tears_a_page = tears_a_page(self.history, losses)

    def _record(self, tried: _Candidate, failure: str | None, is_distinct: bool) -> Attempt:
        lose = state.spell(self.history, tried.state.losses) if tried.state else None
        self._findings.attempts.append(Attempt(tried.post_cut.time_ns, lose, failure, is_distinct))
        self._findings.intervals_tried.add(
            bisect.bisect_left(self._ends_ns, tried.post_cut.time_ns)
        )
        return self._findings.attempts[-1]

    def check_round(self, candidates: Sequence[_Candidate], may_shrink: bool = True) -> bool:
        """Returns whether to go on. Only the first failure is shrunk."""
        fresh = list(
            {
                each.key: each for each in reversed(candidates) if each.key not in self._failures
            }.values()
        )
        self._failures_in(fresh)
        for each in candidates:
            is_first = not self._findings.failures
            attempt = self._record(each, self._failures[each.key], each in fresh)
            if attempt.failure and attempt.is_distinct:
                self._note_failure(attempt, each, is_first and may_shrink)
            else:
                shutil.rmtree(each.post_cut.folder)
            if attempt.failure and not self._plan.keeps_going:
                return False
        return True

    def given_round(self, time_ns: int, lose: str) -> list[_Candidate]:
        given = state.parse(self.history, time_ns, lose)
        if (allowed := zones.widened(self.history, given)) != given:
            raise BadInput(
                "--lose: a zone keeps a prefix of its changes, and only so many zones stay active. "
                f"The nearest such state is --lose {state.spell(self.history, allowed.losses)}"
            )
        return [self._make(given)]

    def _allowed_rounds(self, count: int) -> Iterator[list[_Candidate]]:
        states = choice.allowed_states(self.history, self._plan.check.seed)
        seen: set[int] = set()
        repeats = 0
        with ThreadPool(self._checkers.jobs, client.inheriting()) as threads:
            while count and repeats < _MOST_REPEATS:
                chosen: dict[object, _Candidate] = {}
                while (
                    lacking := min(self._width, count) - len(chosen)
                ) and repeats < _MOST_REPEATS:
                    drawn = list(itertools.islice(states, lacking))
                    new = [each for each in dict.fromkeys(drawn) if hash(each) not in seen]
                    seen.update(map(hash, new))
                    repeats += len(drawn) - len(new) if drawn else _MOST_REPEATS
                    for each in threads.map(self._make, new, 1):
                        if (
                            each.key in self._failures
                            or chosen.setdefault(each.key, each) is not each
                        ):
                            shutil.rmtree(each.post_cut.folder)
                            repeats += 1
                        else:
                            repeats = 0
                count -= len(chosen)
                yield list(chosen.values())
        self._findings.is_exhausted = count > 0

    def _physical_rounds(self, count: int) -> Iterator[list[_Candidate]]:
        times_ns = choice.physical_cuts_ns(self.history, count, self._plan.check.seed)
        batch = self._plan.work.cuts_that_fit(self._descriptions, self.history, self._scratch)
        for start in range(0, len(times_ns), batch):
            post_cuts = self._plan.work.cut_at(
                times_ns[start : start + batch], self._scratch / "cuts"
            )
            for first in range(0, len(post_cuts), self._width):
                yield [
                    _Candidate(each, None, self._images.contents(each.folder))
                    for each in post_cuts[first : first + self._width]
                ]

    def rounds(self) -> Iterator[list[_Candidate]]:
        """Allowed states come first, as they find more. Physical cuts make up the rest."""
        plan = self._plan
        physical = {
            "drive": plan.state_count,
            "allowed": 0,
            "both": plan.state_count // _PHYSICAL_SHARE,
        }[plan.kinds]
        yield from self._allowed_rounds(plan.state_count - physical)
        if plan.kinds != "allowed":
            yield from self._physical_rounds(plan.state_count - len(self._findings.attempts))


def _checkers(plan: Plan) -> contextlib.closing[Pool]:
    return contextlib.closing(Pool(plan.check, plan.workers))


def search(plan: Plan) -> Findings:
    findings = Findings(plan.state_count)
    with scratch_in(plan.folder, findings, _HISTORIES) as scratch, _checkers(plan) as checkers:
        trial = _Trial(plan, findings, scratch, checkers)
        trial.require_sound_check()
        with showing("checking after each cut", unit="states") as progress:
            for candidates in trial.rounds():
                if not trial.check_round(candidates):
                    break
                progress.update(len(findings.attempts), plan.state_count)
    return findings


def repeat(plan: Plan, time_ns: int, lose: str | None) -> Findings:
    """Tries one physical cut, or with `lose`, one allowed state."""
    findings = Findings(1)
    with scratch_in(plan.folder, findings, _HISTORIES) as scratch, _checkers(plan) as checkers:
        if lose is not None:
            trial = _Trial(plan, findings, scratch, checkers)
            trial.check_round(trial.given_round(time_ns, lose), may_shrink=False)
            return findings
        post_cuts = plan.work.cut_at([time_ns], scratch / "cuts")
        (failure,) = checkers.map(post_cuts)
        findings.attempts.append(Attempt(time_ns, None, failure))
        if failure:
            _keep(findings.attempts[0], post_cuts[0], plan.folder)
    return findings
