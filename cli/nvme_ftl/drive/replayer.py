# SPDX-License-Identifier: MIT
"""Runs the C replayer, and relays what it says (see replayer/report.h)."""

import contextlib
import json
import os
import signal
import subprocess
import threading
from collections.abc import Iterable, Sequence
from typing import IO, Any

from ..building import core
from ..support import client, progress
from ..support.errors import BadInput, RunFailed

Messages = list[dict[str, Any]]  # each has a `kind`

_BAD_INPUT = 2


def command(action: str, arguments: Sequence[str] = ()) -> list[str]:
    return [str(core.build().replayer), action, *arguments]


def _message(line: str) -> dict[str, Any]:
    """A line that is no message is the last word of a sanitizer, an assertion or a plug-in."""
    with contextlib.suppress(ValueError):
        if isinstance(message := json.loads(line), dict) and "kind" in message:
            return message
    return {"kind": "error", "text": line.rstrip("\n")}


def relay(lines: Iterable[str], kept: Messages | None = None, is_quiet: bool = False) -> list[str]:
    """Passes notes, warnings and progress on to the client. Returns the texts of the errors.

    `kept` gets the messages that are not passed on: cautions, and with `is_quiet` all the others.
    """
    errors = []
    display = (client.Client() if is_quiet else client.current.get()).display
    shown, bar = "", display("", "")
    try:
        for message in map(_message, lines):
            if message["kind"] == "error":
                errors.append(message["text"])
            elif message["kind"] == "progress":
                if message["label"] != shown:
                    bar.close()
                    shown, bar = message["label"], display(message["label"], message["unit"])
                bar.update(message["done"], message["total"])
            elif is_quiet or (message["kind"] == "caution" and kept is not None):
                (kept if kept is not None else []).append(message)
            else:
                bar.close()
                (progress.note if message["kind"] == "note" else progress.warn)(message["text"])
    finally:
        bar.close()
    return errors


def cautions_among(messages: Messages) -> list[str]:
    return [message["text"] for message in messages if message["kind"] == "caution"]


def failure(status: int, complaints: Sequence[str]) -> BadInput | RunFailed:
    """Makes an exception from a replayer's exit status and its error messages."""
    text = "\n".join(complaints)
    if status < 0:
        return RunFailed(f"the replayer died ({signal.strsignal(-status)})\n{text}".strip())
    return BadInput(text) if status == _BAD_INPUT else RunFailed(text)


def call(
    action: str,
    arguments: Sequence[str] = (),
    kept: Messages | None = None,
    is_quiet: bool = False,
    stdin: IO[bytes] | None = None,
    stdout: IO[bytes] | int = subprocess.PIPE,
) -> str:
    """Returns the replayer's output, unless `stdout` takes it. `kept` is as for relay()."""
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
            complaints = relay(process.stderr or (), kept, is_quiet)
            process.wait()
        finally:
            process.kill()
            reader.join()
    if process.returncode == core.CANNOT_LOAD and core.restore_libraries():
        return call(action, arguments, kept, is_quiet, stdin, stdout)
    plugins = [os.path.basename(each) for each in arguments if each.startswith("--plugin=")]
    if process.returncode < 0 and plugins:
        complaints.append(f"A plug-in may be the cause: it had {', '.join(plugins)}.")
    if process.returncode:
        raise failure(process.returncode, complaints)
    return "".join(printed)


def ask(
    action: str,
    arguments: Sequence[str] = (),
    stdin: IO[bytes] | None = None,
    kept: Messages | None = None,
) -> Any:
    """Returns the replayer's JSON, parsed, and shows the user none of its notes or progress."""
    return json.loads(call(action, arguments, kept, True, stdin))
