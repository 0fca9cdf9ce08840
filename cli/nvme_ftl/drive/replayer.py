# SPDX-License-Identifier: MIT
"""Runs the C replayer, and relays what it says (see replayer/report.h)."""

import json
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterable, Sequence
from typing import IO, Any

from ..building import core
from ..support import progress
from ..support.errors import BadInput, RunFailed

_BAD_INPUT = 2


def command(action: str, arguments: Sequence[str] = ()) -> list[str]:
    return [str(core.build().replayer), action, *arguments]


def relay(
    lines: Iterable[str], tell: Callable[[str], None] | None, cautions: list[str] | None = None
) -> list[str]:
    """Passes on notes and progress. Returns the other lines, which explain a failure.

    Its warnings are about the figures, so they go into `cautions` if that is given.
    """
    complaints = []
    shown, bar = "", progress.display("")
    try:
        for line in lines:
            kind, _, text = line.rstrip("\n").partition("\t")
            if kind == "progress" and tell is None:
                label, unit, done, total = text.split("\t")
                if label != shown:
                    bar.close()
                    shown, bar = label, progress.display(label, unit)
                bar.update(int(done), int(total))
            elif kind == "warning" and cautions is not None:
                cautions.append(text)
            elif kind in ("note", "warning"):
                bar.close()
                (tell or progress.note)(text if kind == "note" else f"warning: {text}")
            elif kind != "progress":
                complaints.append(text if kind == "error" else line.rstrip("\n"))
    finally:
        bar.close()
    return complaints


def failure(status: int, complaints: Sequence[str]) -> BadInput | RunFailed:
    """What a replayer's exit status and last words mean."""
    text = "\n".join(complaints)
    if status < 0:
        return RunFailed(f"the replayer died ({signal.strsignal(-status)})\n{text}".strip())
    return BadInput(text) if status == _BAD_INPUT else RunFailed(text)


def _run(
    action: str,
    arguments: Sequence[str],
    tell: Callable[[str], None] | None,
    stdin: IO[bytes] | None,
    stdout: IO[bytes] | int,
    cautions: list[str] | None = None,
) -> str:
    with subprocess.Popen(
        command(action, arguments),
        stdin=stdin,
        stdout=stdout,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        close_fds=False,  # a trace may be the shell's <(...)
    ) as process:
        printed: list[str] = []
        reader = threading.Thread(target=printed.extend, args=[process.stdout or ()])
        reader.start()
        try:
            complaints = relay(process.stderr or (), tell, cautions)
            process.wait()
        finally:
            process.kill()
            reader.join()
    if process.returncode == core.CANNOT_LOAD and core.restore_libraries():
        return _run(action, arguments, tell, stdin, stdout, cautions)
    plugins = [os.path.basename(each) for each in arguments if each.startswith("--plugin=")]
    if process.returncode < 0 and plugins:
        complaints.append(f"A plug-in may be the cause: it had {', '.join(plugins)}.")
    if process.returncode:
        raise failure(process.returncode, complaints)
    return "".join(printed)


def call(
    action: str,
    arguments: Sequence[str] = (),
    tell: Callable[[str], None] | None = None,
    cautions: list[str] | None = None,
) -> str:
    """Returns the replayer's JSON. With `tell`, notes go there and no progress is shown."""
    return _run(action, arguments, tell, None, subprocess.PIPE, cautions)


def ask(action: str, arguments: Sequence[str] = (), stdin: IO[bytes] | None = None) -> Any:
    """Its JSON, parsed, for a question whose notes and progress are nothing to the user."""
    return json.loads(_run(action, arguments, lambda _note: None, stdin, subprocess.PIPE))


def write(action: str, arguments: Sequence[str], file: IO[bytes]) -> None:
    """For output that may be too long to hold."""
    _run(action, arguments, None, None, file)
