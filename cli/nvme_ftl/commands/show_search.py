# SPDX-License-Identifier: MIT
"""Prints what `crash-test` or `fault-test` found, with the command that repeats each failure."""

import json
import shlex
import signal
import sys
from collections.abc import Collection
from typing import Any

from ..building import core
from ..searches.trials.findings import Attempt, Findings
from ..support.progress import note

_WITH_A_VALUE = ("--out", "--jobs", "--junit", "--scheduler")
_ALONE = ("--keep-going", "--json")


def _repeating_command(failure: Attempt, unrepeated: Collection[str]) -> str:
    kept = []
    end = sys.argv.index("--") if "--" in sys.argv else len(sys.argv)
    words = iter(sys.argv[1:end])
    for word in words:
        if word in unrepeated:
            next(words)
        elif word.partition("=")[0] not in (*unrepeated, *_ALONE):
            kept.append(word)
    drives_ends = [*(at for at, word in enumerate(kept) if word == "--next-drive"), len(kept)]
    at = drives_ends[failure.drive]
    return shlex.join(
        [core.command_name(), *kept[:at], *failure.flags, *kept[at:], *sys.argv[end:]]
    )


def show(findings: Findings[Any], as_json: bool, of_the_search: Collection[str]) -> int:
    """Returns the exit status. `of_the_search` has the flags that a repeat leaves out."""
    words = sys.stderr if as_json else sys.stdout
    for failure in findings.failures:
        command = _repeating_command(failure, (*of_the_search, *_WITH_A_VALUE))
        print(f"{failure.story()}\nTo repeat it:\n  {command}\n", file=words)
    print(findings.summary(), file=words)
    if as_json:
        print(json.dumps(findings.as_json(), indent=2))
    if findings.is_interrupted:
        note("interrupted")
        return 128 + signal.SIGINT
    return 1 if findings.failures else 0
