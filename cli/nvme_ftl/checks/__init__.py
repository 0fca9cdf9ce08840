# SPDX-License-Identifier: MIT
"""Gates for CI: --expect, --baseline and --junit.

gates = Checks(drive.blank_result, ["flash.erases == 0"])  # before the run: refuses bad input
...
status = gates.apply(result)
"""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from .. import fields, output
from ..errors import BadInput
from ..progress import note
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
    ) -> None:
        """`blank` gives a result with every field. It is called only if there are checks.

        With `has_metrics`, the run may add fields of its own.
        """
        self._junit = junit
        self._judges: list[Callable[[dict[str, Any]], list[Verdict]]] = []
        if tolerances and not baseline:
            raise BadInput("--tolerance needs --baseline")
        if expectations or baseline:
            from .baseline import Baseline
            from .expectation import Expectation

            known = fields.Known(blank(), has_metrics)
            self._judges += [Expectation(text, known).judge for text in expectations]
            if baseline:
                self._judges.append(Baseline(baseline, tolerances, known).judge)
        if self._junit:
            if self._junit.is_dir():
                raise BadInput(f"--junit: {self._junit} is a folder; name a file")
            output.prepare_folder(self._junit.parent, "--junit")
            # Stands until the run ends, so that CI never finds an earlier run's report.
            self.run_failed("the run did not finish")

    def apply(self, result: dict[str, Any], run_failure: str | None = None) -> int:
        """Reports each check, and returns the exit status."""
        flat = fields.flatten(result)
        verdicts = [verdict for judge in self._judges for verdict in judge(flat)]
        if result.get("partial"):
            verdicts = [
                v._replace(passed=False, detail=f"the result is partial; {v.detail}")
                for v in verdicts
            ]
        failed = [verdict for verdict in verdicts if not verdict.passed]
        for verdict in failed:
            note(f"FAILED {verdict.name}: {verdict.detail}")
        if verdicts:
            note(f"{len(verdicts) - len(failed)} of {len(verdicts)} checks passed")
        self._write([Verdict("run", "run", run_failure is None, run_failure or ""), *verdicts])
        return 1 if failed or run_failure else 0

    def run_failed(self, reason: str) -> None:
        """Reports a run that left no result."""
        self._write([Verdict("run", "run", False, reason)])

    def _write(self, verdicts: list[Verdict]) -> None:
        if self._junit:
            from . import junit

            output.write_atomically(self._junit, junit.render(verdicts))
