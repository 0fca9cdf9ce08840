# SPDX-License-Identifier: MIT
"""Gates for CI: --expect, --baseline and --junit.

gates = checks.Checks(args, drive.blank_result)  # before the run: refuses bad input
...
status = gates.apply(result)
"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from .. import fields, output
from ..errors import BadInput
from ..progress import note
from .verdict import Verdict


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("checks (exit status 1 if any fails)")
    group.add_argument(
        "--expect",
        action="append",
        default=[],
        metavar="'FIELD OP VALUE'",
        help="such as 'host.write.latency_ns.p99 < 5ms'",
    )
    group.add_argument(
        "--baseline", type=Path, metavar="FILE", help="a stored result.json that this must match"
    )
    group.add_argument(
        "--tolerance",
        action="append",
        default=[],
        metavar="[FIELD=]PERCENT",
        help="how far figures may be from it, such as 5%% or 'wear.*=20%%' (default: 0%%)",
    )
    group.add_argument("--junit", type=Path, metavar="FILE", help="write the checks as JUnit XML")


class Checks:
    def __init__(
        self,
        args: argparse.Namespace,
        blank: Callable[[], dict[str, Any]],
        has_metrics: bool = False,
    ) -> None:
        """`blank` gives a result with every field. It is called only if there are checks.

        With `has_metrics`, the run may add fields of its own.
        """
        self._junit: Path | None = args.junit
        self._judges: list[Callable[[dict[str, Any]], list[Verdict]]] = []
        if args.tolerance and not args.baseline:
            raise BadInput("--tolerance needs --baseline")
        if args.expect or args.baseline:
            from .baseline import Baseline
            from .expectation import Expectation

            known = fields.Known(blank(), has_metrics)
            self._judges += [Expectation(text, known).judge for text in args.expect]
            if args.baseline:
                self._judges.append(Baseline(args.baseline, args.tolerance, known).judge)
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
