# SPDX-License-Identifier: MIT
"""--baseline: every figure of a stored result, within a tolerance."""

import json
import re
from collections.abc import Sequence
from fnmatch import fnmatchcase
from fractions import Fraction
from pathlib import Path
from typing import Any

from ...support import text, units
from ...support.errors import BadInput
from .. import fields
from .verdict import Verdict

# Fields that say how a run was set up, and not how it went.
_INPUTS = ("format", "seed", "drive.", "unphysical", "precondition.from_image")
_MOST_BYTES = 256 * 2**20
_SAMPLED = "trend."  # too noisy to gate on
_TOLERANCE = re.compile(r"\s*(?:([^=\s]+)\s*=\s*)?(?:(\d{1,9}(?:\.\d{1,9})?)\s*%|any)\s*")


def _load(path: Path) -> dict[str, Any]:
    try:
        stored = json.loads(text.read_at_most(path, _MOST_BYTES), parse_constant=int)  # no NaN
    except OSError as error:
        raise BadInput(f"--baseline: cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise BadInput(f"--baseline: {path} is not JSON: {error}") from error
    if not isinstance(stored, dict) or stored.get("format") != 1:
        raise BadInput(f'--baseline: {path} is not a result.json: it lacks "format": 1')
    if stored.get("partial"):
        raise BadInput(f"--baseline: {path} is partial: its run was cut short")
    return fields.flatten(stored)


def _detail(name: str, now: float, before: float, tolerance: Fraction) -> str:
    """Describes a difference with the exact values, since rounded ones can look equal."""
    detail = f"{units.spell(name, now)} ({now}), against {units.spell(name, before)} ({before})"
    if not before:
        return detail
    percent = 100 * (now - before) / before
    change = f"{percent:+.2f}" if abs(percent) >= 0.01 or not percent else f"{percent:+.1e}"
    return f"{detail}: {change}%, where {units.number(float(100 * tolerance))}% is allowed"


class Baseline:
    def __init__(self, path: Path, tolerances: Sequence[str], known: dict[str, Any]) -> None:
        self._stored = _load(path)
        self._figures = [
            name
            for name, value in self._stored.items()
            if type(value) in (int, float) and not name.startswith((*_INPUTS, _SAMPLED))
        ]
        if not self._figures:
            raise BadInput(f"--baseline: {path} holds no figures")
        for name in self._figures:
            fields.require(name, known, f"--baseline {path}")
        rules = [self._parse_tolerance(each) for each in tolerances]
        self.patterns = [pattern for pattern, _ in rules]
        # Later rules win, and one that names fields wins over one that does not.
        self._rules = sorted(rules, key=lambda rule: rule[0] != "*")
        if all(self._tolerance(name) is None for name in self._figures):
            raise BadInput("--tolerance leaves no figure of the baseline to check")

    def _parse_tolerance(self, given: str) -> tuple[str, Fraction | None]:
        form = _TOLERANCE.fullmatch(given)
        if not form:
            raise BadInput(f"--tolerance '{given}': write 5%, or FIELD=5%, or FIELD=any")
        pattern = form[1] or "*"
        if not any(fnmatchcase(name, pattern) for name in self._figures):
            raise BadInput(f"--tolerance '{given}': the baseline has no figure like '{pattern}'")
        return pattern, Fraction(form[2]) / 100 if form[2] else None

    def _tolerance(self, name: str) -> Fraction | None:
        matching = [share for pattern, share in self._rules if fnmatchcase(name, pattern)]
        return matching[-1] if matching else Fraction(0)

    def remarks(self, result: dict[str, Any]) -> list[str]:
        """How the two runs were set up differently. The likeliest cause of a change comes first."""
        makers = "; ".join(
            f"{name} is {now} here, and {self._stored.get(name, 'not recorded')} in the baseline"
            for name, now in result.items()
            if name.startswith("made_by.") and self._stored.get(name) != now
        )
        return [f"another version or guest made the baseline: {makers}"] * bool(makers) + [
            f"{name} is {result[name]} here, and {before} in the baseline"
            for name, before in self._stored.items()
            if name.startswith(_INPUTS) and result.get(name, before) != before
        ]

    def judge(self, result: dict[str, Any]) -> list[Verdict]:
        verdicts = []
        for name in self._figures:
            tolerance = self._tolerance(name)
            if tolerance is None:
                continue
            if lack := fields.lacking_name(name, result):
                verdicts.append(Verdict("baseline", name, False, lack))
                continue
            fields.require(name, result, "--baseline")
            before, now = self._stored[name], result[name]
            change = Fraction(str(now)) - Fraction(str(before))
            passed = abs(change) <= tolerance * abs(Fraction(str(before)))
            detail = _detail(name, now, before, tolerance)
            verdicts.append(Verdict("baseline", name, passed, detail))
        return verdicts
