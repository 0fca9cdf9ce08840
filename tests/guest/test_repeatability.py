# SPDX-License-Identifier: MIT
"""The same inputs give the same bytes, however busy the host is."""

import json
import os
from contextlib import nullcontext

import pytest
from guest.support import CHECKOUT, SMALL, cpu_hogs, nvme_ftl, run_fio, run_script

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

ON_XFS = """
[files]
directory=/mnt
numjobs=8
size=256k
rw=randrw
direct=1
fsync=8
"""

ON_EXT4 = """
    mkfs.ext4 -q -d /examples /dev/nvme0n1
    mount /dev/nvme0n1 /mnt
    fio --name=files --directory=/mnt --numjobs=2 --nrfiles=8 --size=4m --rw=randrw --fsync=16 \
        --output-format=json --output=fio.json
    umount /mnt
"""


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


def on_xfs(folder, cpus, **options):
    done = run_fio(folder, ON_XFS, "--filesystem=xfs", f"--cpus={cpus}", **options)
    names = ("fio.json", "result.json", "details.json", "cpus.json", "owners.json")
    return tuple((done.folder / name).read_text() for name in names)


@pytest.mark.parametrize(
    ("cpus", "runs"), [(4, 2), *(pytest.param(n, 20, marks=pytest.mark.full) for n in (2, 4, 8))]
)
def test_runs_on_several_cpus_are_identical_with_and_without_load(tmp_path, cpus, runs):
    outputs = set()
    for index in range(runs):
        with cpu_hogs() if index % 2 else nullcontext():
            outputs.add(on_xfs(tmp_path / str(index), cpus))
    assert len(outputs) == 1
    flows = json.loads(outputs.pop()[1])["flows"]
    assert sum(flow["write"]["requests"] > 0 for flow in flows.values()) > 1


@pytest.mark.builds
def test_a_cache_built_apart_without_the_patches_for_speed_gives_the_same_bytes(tmp_path):
    apart = {
        **os.environ,
        "NVME_FTL_CACHE": str(tmp_path / "cache"),
        "NVME_FTL_NO_SPEED_PATCHES": "1",
    }
    assert nvme_ftl("qemu", env=apart).returncode == 0
    for cpus in (2, 4, 8):
        assert on_xfs(tmp_path / "apart", cpus, env=apart) == on_xfs(tmp_path / "usual", cpus)
    for env, status in ((os.environ, 0), (apart, 1)):
        machine = ("-M", "none", "-accel", "tcg,x-fixed-linux-text=on", "-monitor", "stdio")
        assert nvme_ftl("qemu", "--", *machine, env=env, input="quit\n").returncode == status
    for start, text, report in (
        (run_fio, TWO_JOBS, "fio.json"),
        (run_script, ON_EXT4, "guest/fio.json"),
    ):
        plain = start(tmp_path / "plain", text, *DRIVE, SHARE, env=apart)
        usual = start(tmp_path / "fast", text, *DRIVE, SHARE)
        for name in (report, "result.json", "details.json", "cpus.json", "console.log"):
            assert (plain.folder / name).read_bytes() == (usual.folder / name).read_bytes(), name
