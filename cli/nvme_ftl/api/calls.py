# SPDX-License-Identifier: MIT
"""The calls. Where its command would exit with another status than 0, a call raises."""

import contextlib
import json
import os
import tempfile
import warnings
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any, TypeVar

from ..support import client
from ..support.errors import Caution, Failure, RunFailed
from . import keywords
from .results import Comparison, CrashReport, FaultReport, Result, table

if TYPE_CHECKING:
    from ..guest.running import Ran
    from ..searches.trials.findings import Findings

_LINES_SHOWN = 20
_Returned = TypeVar("_Returned")


class _Listener(client.Client):
    def __init__(self) -> None:
        super().__init__()
        self.notes: list[str] = []
        self.warnings: list[str] = []

    def note(self, message: str) -> None:
        self.notes.append(message)

    def warn(self, message: str) -> None:
        super().warn(message)
        self.warnings.append(message)


@contextlib.contextmanager
def _listening() -> Iterator[_Listener]:
    token = client.current.set(listener := _Listener())
    try:
        yield listener
    finally:
        client.current.reset(token)


def _unless(failure: Failure | None, returned: _Returned, doubts: Iterable[str] = ()) -> _Returned:
    for caution in doubts:
        warnings.warn(caution, Caution, stacklevel=3)
    if failure:
        failure.result = returned
        raise failure
    return returned


def _failure(reasons: list[str]) -> Failure | None:
    return RunFailed("\n".join(reasons)) if reasons else None


def replay(*traces: keywords.File, **given: Any) -> Result:
    """Runs traces, a `workload` or a `fio` job file on a drive, with no guest."""
    from ..load.replaying import replay as operation

    with _listening() as heard:
        arguments = keywords.arguments(operation, {"trace": traces} | given)
        measured, judgement = operation(**arguments)
    notes = heard.notes + judgement.lines()
    result = Result(measured.text, notes, heard.warnings, arguments["outputs"].out)
    return _unless(_failure(judgement.failures), result, result.cautions)


def run(**given: Any) -> Result:
    """Runs a `fio` job file or a `script` in a Linux guest. The first call builds QEMU."""
    from ..guest.running import run as operation

    with _listening() as heard:
        ran = operation(**keywords.arguments(operation, given))
    return _unless(*_of_guest(ran, heard))


def exec(command: keywords.Command, /, input: str | bytes = b"", **given: Any) -> Result:
    """Runs a command of the host's in a guest, on the drive. The result has its `stdout`."""
    from ..guest.host_view import Streams
    from ..guest.running import execute as operation

    with _listening() as heard, contextlib.ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in Streams._fields]
        os.pwrite(files[0].fileno(), input.encode() if isinstance(input, str) else input, 0)
        arguments = keywords.arguments(operation, {"command": command} | given)
        ran = operation(**arguments, streams=Streams(*(file.fileno() for file in files)))
        for file in files:
            file.seek(0)
        _, stdout, stderr = (file.read().decode(errors="replace") for file in files)
    failure, result, doubts = _of_guest(ran, heard)
    result.stdout, result.stderr = stdout, stderr
    if failure and ran.outcome.status:
        failure = RunFailed("\n".join([str(failure), *stderr.splitlines()[-_LINES_SHOWN:]]))
    return _unless(failure, result, doubts)


def _of_guest(ran: "Ran", heard: _Listener) -> tuple[Failure | None, Result, list[str]]:
    outcome, judgement, failure = ran
    if outcome.stop and outcome.stop.is_interrupt:
        raise KeyboardInterrupt
    first, *others = results = [
        Result(
            (each / "result.json").read_text(),
            heard.notes + judgement.lines(),
            heard.warnings,
            each,
        )
        for each in outcome.drive_folders
    ]
    first.next_drives = others
    first.status = outcome.status
    doubts = [caution for each in results for caution in each.cautions]
    return failure or _failure(judgement.failures), first, doubts


def compare(*traces: keywords.File, **given: Any) -> Comparison:
    """Runs every combination of `vary`, such as {"gc.policy": ["greedy", "fifo"]}, on all cores."""
    from ..searches.sweep.comparing import compare as operation

    with _listening() as heard:
        comparison = operation(**keywords.arguments(operation, {"trace": traces} | given))
        comparison.require_columns()
    heading, *rows = comparison.as_rows()
    outcomes = comparison.outcomes
    results = [
        Result(json.dumps(each.result), each.notes, each.warnings, each.folder)
        if each.result
        else None
        for each in outcomes
    ]
    returned = Comparison(
        table(dict(zip(map(str, heading), row, strict=True)) for row in rows),
        results,
        comparison.as_table(),
        heard.notes + comparison.remarks(),
        list(dict.fromkeys([*heard.warnings, *(w for each in outcomes for w in each.warnings)])),
        comparison.cautions,
    )
    failed = [f"{each.run.label}: {each.failure}" for each in outcomes if each.failure]
    return _unless(_failure(failed), returned, comparison.cautions)


def _of_search(found: "Findings[Any]") -> tuple[Any, list[str]]:
    """Returns a table of the attempts, and the story of each that failed."""
    if found.is_interrupted:
        raise KeyboardInterrupt(found.summary())
    failures = [f"{each.story()}\nTo repeat it: {' '.join(each.flags)}" for each in found.failures]
    return table(each.as_json() for each in found.attempts), failures


def crash_test(**given: Any) -> CrashReport:
    """Runs a `script` under repeated power cuts, and a `check` after each."""
    from ..searches.crash.testing import crash_test as operation

    with _listening() as heard:
        found = operation(**keywords.arguments(operation, given))
    cuts, failures = _of_search(found)
    returned = CrashReport(
        found.planned, found.distinct, cuts, failures, heard.notes, heard.warnings
    )
    return _unless(_failure(failures), returned)


def fault_test(**given: Any) -> FaultReport:
    """Runs a `script` under one fault after another, and a `check` after each."""
    from ..searches.faults.testing import fault_test as operation

    with _listening() as heard:
        found = operation(**keywords.arguments(operation, given))
    tries, failures = _of_search(found)
    returned = FaultReport(found.possible, tries, failures, heard.notes, heard.warnings)
    return _unless(_failure(failures), returned)
