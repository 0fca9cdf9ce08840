# SPDX-License-Identifier: MIT
"""The same inputs give the same bytes, however busy the host is."""

import os
import subprocess
from contextlib import contextmanager, nullcontext

import pytest
from guest.support import CHECKOUT, SMALL, run_fio, run_script

DRIVE = (*SMALL, "--set=buffer.size=256KiB", "--set=ftl.allocation=F", "--precondition=steady")

SHARE = f"--share={CHECKOUT}/examples:/examples"

TWO_JOBS = """
[global]
direct=1
norandommap=1
number_ios=3000
[writer]
ioengine=io_uring
rw=randwrite
iodepth=16
[reader]
ioengine=libaio
rw=randread
iodepth=4
"""

ON_EXT4 = """
    mkfs.ext4 -q -d /examples /dev/nvme0n1
    mount /dev/nvme0n1 /mnt
    fio --name=files --directory=/mnt --numjobs=2 --nrfiles=8 --size=4m --rw=randrw --fsync=16 \
        --output-format=json --output=fio.json
    umount /mnt
"""


@contextmanager
def cpu_hogs():
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in os.sched_getaffinity(0)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


@pytest.mark.parametrize(
    ("start", "text", "fio_output"),
    [(run_fio, TWO_JOBS, "fio.json"), (run_script, ON_EXT4, "guest/fio.json")],
    ids=["raw", "ext4"],
)
@pytest.mark.parametrize("runs", [2, pytest.param(6, marks=pytest.mark.full)])
def test_runs_are_identical_with_and_without_load(tmp_path, start, text, fio_output, runs):
    outputs = set()
    for index in range(runs):
        with cpu_hogs() if index % 2 else nullcontext():
            done = start(tmp_path / ("x" * (1 + 7 * index)), text, *DRIVE, SHARE)
        outputs.add(tuple((done.folder / name).read_text() for name in (fio_output, "result.json")))
    assert len(outputs) == 1
    assert done.result["gc"]["runs"] > 0
