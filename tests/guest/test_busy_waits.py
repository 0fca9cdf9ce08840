# SPDX-License-Identifier: MIT
"""The clock skips the waits of Linux and of fio, and never a program's work."""

import json
import subprocess
from pathlib import Path

import pytest
from guest.support import FIO, SMALL, run_fio, run_script, sets

PROGRAMS = Path(__file__).with_name("programs")
SPEED = 32


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("waits")
    flags = [f"--guest-speed={SPEED}"]
    for name in ("timed_work", "break_in_kernel"):
        source, program = PROGRAMS / f"{name}.c", folder / name
        subprocess.run(["gcc", "-O2", "-D_GNU_SOURCE", source, "-o", program], check=True)
        flags += ["--copy", program]
    script = f"""
        timed_work /dev/nvme0n1 >turns
        {FIO} --ioengine=null --size=1g --number_ios=20000 --thinkcycles=100 >null.json
        break_in_kernel $(awk '$3 == "__task_pid_nr_ns" {{ print $1 }}' /proc/kallsyms) >hits
    """
    slow = (*SMALL, *sets("nand.read_time=50ms"), "--precondition=fill")
    return run_script(folder, script, *slow, *flags)


@pytest.mark.parametrize(
    ("beside", "most_instructions"),
    [("clock", 150), ("system-clock", 600), ("pause", 10), ("poll", 2000)],
)
def test_work_takes_only_its_instructions(guest, beside, most_instructions):
    turns_ns = {name: float(ns) for name, ns in map(str.split, guest.text("turns").splitlines())}
    assert 15 * 4 <= turns_ns["alone"] * SPEED <= 15 * 10
    assert 0 <= (turns_ns[beside] - turns_ns["alone"]) * SPEED <= most_instructions


def test_fios_own_work_is_not_skipped_either(guest):
    assert guest.json("null.json")["jobs"][0]["read"]["runtime"] <= 20000 * 5000 / SPEED / 1e6


def test_a_hardware_breakpoint_on_a_kernel_function_fires(guest):
    assert guest.text("hits") == "10\n"


def test_the_time_that_fio_spins_is_skipped_and_counted(tmp_path):
    job = "[job]\ndirect=1\nnumber_ios=101\nthinktime=1000\nthinktime_spin=1000\n"
    done = run_fio(tmp_path, job, *SMALL, "--precondition=fill")
    load = json.loads((done.folder / "cpus.json").read_text())
    assert load["skipped_ns"] == pytest.approx(100 * 10**6, rel=0.01)


def test_fio_waits_out_a_ramp_that_outlasts_its_runtime(tmp_path):
    """Emulated, that takes over a minute."""
    job = (
        "[job]\ndirect=1\nioengine=libaio\nrw=randwrite\nrate_iops=200\ntime_based\n"
        "ramp_time=1000ms\nruntime=200ms\n"
    )
    done = run_fio(tmp_path, job, *SMALL, "--timeout=15s")
    assert done.fio_jobs[0]["write"]["total_ios"] == pytest.approx(40, abs=1)
