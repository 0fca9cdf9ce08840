# SPDX-License-Identifier: MIT
"""What the builds share: products keyed by their inputs, and the running of tools."""

import shutil
import subprocess
from collections.abc import Callable, Mapping
from pathlib import Path

from ..support import cache
from ..support.errors import RunFailed
from . import core

_LINES_OF_FAILURE = 30


def make_whole(folder: Path, fill: Callable[[Path], None]) -> None:
    """Has `fill` make a folder, which appears complete or not at all. The caller holds a lock."""
    draft = folder.with_name(folder.name + ".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir(parents=True)
    try:
        fill(draft)
    except BaseException:
        shutil.rmtree(draft, ignore_errors=True)
        raise
    draft.rename(folder)


def existing(kind: str, inputs_key: str) -> Path | None:
    """The product, if it was installed with the program or is in the cache."""
    installed = core.installed_programs()
    places = [*([installed / kind] if installed else []), cache.root() / kind / inputs_key]
    return next(filter(Path.exists, places), None)


def product(kind: str, inputs_key: str, activity: str, fill: Callable[[Path], None]) -> Path:
    """A folder of the cache, made once however many runs ask. It never changes afterwards."""
    if folder := existing(kind, inputs_key):
        return folder
    with cache.lock(kind, activity):
        folder = cache.folder(kind) / inputs_key
        if not folder.exists():
            make_whole(folder, fill)
    return folder


def tied_to_us(signal_name: str) -> list[str]:
    """A prefix for a command, which then gets the signal even if we are killed outright."""
    return ["setpriv", f"--pdeathsig={signal_name}", "--"]


def call(
    *command: str | Path,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    on_line: Callable[[str], None] | None = None,
) -> str:
    """Runs a tool and returns what it printed, which is shown only if it fails."""
    lines = []
    with subprocess.Popen(
        [*tied_to_us("TERM"), *command],
        cwd=cwd,
        env=env,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        try:
            for line in process.stdout or ():
                lines.append(line)
                if on_line:
                    on_line(line)
            process.wait()
        finally:
            process.terminate()
    if process.returncode:
        ending = "".join(lines[-_LINES_OF_FAILURE:]).rstrip()
        raise RunFailed(f"{Path(command[0]).name} failed:\n{ending}")
    return "".join(lines)
