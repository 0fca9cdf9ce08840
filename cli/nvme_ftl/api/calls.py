# SPDX-License-Identifier: MIT
"""The four calls. Where its command would exit with another status than 0, a call raises."""

import contextlib
import json
import warnings
from collections.abc import Iterable, Iterator
from typing import TypeVar, Unpack

from ..results import cautions
from ..support import client
from ..support.errors import Caution, Failure, RunFailed
from . import flags, keywords
from .results import Comparison, CrashReport, Result, table, warnings_among

_Returned = TypeVar("_Returned")


class _Listener(client.Client):
    def __init__(self) -> None:
        self.notes: list[str] = []

    def note(self, message: str) -> None:
        self.notes.append(message)


@contextlib.contextmanager
def _listening() -> Iterator[list[str]]:
    listener, before = _Listener(), client.current
    client.current = listener
    try:
        yield listener.notes
    finally:
        client.current = before


def _unless(failure: Failure | None, returned: _Returned, doubts: Iterable[str] = ()) -> _Returned:
    for caution in doubts:
        warnings.warn(caution, Caution, stacklevel=3)
    if failure:
        failure.result = returned
        raise failure
    return returned


def _failed_checks(status: int, notes: list[str]) -> Failure | None:
    failed = [note for note in notes if note.startswith("FAILED ")]
    return RunFailed("\n".join(failed)) if status else None


def replay(*traces: keywords.File, **given: Unpack[keywords.Replay]) -> Result:
    """Runs traces, a `workload` or a `fio` job file on a drive, with no guest."""
    from ..commands import replay as command

    with _listening() as notes:
        args = flags.parse(command.add_arguments, {"trace": traces} | dict(given), keywords.Replay)
        result, gates = command.execute(args)
        failure = _failed_checks(gates.apply(result.tree), notes)
    return _unless(failure, Result(result.text, notes, args.out), result.cautions)


def run(**given: Unpack[keywords.Run]) -> Result:
    """Runs a `fio` job file or a `script` in a Linux guest. The first call builds QEMU."""
    from ..commands import run as command
    from ..guest import results

    with _listening() as notes:
        ran = command.execute(flags.parse(command.add_arguments, given, keywords.Run), None)
        if ran.outcome.stop and ran.outcome.stop.is_interrupt:
            raise KeyboardInterrupt
        status = ran.apply_checks()
        failure = ran.fault or _failed_checks(status, notes)
    folders = [results.drive_folder(ran.outcome.folder, index) for index in range(ran.drive_count)]
    first, *others = (Result((each / "result.json").read_text(), notes, each) for each in folders)
    first.next_drives = others
    return _unless(failure, first, [said for each in (first, *others) for said in each.cautions])


def compare(*traces: keywords.File, **given: Unpack[keywords.Compare]) -> Comparison:
    """Runs every combination of `vary`, such as {"gc.policy": ["greedy", "fifo"]}, on all cores."""
    from ..commands import compare as command

    with _listening() as notes:
        args = flags.parse(command.add_arguments, {"trace": traces} | dict(given), keywords.Compare)
        comparison, outcomes = command.execute(args)
        command.conclude(args, outcomes)
    heading, *rows = comparison.as_rows()
    results = [
        Result(json.dumps(each.result), each.notes, each.folder) if each.result else None
        for each in outcomes
    ]
    doubts = cautions.of_many((each.run.label, each.cautions) for each in outcomes)
    said = [*warnings_among(notes), *(w for each in results if each for w in each.warnings)]
    failed = [f"{each.run.label}: {each.failure}" for each in outcomes if each.failure]
    return _unless(
        RunFailed("\n".join(failed)) if failed else None,
        Comparison(
            table(dict(zip(map(str, heading), row, strict=True)) for row in rows),
            results,
            comparison.as_table(),
            notes,
            list(dict.fromkeys(said)),
            doubts,
        ),
        doubts,
    )


def crash_test(**given: Unpack[keywords.CrashTest]) -> CrashReport:
    """Runs a `script` under repeated power cuts, and a `check` after each."""
    from ..commands import crash_test as command

    with _listening() as notes:
        found = command.execute(flags.parse(command.add_arguments, given, keywords.CrashTest))
    if found.is_interrupted:
        raise KeyboardInterrupt(found.summary())
    failures = [f"{each.story()}\nTo repeat it: {' '.join(each.flags)}" for each in found.failures]
    cuts = table(each.as_json() for each in found.attempts)
    returned = CrashReport(
        found.planned, found.distinct, cuts, failures, notes, warnings_among(notes)
    )
    return _unless(RunFailed("\n".join(failures)) if failures else None, returned)
