# SPDX-License-Identifier: MIT
"""Says so when a job will keep a guest busy for long, and `replay` could run it instead."""

import shlex

from ...drive import replayer
from ...drive.drive import Drive
from ...load.load import Load
from ...support.errors import BadInput
from . import amounts
from .reading import JobFile, number

_MANY_REQUESTS = 200_000  # about half a minute in a guest
_LIKELY_IOPS = 50_000  # of a job that only its runtime ends, on a drive not yet measured


def _is_long(source: JobFile, capacity_bytes: int) -> bool:
    requests = 0.0
    for _, options in source.jobs():
        time_ns, size_bytes = amounts.length(options, capacity_bytes)
        block_bytes = number(options, "bs") or amounts.DEFAULT_BLOCK_BYTES
        limit = number(options, "rate_iops") or number(options, "rate") / block_bytes
        iops = min(limit * amounts.clones(options) or _LIKELY_IOPS, _LIKELY_IOPS)
        requests += min(filter(None, (time_ns / 1e9 * iops, size_bytes / block_bytes)), default=0)
    return requests >= _MANY_REQUESTS


def advice(name_or_path: str, source: JobFile, drive: Drive) -> str | None:
    if not source.path.is_file() or not _is_long(
        source, drive.describe()["drive"]["capacity_bytes"]
    ):
        return None
    load = Load(fio=name_or_path, env=source.guest.env)
    try:
        replayer.ask("check", drive.replayer_arguments() + load.replayer_arguments())
    except BadInput:
        return None
    return (
        "this job will be long in a guest. It needs no kernel, so with the same drive flags "
        f"`nvme-ftl replay --fio {shlex.quote(name_or_path)}` takes far less time"
    )
