# SPDX-License-Identifier: MIT
"""Checks the drives of several cuts at once: in threads here, or on a Dask cluster."""

import json
from collections.abc import Sequence
from multiprocessing.pool import ThreadPool
from pathlib import Path

from ...drive import replayer
from ...support import client
from ...support.errors import RunFailed
from .. import worker
from ..sweep import cluster, pool
from .guests import Check, PostCut


def _on_cluster(check: Check, post_cuts: Sequence[PostCut], address: str) -> list[str | None]:
    orders = [post_cut.folder.with_suffix(".order") for post_cut in post_cuts]
    tasks = [
        pool.Task(
            worker.command(order, Check.fault_in, check, post_cut),
            0,
            Path(f"{order}.output"),
            Path(f"{order}.log"),
        )
        for order, post_cut in zip(orders, post_cuts, strict=True)
    ]
    for index, status in cluster.run(tasks, address):
        if status:
            said = replayer.relay(
                tasks[index].log.read_text(errors="replace").splitlines(), is_quiet=True
            )
            raise RunFailed("\n".join(["a worker could not run a check:", *said]))
    answers = [json.loads(task.output.read_bytes()) for task in tasks]
    for order in orders:
        for path in list(order.parent.glob(f"{order.name}*")):
            path.unlink()
    return answers


def faults_in(
    post_cuts: Sequence[PostCut], check: Check, scheduler: str | None
) -> list[str | None]:
    """Returns each check's fault in order, once all have ended, so that no guest is left."""
    if scheduler is not None:
        return _on_cluster(check, post_cuts, scheduler)
    with ThreadPool(max(len(post_cuts), 1), client.inheriting()) as threads:
        return threads.map(check.fault_in, post_cuts, 1)
