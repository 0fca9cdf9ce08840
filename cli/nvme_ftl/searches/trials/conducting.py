# SPDX-License-Identifier: MIT
"""A search's folder and reports, from its start to its end."""

import contextlib
import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from ...guest import results
from ...results.checks import Checks, Gates
from ...support import files, option, output
from .findings import Findings

_Found = TypeVar("_Found", bound=Findings[Any])


class Layout(NamedTuple):
    """What a search leaves in its folder."""

    command: str  # COMMAND.json has the findings
    unharmed: Sequence[str]  # the folders of the runs with no cut or fault
    failures: str  # a pattern for the folders of failed attempts


def conduct(
    layout: Layout,
    out: Path | None,
    junit: Path | None,
    groups: Sequence[option.Group],
    prepare: Callable[[Path], Callable[[], _Found]],
) -> _Found:
    """`prepare` gets the folder, and returns the search. Its refusal leaves earlier files alone."""
    folder = out or results.unnamed_folder()
    report = f"{layout.command}.json"
    claim = files.Claim(folder, [report, *layout.unharmed, layout.failures])
    with files.owning(claim, *groups):
        checks = Checks(Gates(junit=junit))
        search = prepare(folder)
        claim.begin(keeping=[layout.failures])  # an earlier test's evidence may still be wanted
        with checks.reporting_failure():
            findings = search()
        output.write_atomically(folder / report, output.as_json(findings.as_json()))
    checks.report(findings.as_verdicts(layout.command))
    return findings


@contextlib.contextmanager
def scratch_in(folder: Path, findings: Findings[Any], more: str) -> Iterator[Path]:
    """Yields a scratch folder, and records an interruption. Files like `more` are scratch too."""
    scratch = folder / ".post-cut"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir()
    try:
        yield scratch
    except KeyboardInterrupt:
        findings.is_interrupted = True
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        for path in list(folder.glob(more)):
            path.unlink()
