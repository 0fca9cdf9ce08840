# SPDX-License-Identifier: MIT
"""Gates for CI: --expect, --baseline and --junit.

gates = Checks(drive.blank_result, ["flash.erases == 0"])  # before the run: refuses bad input
...
status = gates.apply(result)
"""

import fnmatch
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from ...support import output
from ...support.errors import BadInput
from ...support.progress import note
from .. import cautions, fields, trust
from .verdict import Verdict


class Checks:
    def __init__(
        self,
        blank: Callable[[], dict[str, Any]],
        expectations: Sequence[str] = (),
        baseline: Path | None = None,
        tolerances: Sequence[str] = (),
        junit: Path | None = None,
        has_metrics: bool = False,
        allows_empty_reads: bool = False,
    ) -> None:
        """`blank` gives a result with every field. It is called only if there are checks.

        With `has_metrics`, the run may add fields of its own.
        """
        self._junit = junit
        self._judges: list[Callable[[dict[str, Any]], list[Verdict]]] = []
        self._named: list[str] = []  # the fields, or their patterns, that the user spelt out
        if tolerances and not baseline:
            raise BadInput("--tolerance needs --baseline")
        if expectations or baseline:
            from .baseline import Baseline
            from .expectation import Expectation

            known = fields.Known(blank(), has_metrics)
            expected = [Expectation(text, known, allows_empty_reads) for text in expectations]
            self._judges += [each.judge for each in expected]
            self._named += [each.field for each in expected]
            if baseline:
                stored = Baseline(baseline, tolerances, known)
                self._judges.append(stored.judge)
                self._named += stored.patterns
        if self._junit:
            # Stands until the run ends, so that CI never finds an earlier run's report.
            self.run_failed("the run did not finish")

    def _expects_errors(self, flat: dict[str, Any]) -> bool:
        """Whether a check names a count of errors, and the run had some there."""
        patterns = [name for name in self._named if "errors" in name or "aborted" in name]
        counts = [name for name in flat if name.endswith((".errors", ".aborted")) and flat[name]]
        return any(fnmatch.filter(counts, pattern) for pattern in patterns)

    def _spoiler(self, flats: Sequence[dict[str, Any]]) -> str | None:
        """What makes every figure of the run a wrong one to gate on."""
        if flats[0].get("partial"):
            return "the result is partial"
        if self._expects_errors(flats[0]):
            return None
        failed = next(filter(None, map(trust.failed_requests, flats)), None)
        return failed and f"{failed}. If that is meant, check their `errors` too"

    def apply(
        self,
        result: dict[str, Any],
        run_failure: str | None = None,
        other_drives: Sequence[dict[str, Any]] = (),
    ) -> int:
        """Reports each check, and returns the exit status."""
        flats = [*map(fields.flatten, (result, *other_drives))]
        verdicts = [verdict for judge in self._judges for verdict in judge(flats[0])]
        failed = [verdict for verdict in verdicts if not verdict.passed]
        for verdict in failed:
            note(f"FAILED {verdict.name}: {verdict.detail}")
        if verdicts and (spoiler := self._spoiler(flats)):
            note(f"FAILED every check: {spoiler}")
            verdicts = failed = [
                each._replace(passed=False, detail=f"{spoiler}; {each.detail}") for each in verdicts
            ]
        if verdicts:
            note(f"{len(verdicts) - len(failed)} of {len(verdicts)} checks passed")
        doubts = [each for drive in (result, *other_drives) for each in cautions.of(drive)]
        ran = Verdict("run", "run", run_failure is None, run_failure or "")
        self._write([ran, *verdicts], doubts)
        return 1 if failed or run_failure else 0

    def run_failed(self, reason: str) -> None:
        """Reports a run that left no result."""
        self._write([Verdict("run", "run", False, reason)])

    def _write(self, verdicts: list[Verdict], doubts: Sequence[str] = ()) -> None:
        if self._junit:
            from . import junit

            output.write_atomically(self._junit, junit.render(verdicts, doubts))
