# SPDX-License-Identifier: MIT
"""Power cuts fall where they are told to, and crash-test finds what they lose."""

import json
import re
import subprocess

import pytest
from guest.support import CHECKOUT, SMALL, nvme_ftl, run, run_fio, run_script, sets, write

from nvme_ftl.vm import crashes

EXAMPLES = CHECKOUT / "examples/crash-test"
BUFFERED = (*SMALL, *sets("buffer.size=256KiB"))
TEN_WRITES = "[job]\ndirect=1\nrw=write\nsize=40k\nfsync=1\nbuffer_pattern=0x41\n"
SURVEY = """
    nvme smart-log /dev/nvme0 -o json > smart.json
    head -c 65536 /dev/nvme0n1 | tr -d '\\0' | wc -c > bytes
"""


def test_a_cut_at_the_fourth_write_keeps_three(tmp_path):
    done = run_fio(tmp_path, TEN_WRITES, *SMALL, "--power-cut=write:4")
    assert done.result["host"]["write"]["requests"] == 3
    assert "the power was cut" in done.process.stderr


def test_a_cut_at_the_fourth_flush_loses_the_write_before_it(tmp_path):
    image = ("--image", tmp_path / "drive.img")
    done = run_fio(tmp_path, TEN_WRITES, *BUFFERED, *image, "--power-cut=flush:4")
    assert [done.result["host"][kind]["requests"] for kind in ("write", "flush")] == [4, 3]
    after = run_script(tmp_path, SURVEY, *image)
    assert int(after.text("bytes")) == 3 * 4096
    assert int(after.json("smart.json")["unsafe_shutdowns"]) == 1
    assert after.result["recovery"]["ns"] > 0


def test_a_cut_in_time_falls_on_the_nanosecond(tmp_path):
    script = "for second in 0 1 2 3; do echo second $second; sleep 1; done"
    done = run_script(tmp_path, script, *SMALL, "--power-cut=2.500000001s")
    assert "cut 2,500,000,001 ns into the job" in done.process.stderr
    assert re.findall(r"second (\d)", done.process.stdout) == ["0", "1", "2"]


def test_the_guest_cuts_the_power_of_every_drive(tmp_path):
    script = """
        yes | dd of=/dev/nvme1n1 bs=4k count=1 iflag=fullblock oflag=direct
        nvme admin-passthru /dev/nvme0 --opcode=0xc4 || echo refused without its key
        ftl-stats --power-cut
        echo survived
    """
    image = tmp_path / "second.img"
    done = run_script(tmp_path, script, *SMALL, "--next-drive", *BUFFERED, "--image", image)
    assert "refused without its key" in done.process.stdout
    assert "survived" not in done.process.stdout
    replayed = nvme_ftl("replay", "--image", image, "--workload=rw=read,number_ios=1", "--json")
    assert json.loads(replayed.stdout)["recovery"]["ns"] > 0


def test_a_job_that_ends_before_its_cut_fails(tmp_path):
    done = run_fio(tmp_path, TEN_WRITES, *SMALL, "--power-cut=write:11", status=1)
    assert "ended before the power cut at write:11" in done.process.stderr


def test_cuts_are_drawn_around_changes_after_the_last_reset():
    recording = """seed 1
        100 reset
        110 write 0 4096 -
        120 done 0 10
        200 reset
        210 read 0 4096 -
        220 done 1 10
        250 pause
        260 resume
        300 write 0 8192 -
        310 done 2 10
        1000000000 end 3"""
    activity = crashes.read_activity(map(str.strip, recording.splitlines()))
    assert activity == ([200, 210, 999_999_900], 12288)
    cuts_ns = crashes.draw_cuts(activity.edges_ns, 100, seed=1)
    assert (len(set(cuts_ns)), cuts_ns[:10]) == (100, list(range(201, 211)))
    assert cuts_ns != crashes.draw_cuts(activity.edges_ns, 100, seed=2)


def crash_test(folder, work, check, *arguments, status=0):
    scripts = ("--script", EXAMPLES / work, "--check", EXAMPLES / check)
    done = nvme_ftl("crash-test", *scripts, "--out", folder / "out", *arguments)
    assert done.returncode == status, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def append(tmp_path_factory):
    program = tmp_path_factory.mktemp("append") / "append"
    subprocess.run(["gcc", EXAMPLES / "append.c", "-o", program], check=True)
    return ("append-check.sh", "--copy", program, *BUFFERED)


def test_a_missing_flush_is_caught_and_the_printed_command_repeats_it(tmp_path, append):
    found = crash_test(tmp_path, "append-no-flush.sh", *append, "--cuts=5", "--jobs=1", status=1)
    command = found.stdout.partition("To repeat it:\n")[2].splitlines()[0]
    repeated = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    assert repeated.returncode == 1
    pattern = r"cut at [\d,]+ ns|record \d+ was acknowledged, and is lost"
    assert re.findall(pattern, repeated.stdout) == re.findall(pattern, found.stdout)
    assert len(re.findall(pattern, found.stdout)) == 2
    (kept,) = tmp_path.glob("out/cut-*ns")
    lost = int(re.search(r"record (\d+)", found.stdout)[1])
    assert str(lost) in (kept / "printed.txt").read_text().split()
    assert (kept / "drive.img").exists()


@pytest.mark.parametrize(
    ("work", "settings"),
    [
        ("append-flush.sh", ()),
        pytest.param("append-no-flush.sh", sets("buffer.protected=on"), marks=pytest.mark.full),
    ],
    ids=["flushed", "protected"],
)
def test_a_flush_or_protection_passes(tmp_path, append, work, settings):
    done = crash_test(tmp_path, work, *append, *settings, "--cuts=2")
    assert done.stdout == "Power cuts: 2 passed, 0 failed\n"


@pytest.mark.parametrize("cuts", [2, pytest.param(50, marks=pytest.mark.full)])
def test_ext4_passes_fsck_after_cuts(tmp_path, cuts):
    drive = (*BUFFERED, "--set=ftl.allocation=F", "--precondition=steady")
    done = crash_test(tmp_path, "ext4-work.sh", "ext4-check.sh", *drive, f"--cuts={cuts}", "--json")
    assert [cut["passed"] for cut in json.loads(done.stdout)["cuts"]] == [True] * cuts


@pytest.mark.full
def test_a_crash_test_leaves_the_same_wreckage_as_a_real_cut(tmp_path):
    crash_test(
        tmp_path,
        "ext4-work.sh",
        write(tmp_path, "fail", "false"),
        *BUFFERED,
        "--at=100ms",
        status=1,
    )
    kept, real = tmp_path / "out/cut-100000000ns", tmp_path / "real.img"
    flags = ("--script", EXAMPLES / "ext4-work.sh", "--image", real, "--power-cut=100ms")
    console = run(tmp_path / "real", *BUFFERED, *flags).folder / "console.log"
    assert console.read_text() == (kept / "printed.txt").read_text() != ""
    drives = ("--image", real, "--next-drive", "--image", kept / "drive.img")
    run_script(tmp_path / "compared", "cmp /dev/nvme0n1 /dev/nvme1n1", *drives)


def test_work_that_fails_with_no_cut_is_not_tested(tmp_path):
    work = write(tmp_path, "work", "echo broken; exit 3")
    done = crash_test(tmp_path, work, "ext4-check.sh", *SMALL, status=1)
    assert "with no cut, the work exited with status 3" in done.stderr
    assert "  broken" in done.stderr
