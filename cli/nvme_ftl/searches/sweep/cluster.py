# SPDX-License-Identifier: MIT
"""Runs commands on the workers of a Dask cluster, in place of pool.py.

Workers must see the product, the loads and the sweep's folder at the same paths as we do.
"""

import os
import subprocess
from collections.abc import Generator, Sequence
from typing import Any

from ...support import cache, packages
from ...support.errors import BadInput
from .pool import Task

PACKAGES = {"python3-distributed": "talks to a Dask cluster"}
_CONNECT_S = 10

# A shell script, so that a worker needs none of our Python. setpriv ends the run if its worker
# dies, as the scheduler then starts it again elsewhere. The files appear whole, or not at all.
_SCRIPT = """
output=$1 log=$2 place=$3; shift 3
if ! cd "$place" || [ ! -x "$1" ] || [ ! -d "${output%/*}" ]; then
    echo "the worker on $(uname -n) cannot see $place, $1 or ${output%/*}"; exit 0
fi
own=$(uname -n).$$
rm -f "$output".* "$log".*
setpriv --pdeathsig KILL "$@" >"$output.$own" 2>"$log.$own" </dev/null
status=$?
mv "$output.$own" "$output" && mv "$log.$own" "$log" && echo $status
"""


def _submit(client: Any, task: Task) -> Any:
    paths = [str(task.output.absolute()), str(task.log.absolute()), os.getcwd()]
    shell = ["setpriv", "--pdeathsig", "KILL", "sh", "-c", _SCRIPT, "sh", *paths]
    command = ["env", f"NVME_FTL_CACHE={cache.root()}", *shell, *task.command]
    # The command is a tuple, since Dask would take a list apart to look for its own keys.
    return client.submit(subprocess.check_output, tuple(command), text=True, pure=False)


def run(tasks: Sequence[Task], address: str) -> Generator[tuple[int, int], None, None]:
    """Has the contract of pool.run(). A task whose worker dies is run again on another."""
    if not tasks:
        return
    distributed = packages.import_module("distributed", PACKAGES)
    try:
        client = distributed.Client(address, timeout=_CONNECT_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise BadInput(f"--scheduler: no Dask scheduler answers at {address}: {error}") from error
    with client:
        indexes = {_submit(client, task): index for index, task in enumerate(tasks)}
        for future in distributed.as_completed(indexes, loop=client.loop):
            task = tasks[indexes[future]]
            try:
                answer = future.result().strip()
            except Exception as error:  # whatever Dask says of a lost worker or scheduler
                answer = f"the cluster lost the run: {error!r}"
            if not answer.isdigit():
                task.output.write_bytes(b"")
                task.log.write_text(answer + "\n")
            yield indexes[future], int(answer) if answer.isdigit() else 1
