# SPDX-License-Identifier: MIT
"""Replay of what `run --record` saves. The guest's tests replay a real one."""

import json
import re

import pytest
from cli_support import READ_NS, WRITE_NS, nvme_ftl, refusal, sets, succeed

pytestmark = pytest.mark.parser


def test_a_recording_brings_its_drive_and_is_checked(recording):
    done = succeed("replay", "-", "--json", stdin=recording.encode())
    assert "all 3 latencies match" in done.stderr
    result = json.loads(done.stdout)
    assert (result["seed"], result["drive"]["nand.channels"]) == (5, 2)
    assert result["host"]["write"]["latency_ns"]["total"] == WRITE_NS  # the first was reset away
    assert result["host"]["read"]["latency_ns"]["total"] == READ_NS
    assert result["host"]["read"]["errors"] == 1


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("done 1 60000", "done 1 60001"),
        ("done 1 60000", "done 0 60000"),
        ("760000 done 1 60000", "759999 done 1 59999"),
        ("1410000 done 3 510000\n", ""),
    ],
)
def test_a_latency_that_differs_fails_the_replay(recording, old, new):
    done = nvme_ftl("replay", "-", stdin=recording.replace(old, new).encode())
    assert (done.returncode, "does not replay as recorded" in done.stderr) == (1, True)
    older = re.sub("release .*", "release 0.1.5", recording.replace(old, new))
    result = json.loads(succeed("replay", "-", "--json", stdin=older.encode()).stdout)
    assert "another release (0.1.5)" in result["cautions"][-1]
    assert result["host"]["write"]["latency_ns"]["total"] == WRITE_NS


def test_a_recording_replays_on_another_drive_with_nothing_placed(recording):
    text = recording.replace("800000 read 18446744073709547520", "800000 read 81920")
    done = succeed("replay", "-", "--json", *sets("nand.read_time=80us"), stdin=text.encode())
    assert "not checked" in done.stderr
    read = json.loads(done.stdout)["host"]["read"]
    assert (read["latency_ns"]["max"], read["unmapped"]) == (90_000, 1)


def test_a_key_that_the_recorded_drive_ignores_is_refused(recording):
    assert "no effect" in refusal("replay", "-", *sets("gc.choices=3"), stdin=recording.encode())


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2000000 end 4\n", "", "truncated"),
        ("700000 read 0 4096 -\n", "", "lines missing"),
        ("900000 write", "9000 write", "no earlier"),
        ("record 1", "record 2", "version"),
        ("nand.ways", "nand.wyas", "nand.ways"),
    ],
)
def test_a_damaged_recording_is_refused(recording, old, new, cause):
    assert cause in refusal("replay", "-", stdin=recording.replace(old, new).encode())
