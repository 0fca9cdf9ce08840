# SPDX-License-Identifier: MIT
"""Gates for CI: --expect, --baseline and --junit.

checks = Checks(gates, drive.blank_result)  # before the run, so that it refuses bad input
with checks.reporting_failure():
    ...
judgement = checks.apply([result])
"""

import contextlib
import fnmatch
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from ...support import output
from ...support.errors import BadInput, Failure
from ...support.option import Option, itself
from .. import cautions, fields, trust
from .verdict import Verdict

Junit = Annotated[
    Path | None, Option("FILE", "write the verdicts as JUnit XML", Path, mark=b'name="nvme-ftl"')
]


def _baseline_file(text: str) -> Path:
    return Path(text, "result.json") if Path(text).is_dir() else Path(text)


class Gates(NamedTuple):
    """Checks, of which any that fails makes the exit status 1."""

    expect: Annotated[
        Sequence[str],
        Option(
            "'FIELD OP VALUE'",
            "such as 'host.write.latency_ns.p99 < 5ms'",
            gather=tuple,
            is_common=True,
        ),
    ] = ()
    baseline: Annotated[
        Path | None,
        Option(
            "FILE",
            "a stored result.json that this must match",
            _baseline_file,
            is_once=True,
            reads=itself,
            is_common=True,
        ),
    ] = None
    tolerance: Annotated[
        Sequence[str],
        Option(
            "[FIELD=]PERCENT",
            "how far figures may be from it, such as 5% or 'wear.*=20%' (default: 0%)",
            gather=tuple,
        ),
    ] = ()
    junit: Junit = None


class Judgement(NamedTuple):
    remarks: list[str]  # on how the baseline's run differed
    failures: list[str]  # a line for each, and none if all checks passed
    verdicts: list[Verdict]

    def lines(self) -> list[str]:
        passed = sum(verdict.passed for verdict in self.verdicts)
        total = [f"{passed} of {len(self.verdicts)} checks passed"] if self.verdicts else []
        return [*self.remarks, *self.failures, *total]


class Checks:
    def __init__(
        self,
        gates: Gates,
        blank: Callable[[], dict[str, Any]] = dict,
        has_metrics: bool = False,
        allows_empty_reads: bool = False,
    ) -> None:
        """`blank` gives a result with every field. It is called only if there are checks.

        With `has_metrics`, the run may add fields of its own.
        """
        self._junit = gates.junit
        self._judges: list[Callable[[dict[str, Any]], list[Verdict]]] = []
        self._named: list[str] = []  # the fields, or their patterns, that the user spelt out
        self._baseline = None
        if gates.tolerance and not gates.baseline:
            raise BadInput("--tolerance needs --baseline")
        if gates.expect or gates.baseline:
            from .baseline import Baseline  # these two are slow to import
            from .expectation import Expectation

            known = fields.Known(blank(), has_metrics)
            expected = [Expectation(text, known, allows_empty_reads) for text in gates.expect]
            self._judges += [each.judge for each in expected]
            self._named += [each.field for each in expected]
            if gates.baseline:
                self._baseline = Baseline(gates.baseline, gates.tolerance, known)
                self._judges.append(self._baseline.judge)
                self._named += self._baseline.patterns
        # This stands until the run ends, so that CI never finds an earlier run's report.
        self.report([Verdict("run", "run", False, "the run did not finish")])

    @contextlib.contextmanager
    def reporting_failure(self) -> Iterator[None]:
        """Wraps a run, so that JUnit hears of a failure that leaves no result."""
        try:
            yield
        except Failure as failure:
            self.report([Verdict("run", "run", False, str(failure))])
            raise

    def _expects_errors(self, flat: dict[str, Any]) -> bool:
        """Whether a check names a count of errors, and the run had some there."""
        patterns = [name for name in self._named if "errors" in name or "aborted" in name]
        counts = [name for name in flat if name.endswith((".errors", ".aborted")) and flat[name]]
        return any(fnmatch.filter(counts, pattern) for pattern in patterns)

    def _spoiler(self, flats: Sequence[dict[str, Any]]) -> str | None:
        """Returns the reason, if there is one, why no figure of the run may pass a check."""
        if flats[0].get("partial"):
            return "the result is partial"
        if self._expects_errors(fields.flatten(fields.joined(flats))):
            return None
        failed = next(filter(None, map(trust.failed_requests, flats)), None)
        return failed and f"{failed}. If that is meant, check their `errors` too"

    def apply(
        self, by_drive: Sequence[dict[str, Any]], failure: Failure | None = None
    ) -> Judgement:
        """A field is the first drive's, unless it starts with another's name.

        `failure` is how the run itself failed."""
        flats = [*map(fields.flatten, by_drive)]
        whole = fields.flatten(fields.joined(by_drive))
        verdicts = [verdict for judge in self._judges for verdict in judge(whole)]
        failures = [f"FAILED {each.name}: {each.detail}" for each in verdicts if not each.passed]
        if verdicts and (spoiler := self._spoiler(flats)):
            failures.append(f"FAILED every check: {spoiler}")
            verdicts = [
                each._replace(passed=False, detail=f"{spoiler}; {each.detail}") for each in verdicts
            ]
        doubts = [caution for result in by_drive for caution in cautions.of(result)]
        self.report([Verdict("run", "run", not failure, str(failure or "")), *verdicts], doubts)
        return Judgement(
            self._baseline.remarks(flats[0]) if self._baseline else [], failures, verdicts
        )

    def report(self, verdicts: Sequence[Verdict], doubts: Sequence[str] = ()) -> None:
        if self._junit:
            from . import junit

            output.write_atomically(self._junit, junit.render(verdicts, doubts))
