# SPDX-License-Identifier: MIT
"""Several drives, and real time."""

import json

import pytest
from guest.support import FIO, SMALL, run_script, sets


def test_drives_keep_their_order_profiles_data_and_results(tmp_path):
    script = """
        yes | dd of=/dev/nvme1n1 bs=4k count=3 iflag=fullblock oflag=direct
        cmp -n 4096 /dev/nvme0n1 /dev/zero
        for index in 0 1 2; do blockdev --getsize64 /dev/nvme${index}n1; done > sizes
    """
    # The first is the slowest to answer the kernel's probing.
    first = (*SMALL, *sets("nand.read_time=50ms"), "--precondition=fill")
    second = (*SMALL, *sets("nand.blocks=64", "nand.program_time=90us"))
    done = run_script(tmp_path, script, *first, "--next-drive", *second, "--next-drive")
    assert [int(size) >> 20 for size in done.text("sizes").split()] == [24, 48, 1024]
    results = [
        json.loads((done.folder / name / "result.json").read_text())
        for name in (".", "nvme1", "nvme2")
    ]
    assert [each["host"]["write"]["latency_ns"]["total"] for each in results] == [0, 300_000, 0]
    assert [each["precondition"]["mode"] for each in results] == ["fill", "none", "none"]
    assert "/dev/nvme1n1: 48 MiB drive" in done.process.stdout


@pytest.fixture(scope="module")
def real_time(tmp_path_factory):
    """A drive so slow that any host keeps up, and one so fast that none does."""
    script = f"""
        nproc > cpus
        cat /sys/kernel/debug/block/nvme0n1/hctx*/type | sort | xargs > queues
        {FIO} --rw=write --number_ios=2 > slow.json
        DRIVE=/dev/nvme1n1
        {FIO} --rw=randwrite --iodepth=8 --numjobs=2 --size=2m --offset_increment=2m \
            --cpus_allowed=0,1 --cpus_allowed_policy=split --verify=crc32c > fast.json
    """
    drives = (*SMALL, *sets("nand.program_time=1s"), "--next-drive", "--profile=instant")
    folder = tmp_path_factory.mktemp("real-time")
    return run_script(folder, script, *drives, "--clock=real", "--cpus=2")


def test_two_cpus_verify_their_data_on_a_queue_each(real_time):
    assert real_time.text("cpus") == "2\n"
    assert real_time.text("queues") == "default default poll poll\n"
    jobs = real_time.json("fast.json")["jobs"]
    assert [(job["error"], job["read"]["total_ios"]) for job in jobs] == [(0, 512)] * 2


def test_the_drives_figures_stay_exact_and_lateness_is_reported_apart(real_time):
    write_ns = 10_000 + 10**9
    assert real_time.result["host"]["write"]["latency_ns"]["total"] == 2 * write_ns
    lateness = json.loads((real_time.folder / "lateness.json").read_text())
    assert (lateness["requests"], lateness["drive_mean_ns"]) == (2, write_ns)
    assert 0 < lateness["mean_ns"] <= lateness["p99_at_most_ns"] == lateness["max_ns"]
    # The guest measures its clock's rate as it boots, to within a percent or so.
    seen_ns = real_time.json("slow.json")["jobs"][0]["write"]["lat_ns"]["mean"]
    assert seen_ns > 0.98 * (write_ns + lateness["mean_ns"])
    assert "/dev/nvme0n1: completions were late by" in real_time.process.stderr


def test_a_host_that_cannot_keep_up_gets_a_warning(real_time):
    assert "could not keep up with drive FTL0002" in real_time.process.stderr
    assert "could not keep up with drive FTL0001" not in real_time.process.stderr
