# SPDX-License-Identifier: MIT
"""Counts a replay's instructions with Valgrind, which no other work on the host disturbs."""

import re
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

_REQUESTS = 64_000
_PREPARE = """
from nvme_ftl.commands import terminal
from nvme_ftl.support import packages
terminal.attach()
packages.ensure({"valgrind": "counts instructions"})
"""
# Runs in the checkout to be measured. Releases keep the module `core` in different folders.
_FIND_REPLAYER = """
import sys, nvme_ftl.commands.replay
core = next(module for name, module in sys.modules.items() if name.endswith(".core"))
print(core.build().replayer)
"""


def for_a_request(checkout: Path, loads: Sequence[str], flags: Sequence[str] = ()) -> float:
    """Returns the instructions a request on a full drive. Subtracting two runs cancels start-up."""
    own = Path(__file__).resolve().parents[1]
    subprocess.run(["/usr/bin/python3", "-c", _PREPARE], cwd=own / "cli", check=True)
    replayer = subprocess.check_output(
        ["/usr/bin/python3", "-c", _FIND_REPLAYER], cwd=checkout / "cli", text=True
    ).strip()

    def count(requests: int) -> int:
        with tempfile.TemporaryDirectory() as scratch:
            command = ["valgrind", "--tool=cachegrind", "--cache-sim=no"]
            command += [f"--cachegrind-out-file={scratch}/counts", replayer, "replay", *flags]
            command += ["--profile=textbook", "--set=media.data=none", "--precondition=fill"]
            command += [f"--workload={load},number_ios={requests // len(loads)}" for load in loads]
            said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return int(re.findall(r"I +refs: +([\d,]+)", said)[0].replace(",", ""))

    return (count(2 * _REQUESTS) - count(_REQUESTS)) / _REQUESTS
