# SPDX-License-Identifier: MIT
"""Sweeps on a Dask cluster, which the tests start on the loopback address."""

import json
import socket
import subprocess
from pathlib import Path

import pytest
from cli_support import CHECKOUT, LAUNCHER, TEXTBOOK, nvme_ftl, refusal, succeed, until

SWEEP = ["compare", *TEXTBOOK, "--workload=rw=randwrite,iodepth=8,number_ios=400000", "--json"]
SEEDS = "--vary=seed=1,2,3,4"
PLUGIN = f"--plugin={CHECKOUT}/examples/plugins/windowed.c"


def results(comparison):
    return [run["result"] for run in json.loads(comparison)["runs"]]


def children(pid):
    try:
        lists = Path(f"/proc/{pid}/task").glob("*/children")
        return [int(child) for each in lists for child in each.read_text().split()]
    except OSError:
        return []


@pytest.mark.full
def test_a_sweep_outlives_a_worker_killed_in_mid_run(cluster, tmp_path):
    address, start_worker = cluster
    doomed = start_worker()
    command = [LAUNCHER, *SWEEP, SEEDS, f"--scheduler={address}", "--out=sweep"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=tmp_path) as sweep:
        try:
            until(lambda: [run for shell in children(doomed.pid) for run in children(shell)])
            doomed.kill()
            assert sweep.poll() is None
            start_worker()
            shown = sweep.communicate(timeout=120)[0]
        finally:
            sweep.kill()
    assert sweep.returncode == 0
    assert results(shown) == results(succeed(*SWEEP, SEEDS).stdout)
    kept = {path.name for path in tmp_path.glob("sweep/runs/*/*")}
    assert kept == {"result.json", "details.json", "notes.txt", ".nvme-ftl-files.json"}

    plugged = [*SWEEP, "--vary=gc.policy=windowed,greedy", "--precondition=fill", PLUGIN]
    there, here = succeed(*plugged, f"--scheduler={address}"), succeed(*plugged)
    assert results(there.stdout) == results(here.stdout)

    (tmp_path / "cut.ascii").write_text("0 0 0 8 0\n" * 5000 + "1 0 0\n")
    flags = ["cut.ascii", "--vary=seed=1", f"--scheduler={address}"]
    failed = nvme_ftl("compare", *TEXTBOOK, *flags, cwd=tmp_path)
    assert failed.returncode == 2 and "5001" in failed.stderr


@pytest.mark.full
def test_an_address_where_nothing_listens_is_refused():
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{held.getsockname()[1]}"
        assert f"answers at {address}" in refusal(*SWEEP, SEEDS, f"--scheduler={address}")
