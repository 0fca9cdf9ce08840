# SPDX-License-Identifier: MIT
"""Checks several wrecks at once: in threads here, or on a Dask cluster."""

import pickle
import sys
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

from ...support.errors import Failure, RunFailed
from ..sweep import cluster, pool
from .guests import Check, Wreck

_START = f"import sys; sys.path.insert(0, sys.argv[1]); import {__name__} as w; w.work(sys.argv[2])"


def work(order: str) -> None:
    """On a worker: carries out the order in that file, and saves its answer beside it."""
    check, wreck = pickle.loads(Path(order).read_bytes())
    try:
        answer = check.fault_in(wreck)
    except Failure as failure:
        answer = failure
    Path(f"{order}.answer").write_bytes(pickle.dumps(answer))


def _on_cluster(check: Check, wrecks: Sequence[Wreck], address: str) -> list[str | None]:
    orders = [wreck.folder.with_suffix(".order").absolute() for wreck in wrecks]
    tasks = []
    for order, wreck in zip(orders, wrecks, strict=True):
        order.write_bytes(pickle.dumps((check, wreck)))
        command = [sys.executable, "-I", "-c", _START, str(Path(__file__).parents[2]), str(order)]
        tasks.append(pool.Task(command, 0, Path(f"{order}.output"), Path(f"{order}.log")))
    for index, status in cluster.run(tasks, address):
        if status:
            said = tasks[index].log.read_text(errors="replace").strip()
            raise RunFailed(f"a worker could not run a check: {said}")
    answers = [pickle.loads(Path(f"{order}.answer").read_bytes()) for order in orders]
    for order in orders:
        for path in list(order.parent.glob(f"{order.name}*")):
            path.unlink()
    for answer in answers:
        if isinstance(answer, Failure):
            raise answer
    return answers


def faults_in(wrecks: Sequence[Wreck], check: Check, scheduler: str | None) -> list[str | None]:
    """In order, once all have ended, so that no guest is left running."""
    if scheduler is not None:
        return _on_cluster(check, wrecks, scheduler)
    with ThreadPool(max(len(wrecks), 1)) as threads:
        return threads.map(check.fault_in, wrecks, 1)
