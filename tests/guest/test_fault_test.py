# SPDX-License-Identifier: MIT
"""fault-test finds a program that mishandles an error, shows it, and raises no false alarm."""

import json
import re
import shlex
import subprocess
from xml.etree import ElementTree

import pytest
from guest.support import CHECKOUT, SMALL, nvme_ftl, sets, write

EXAMPLES = CHECKOUT / "examples/faults"
full = pytest.mark.full


@pytest.fixture(scope="module")
def append(tmp_path_factory):
    program = tmp_path_factory.mktemp("append") / "append"
    subprocess.run(["gcc", EXAMPLES / "append.c", "-o", program], check=True)
    scripts = ("--script", EXAMPLES / "append-work.sh", "--check", EXAMPLES / "append-check.sh")
    return "--set=ftl.capacity=1GiB", "--copy", program, *scripts


def fault_test(folder, *arguments, status=0):
    done = nvme_ftl("fault-test", "--out", folder / "out", *arguments)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def tries(folder):
    return json.loads((folder / "out/fault-test.json").read_text())["tries"]


def test_a_retried_fsync_is_caught_named_and_repeated(tmp_path, append):
    junit = tmp_path / "junit.xml"
    flags = ("--env=ON_ERROR=retry", f"--junit={junit}", "--keep-going", "--tries=5")
    said = fault_test(tmp_path, *append, *flags, status=1).stdout
    story = next(each for each in said.split("FAILED") if "/mnt/log" in each)
    record = int(re.search(r"record (\d+) was acknowledged, and is lost", story)[1])
    assert f"in the file /mnt/log at offset {record * 4096:,}." in story
    assert "append's fsync failed with ENODATA" in story  # what Linux makes of a medium error
    assert len(ElementTree.parse(junit).findall(".//failure")) == said.count("FAILED")
    failed = next(each for each in tries(tmp_path) if each["block"] == "files")
    words = shlex.split(story.partition("To repeat it:\n")[2].splitlines()[0])
    fault_test(tmp_path, *words[2:], status=1)
    assert tries(tmp_path) == [failed | {"block": ""}]


def test_a_work_that_reports_the_error_and_stops_passes_in_each_kind_of_block(tmp_path, append):
    fault_test(tmp_path, *append, "--tries=6")
    assert {"files", "the journal", "flushes"} <= {each["block"] for each in tries(tmp_path)}
    assert 1 in {each["status"] for each in tries(tmp_path)}


RAW_WORK = """set -e
for block in 0 1 2; do
    yes | dd of=/dev/nvme0n1 bs=4k count=1 seek=$block iflag=fullblock conv=fsync status=none
    echo $block
done
"""
RAW_CHECK = """set -e
while read -r block; do
    dd if=/dev/nvme0n1 bs=4k count=1 skip=$block iflag=direct status=none | grep -q y
done
"""


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        pytest.param(("--faults=lying-flush",), 1, marks=full),
        (("--faults=lost", "--same-guest"), 1),
        pytest.param(("--faults=hang,fatal,unplug,slow,read-only", "--then-cut"), 0, marks=full),
    ],
)
def test_other_kinds_and_ways_of_checking(tmp_path, flags, status):
    work, check = write(tmp_path, "work", RAW_WORK), write(tmp_path, "check", RAW_CHECK)
    drive = "--set=ftl.capacity=1GiB"
    fault_test(tmp_path, drive, "--script", work, "--check", check, *flags, status=status)
    assert tries(tmp_path)[-1]["cut"] == ("--same-guest" not in flags) or status == 0


def test_a_work_may_arm_a_fault_of_its_own(tmp_path):
    work = write(tmp_path, "work", f"ftl-stats --fault slow,op=write,delay=1ms\n{RAW_WORK}")
    flags = ("--script", work, "--check", write(tmp_path, "check", RAW_CHECK), "--same-guest")
    fault_test(tmp_path, "--set=ftl.capacity=1GiB", *flags, "--fault=lost,nth=3", status=1)
    assert tries(tmp_path)[0]["strike"]["offset_bytes"] == 2 * 4096


@full
def test_a_command_is_tried_after_its_set_up(tmp_path):
    setup = write(tmp_path, "setup", 'echo old >"$DRIVE/file"; sync')
    check = write(tmp_path, "check", 'grep -qx done "$PRINTED" || exit 0; grep new "$DRIVE/file"')
    work = ("--", "sh", "-c", 'echo new >"$DRIVE/file"; sync; echo done')  # sync tells of no error
    flags = ("--set=ftl.capacity=1GiB", "--setup", setup, "--check", check)
    assert "nothing: no system call failed" in fault_test(tmp_path, *flags, *work, status=1).stdout
    fault_test(tmp_path, *flags, "--same-guest", "--faults=slow", "--tries=2", *work)


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (("--faults=eror",), "--faults: 'eror' is none of"),
        (("--faults=lying-flush",), "no volatile buffer"),
        (("--same-guest", "--then-cut"), "--same-guest cannot go with"),
        (
            ("--same-guest", "--set=buffer.protected=off", "--fault=lying-flush"),
            "--same-guest cannot go with",
        ),
        (("--fault=error", "--tries=3"), "one --fault repeats a try"),
        (sets("media.data=none"), "set media.data=keep"),
    ],
)
def test_bad_input_is_refused_before_any_run(tmp_path, flags, words):
    script = write(tmp_path, "script", "true")
    done = fault_test(tmp_path, *SMALL, "--script", script, "--check", script, *flags, status=2)
    assert words in done.stderr


@full
@pytest.mark.parametrize("on_error", ["ignore", "retry"])
@pytest.mark.parametrize("seed", range(1, 21))
def test_either_mistake_is_caught_within_20_tries(tmp_path, append, on_error, seed):
    said = fault_test(
        tmp_path, *append, f"--env=ON_ERROR={on_error}", f"--seed={seed}", "--jobs=1", status=1
    )
    assert "was acknowledged, and is lost" in said.stdout


@full
def test_the_correct_program_passes_300_tries(tmp_path, append):
    assert "300 passed, 0 failed" in fault_test(tmp_path, *append, "--tries=300").stdout
