# SPDX-License-Identifier: MIT
"""Runs commands side by side, within a number of cores and an amount of memory."""

import queue
import subprocess
import threading
from collections.abc import Generator, Sequence
from pathlib import Path
from typing import NamedTuple

_GRACE_S = 10


class Task(NamedTuple):
    command: Sequence[str]
    memory_bytes: int
    output: Path
    log: Path


def _start(task: Task) -> "subprocess.Popen[bytes]":
    with task.output.open("wb") as output, task.log.open("wb") as log:
        return subprocess.Popen(task.command, stdin=subprocess.DEVNULL, stdout=output, stderr=log)


def _stop(processes: Sequence["subprocess.Popen[bytes]"]) -> None:
    for process in processes:
        process.terminate()
    for process in processes:
        try:
            process.wait(_GRACE_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def run(
    tasks: Sequence[Task], cores: int, memory_bytes: int
) -> Generator[tuple[int, int], None, None]:
    """Yields each task's index and exit status as it ends. Closing it stops those still running.

    A task that needs more memory than there is runs alone.
    """
    waiting = list(range(len(tasks)))
    running: dict[int, subprocess.Popen[bytes]] = {}
    ended: queue.SimpleQueue[int] = queue.SimpleQueue()

    def watch(index: int, process: "subprocess.Popen[bytes]") -> None:
        """A wait for any child would also see those that are not ours."""
        process.wait()
        ended.put(index)

    try:
        while waiting or running:
            free_bytes = memory_bytes - sum(tasks[index].memory_bytes for index in running)
            fitting = (i for i in waiting if not running or tasks[i].memory_bytes <= free_bytes)
            if len(running) < cores and (chosen := next(fitting, None)) is not None:
                waiting.remove(chosen)
                running[chosen] = _start(tasks[chosen])
                threading.Thread(target=watch, args=(chosen, running[chosen])).start()
            else:
                index = ended.get()
                yield index, running.pop(index).returncode
    finally:
        _stop(list(running.values()))
