# SPDX-License-Identifier: MIT
"""Faults that users of other SSD simulators have met."""

import json
import os
import re
import subprocess

import pytest
from cli_support import (
    CAPACITY,
    CHECKOUT,
    PAGES,
    TEXTBOOK,
    ascii_trace,
    iolog,
    nvme_ftl,
    refusal,
    replay_text,
    sets,
    succeed,
    workload,
)


def test_one_sequential_fill_has_no_amplification():
    flash = workload("rw=write,bs=128k")["flash"]
    assert (flash["programs"], flash["erases"], flash["write_amplification"]) == (PAGES, 0, 1)


def test_gc_costs_at_least_its_amplification():
    spec = "rw=randwrite,iodepth=256,number_ios=40000"
    fresh, steady = workload(spec), workload(spec, "--precondition=steady")
    amplification = steady["flash"]["write_amplification"]
    assert amplification > 2  # theory gives 2.1 at 25% spare
    assert steady["host"]["write"]["iops"] <= fresh["host"]["write"]["iops"] / amplification


def test_no_spare_is_refused_and_the_largest_legal_drive_survives():
    small = sets("nand.blocks=32", "nand.pages=16")
    message = refusal("replay", *TEXTBOOK, *small, *sets("ftl.spare=0%"), "--workload=rw=write")
    spare, capacity = re.search(r"at least ([\d.]+%).* (\d+) bytes", message).groups()
    result = workload("rw=randwrite,iodepth=64,io_size=2000%", *small, *sets(f"ftl.spare={spare}"))
    assert result["host"]["write"]["bytes"] == 20 * int(capacity)


def test_after_a_trim_nothing_is_read_or_copied():
    pages = [f"write {page * 4096} 4096" for page in range(PAGES)]
    text = iolog(f"trim 0 {CAPACITY}", "read 0 1048576", *pages)
    result = replay_text(text, "--precondition=fill")
    assert (result["flash"]["reads"], result["gc"]["moved_units"]) == (0, 0)
    assert result["host"]["read"]["unmapped"] == 1


def test_reads_of_a_blank_drive_are_counted_and_warned_of():
    arguments = ["replay", *TEXTBOOK, "--workload=rw=randread,number_ios=100"]
    assert "100 of 100 reads were of unwritten data" in succeed(*arguments, "--no-place").stderr
    assert succeed(*arguments).stderr == ""


def test_an_edited_profile_takes_effect_and_a_missing_one_is_an_error(tmp_path):
    profile = tmp_path / "slow, edited.ini"
    assert profile.name in refusal("describe", "--profile", profile)
    text = succeed("describe", *TEXTBOOK).stdout
    profile.write_text(text.replace("read_time = 50us", "read_time = 80us"))
    result = workload("rw=read,number_ios=1", "--precondition=fill", "--profile", profile)
    assert result["host"]["read"]["latency_ns"]["max"] == 90_000


@pytest.mark.parametrize(("fua", "programs"), [(0, 1), (1, 100)])
def test_a_buffer_absorbs_rewrites_unless_they_are_forced(fua, programs):
    spec = f"rw=write,size=4k,number_ios=100,fsync=100,sync={fua}"
    assert workload(spec, *sets("buffer.size=1MiB"))["flash"]["programs"] == programs


@pytest.mark.parametrize("mode", ["fill", "steady"])
def test_one_seed_gives_one_aged_drive(mode):
    arguments = ["rw=randwrite,number_ios=30000", f"--precondition={mode}", "--seed=3"]
    result = workload(*arguments)
    assert result == workload(*arguments)
    assert result["precondition"]["written_bytes"] >= CAPACITY * (2 if mode == "steady" else 1)
    assert result["host"]["write"]["requests"] == 30_000


def test_every_scheme_reaches_both_ages_and_repeats(tmp_path):
    arguments = ["compare", *TEXTBOOK, *sets("nand.pages=16"), "--json"]
    arguments += ["--vary=ftl.scheme=all", "--vary=precondition=fill,steady"]
    arguments += [*sets("nand.partial_programs=3"), "--workload=rw=randwrite,number_ios=500"]
    first, second = (
        json.loads(succeed(*arguments, "--out", tmp_path / name).stdout)["runs"] for name in "ab"
    )
    assert first == second
    assert {run["result"]["host"]["write"]["requests"] for run in first} == {500}


@pytest.mark.parametrize("profile", ["textbook", "default"])
def test_every_build_gives_the_same_bytes(profile):
    """The usual build is fully optimised at link time, and the sanitizers' hardly at all."""
    folder = CHECKOUT / "build/sanitize"
    if not folder.exists():
        pytest.skip("tests/run makes this build")
    spec = (
        "rw=randrw,bssplit=512/20:4k/50:36k/30,random_distribution=zipf:0.9,"
        "rate_iops=2000,rate_process=poisson,fsync=50,number_ios=30000"
    )
    arguments = ["replay", f"--profile={profile}", "--precondition=steady", f"--workload={spec}"]
    arguments += [*sets("nand.blocks=48"), "--json"]
    optimised = succeed(*arguments).stdout
    assert json.loads(optimised)["gc"]["runs"] > 0
    assert succeed(*arguments, env=os.environ | {"NVME_FTL_BUILD": str(folder)}).stdout == optimised


def test_an_overloaded_drive_completes_every_request_of_a_trace():
    result = replay_text(ascii_trace((0, "rw"[page % 2], page) for page in range(30_000)))
    assert [result["host"][kind]["requests"] for kind in ("read", "write")] == [15_000, 15_000]


def test_a_drive_that_stalls_fails_the_replay_loudly(tmp_path):
    no_events = b"unsigned long long ftl_run_until_completion(void *drive) { return -1; }"
    stub = tmp_path / "stub.so"
    subprocess.run(["gcc", "-shared", "-xc", "-", "-o", stub], input=no_events, check=True)
    arguments = ["replay", *TEXTBOOK, "--workload=rw=write,number_ios=1"]
    done = nvme_ftl(*arguments, env=os.environ | {"LD_PRELOAD": str(stub)})
    assert (done.returncode, done.stdout) == (1, "")
    assert "stalled with 1 of 1 requests unfinished" in done.stderr
