# SPDX-License-Identifier: MIT
"""What a command costs the host."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

LAUNCHER = Path(__file__).resolve().parents[1] / "nvme-ftl"

_Measured = TypeVar("_Measured")


class Cost(NamedTuple):
    cpu_s: float  # user and system, of the command and its children
    wall_s: float
    peak_bytes: int  # of its largest process
    output: str

    def result(self) -> dict[str, Any]:
        parsed: dict[str, Any] = json.loads(self.output)
        return parsed


class Target(NamedTuple):
    """One line of the report. The figure should be at most `limit`, if there is one."""

    name: str
    figure: float
    unit: str
    limit: float | None = None
    detail: str = ""


def measure(command: Sequence[str | Path], repeat: int = 1) -> Cost:
    """The least CPU time of `repeat` runs, since other work on the host only ever adds to it."""
    costs = []
    for _ in range(repeat):
        with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
            started = time.monotonic()
            child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=errors
            )
            _, status, usage = os.wait4(child.pid, 0)
            wall_s = time.monotonic() - started
            child.returncode = os.waitstatus_to_exitcode(status)
            output.seek(0)
            errors.seek(0)
            if child.returncode:
                raise SystemExit(f"{command[0]} exited with {child.returncode}:\n{errors.read()}")
            cpu_s = usage.ru_utime + usage.ru_stime
            costs.append(Cost(cpu_s, wall_s, usage.ru_maxrss * 1024, output.read()))
    return min(costs)


def on_one_core(runs: Sequence[Callable[[], _Measured]]) -> list[_Measured]:
    """All at the same time, so that other work on the host slows them alike."""
    core = {max(os.sched_getaffinity(0))}
    with ThreadPoolExecutor(
        len(runs), initializer=os.sched_setaffinity, initargs=(0, core)
    ) as pool:
        return list(pool.map(lambda run: run(), runs))


def replay(
    profile: str, settings: str, *arguments: str | Path, repeat: int = 1, command: Path = LAUNCHER
) -> Cost:
    """A timing-only replay through the launcher, as users run it. `settings` is "key=value ..."."""
    keys = [f"--set={setting}" for setting in ("media.data=none", *settings.split())]
    return measure([command, "replay", "--json", f"--profile={profile}", *keys, *arguments], repeat)


def requests_alone(
    profile: str, settings: str, ageing: str, load: str, requests: int, repeat: int
) -> Cost:
    """A replay of `load`, less the CPU time to start and to age the drive."""

    def run(count: int) -> Cost:
        workload = f"--workload={load},number_ios={count}"
        return replay(profile, settings, workload, f"--precondition={ageing}", repeat=repeat)

    whole = run(requests)
    return whole._replace(cpu_s=whole.cpu_s - run(1).cpu_s)
