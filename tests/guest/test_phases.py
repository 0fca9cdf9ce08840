# SPDX-License-Identifier: MIT
"""Phases, from `ftl-stats --phase` and from a fio job's `stonewall` groups."""

import pytest
from guest.support import SMALL, nvme_ftl, run_fio, run_script

REFUSED = {
    "load": "there is a phase named 'load' already",
    "'read ✓'": "there is a phase named 'read ✓' already",
    r"$'\xff'": "must be text",
    r"$'a\nb'": "must be text",
    "a.b": "'a.b' has a dot",
    "''": "must have 1 to 64 bytes",
    "x" * 600: "must have 1 to 64 bytes",
}

GROUPS = """
[global]
direct=1
size=1m
[fill 1.0]
rw=write
[first]
stonewall
rw=randread
numjobs=2
[beside]
rw=randwrite
number_ios=7
[fill 1.0]
wait_for_previous
rw=write
size=64k
"""


def requests(done):
    return {
        name: (phase["host"]["write"]["requests"], phase["host"]["read"]["requests"])
        for name, phase in done.result["phases"].items()
    }


@pytest.fixture(scope="module")
def script(tmp_path_factory):
    text = """
        exec 3>/dev/nvme0n1 # or each close would be a flush
        ftl-stats --phase load
        dd if=/dev/zero of=/dev/nvme0n1 bs=4k count=5 oflag=direct
        ftl-stats --phase 'read ✓'
        dd if=/dev/nvme0n1 of=/dev/null bs=4k count=3 iflag=direct
    """
    for index, name in enumerate(REFUSED):
        text += f"ftl-stats --phase {name} 2> {index} || echo status $? >> {index}\n"
    return run_script(tmp_path_factory.mktemp("phases"), text, *SMALL, "--record")


def test_each_phase_has_its_own_requests(script):
    assert requests(script) == {"load": (5, 0), "read ✓": (0, 3)}
    assert script.result["phases"]["load"]["flash"]["programs"] == 5


@pytest.mark.parametrize("index", range(len(REFUSED)))
def test_a_bad_name_is_refused_with_its_fault(script, index):
    assert list(REFUSED.values())[index] in script.text(str(index))
    assert script.text(str(index)).endswith("status 2\n")


def test_a_recording_replays_with_its_phases(script):
    replayed = nvme_ftl("replay", script.folder / "recording.txt", "--json")
    assert script.is_replayed_by(replayed)


@pytest.mark.parametrize("target", ["", "directory=/mnt"], ids=["raw", "files"])
def test_stonewall_groups_are_phases(tmp_path, target):
    done = run_fio(tmp_path, GROUPS.replace("[global]", f"[global]\n{target}"), *SMALL)
    counts = requests(done)
    assert list(counts) == ["fill 1_0", "first", "fill 1_0-2"]
    expected = [(256, 0), (7, 2 * 256), (16, 0)]
    for got, least in zip(counts.values(), expected, strict=True):
        slack = 12 if target else 0  # for the file system's own
        assert all(0 <= a - b <= slack for a, b in zip(got, least, strict=True)), counts
