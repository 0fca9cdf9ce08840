# SPDX-License-Identifier: MIT
"""Prints a result."""

from collections.abc import Sequence

from ..results import cautions, summary
from ..results.checks import Judgement
from ..results.result import Result
from ..support.progress import note


def show(result: Result, as_json: bool, more_facts: Sequence[list[str]] = ()) -> None:
    """Prints the result as JSON, or its summary. Cautions go to standard error either way."""
    text = result.text.rstrip("\n") if as_json else summary.render(result.tree, more_facts)
    print(text, flush=True)
    cautions.warn(result.tree)


def show_checks(judgement: Judgement) -> int:
    """Returns the exit status."""
    for line in judgement.lines():
        note(line)
    return int(bool(judgement.failures))
