# SPDX-License-Identifier: MIT
"""Runs several guests' tasks at once: in threads here, or on a Dask cluster."""

import contextlib
import json
import threading
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, Protocol

from ...drive import replayer
from ...support import client
from ...support.errors import RunFailed
from .. import worker
from ..options import Workers
from ..sweep import cluster, host, pool

_CLUSTER_ROUND = 64


class Task(Protocol):
    @property
    def folder(self) -> Path:
        """The task's own folder, which a cluster's workers can reach."""


class Performer(Protocol):
    def perform(self, task: Any, /) -> Any:
        """Returns what JSON can carry."""

    def kill(self) -> None:
        """Ends the task that is on. Any thread may call this."""


class Maker(Protocol):
    def warm(self) -> contextlib.AbstractContextManager[Performer]:
        """Gives guests that perform many tasks, from the thread that entered."""


def _perform_alone(maker: Maker, task: Task) -> Any:
    with maker.warm() as performer:
        return performer.perform(task)


def _on_cluster(maker: Maker, given: Sequence[Task], address: str) -> list[Any]:
    orders = [each.folder.with_suffix(".order") for each in given]
    tasks = [
        pool.Task(
            worker.command(order, _perform_alone, maker, each),
            0,
            Path(f"{order}.output"),
            Path(f"{order}.log"),
        )
        for order, each in zip(orders, given, strict=True)
    ]
    for index, status in cluster.run(tasks, address):
        if status:
            said = replayer.relay(
                tasks[index].log.read_text(errors="replace").splitlines(), is_quiet=True
            )
            raise RunFailed("\n".join(["a worker could not run a guest:", *said]))
    answers = [json.loads(task.output.read_bytes()) for task in tasks]
    for order in orders:
        for path in list(order.parent.glob(f"{order.name}*")):
            path.unlink()
    return answers


class Pool:
    """Performs tasks on a cluster, or in threads that each keep their warm guests until close()."""

    def __init__(self, maker: Maker, workers: Workers) -> None:
        self._maker, self._scheduler = maker, workers.scheduler
        most = min(host.cores(), host.memory_bytes() // host.GUEST_BYTES)
        self.jobs = workers.jobs or max(most, 1)
        self.width = _CLUSTER_ROUND if workers.scheduler else self.jobs  # of a round of tasks
        self._threads = ThreadPoolExecutor(self.jobs, initializer=client.inheriting())
        self._own = threading.local()
        self._guests = contextlib.ExitStack()
        self._warm: list[Performer] = []

    def _perform(self, task: Task) -> Any:
        if not hasattr(self._own, "performer"):
            self._own.performer = self._guests.enter_context(self._maker.warm())
            self._warm.append(self._own.performer)
        return self._own.performer.perform(task)

    def map(self, tasks: Sequence[Task]) -> list[Any]:
        """Returns each task's answer, in order."""
        if self._scheduler is not None:
            return _on_cluster(self._maker, tasks, self._scheduler)
        return [*self._threads.map(self._perform, tasks)]

    def close(self) -> None:
        self._threads.shutdown(wait=False, cancel_futures=True)
        for performer in self._warm:
            performer.kill()
        self._threads.shutdown()
        self._guests.close()
