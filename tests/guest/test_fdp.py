# SPDX-License-Identifier: MIT
"""Flexible Data Placement as stock nvme-cli and fio see it, and plug-ins in a guest."""

import json

import pytest
from guest.support import CHECKOUT, SMALL, nvme_ftl, run_script, sets

# Two planes of 32 blocks of 64 pages, so that a reclaim unit is 128 blocks of 4 KiB.
DRIVE = (
    *SMALL,
    *sets("nand.ways=1", "gc.span=drive", "host.lba_size=4096", "fdp.handles=3", "ftl.spare=30%"),
)
UNIT = 128
SCRIPT = """
    fdp() { nvme fdp "$1" /dev/ng0n1 "${@:2}"; }
    write() {
        fio --name=job --filename=/dev/ng0n1 --ioengine=io_uring_cmd --fdp=1 --bs=4k "$@" >/dev/null
    }
    nvme id-ctrl /dev/nvme0 -o json > controller.json
    nvme id-ns /dev/nvme0n1 -o json > namespace.json
    fdp configs -e 1 -o json > configs.json
    fdp usage -e 1 -o json > usage.json
    nvme get-feature /dev/nvme0 -f 0x1d --cdw11=1 > mode
    nvme set-feature /dev/nvme0 -f 0x1d -V 1 --cdw12=0 2> refused || :
    fdp stats -e 2 2>> refused || :
    fdp update --pids=3 2>> refused || :
    nvme dir-receive /dev/nvme0n1 --dir-type=0 --dir-oper=1 --raw-binary > directives
    for handle in 0 1; do fdp set-events -p $handle -e -t 0,3,128,129; done

    write --rw=write --number_ios=138 --plids=1
    nvme write /dev/nvme0n1 -s 500 -z 4096 -d /dev/zero --dir-type=2 --dir-spec=9
    fdp status -o json > begun.json
    fdp update --pids=1,2
    fdp status -o json > updated.json
    fdp events -e 1 -E -o json > host-events.json

    write --rw=randwrite --norandommap --io_size=40m --iodepth=8 --plids=1,2
    sleep 1
    fdp events -e 1 -o json > controller-events.json
    fdp stats -e 1 -o json > stats.json
    nvme endurance-log /dev/nvme0 -g 1 -o json > endurance.json
"""


@pytest.fixture(scope="module")
def placed(tmp_path_factory):
    return run_script(tmp_path_factory.mktemp("fdp"), SCRIPT, *DRIVE, "--record")


def test_the_configuration_is_the_profiles(placed):
    controller = placed.json("controller.json")
    assert controller["ctratt"] >> 19 & 1
    assert controller["oacs"] >> 5 & 1
    assert placed.json("namespace.json")["endgid"] == 1
    (config,) = placed.json("configs.json")["configs"]
    assert (config["nrg"], config["nruh"], config["runs"]) == (1, 3, UNIT * 4096)
    assert [handle["ruha"] for handle in placed.json("usage.json")["ruhus"]] == [1, 1, 1]
    assert "0x00000001" in placed.text("mode")
    assert (placed.folder / "guest/directives").read_bytes()[0:33:32] == b"\5\5"
    refused = placed.text("refused")
    assert (refused.count("Command Sequence Error"), refused.count("Invalid Field")) == (1, 2)


def test_each_handle_counts_down_and_an_update_starts_it_afresh(placed):
    def left(name):
        return [handle["ruamw"] for handle in placed.json(name)["ruhss"]]

    assert left("begun.json") == [UNIT - 1, 2 * UNIT - 138, UNIT]  # identifier 9 means handle 0
    assert left("updated.json") == [UNIT - 1, UNIT, UNIT]


def test_the_events_that_were_asked_for_are_logged(placed):
    host = placed.json("host-events.json")["events"]
    assert [(event["type"], event["pid"]) for event in host] == [(3, 9), (0, 1)]
    controller = placed.json("controller-events.json")["events"]
    assert len(controller) == 63
    assert {(event["type"], event["pid"]) for event in controller} == {(0x80, 1), (0x81, 1)}


def test_the_statistics_agree_with_the_result(placed):
    stats, result = placed.json("stats.json"), placed.result
    handles = list(result["handles"].values())
    assert [own["host_bytes"] for own in handles] == [4096, 138 * 4096 + 20 * 2**20, 20 * 2**20]
    assert int(stats["hbmw"]) == result["host"]["write"]["bytes"]
    assert int(stats["mbmw"]) == result["flash"]["programs"] * 4096 > int(stats["hbmw"])
    assert int(stats["mbmw"]) == sum(own["media_bytes"] for own in handles)
    assert int(stats["mbe"]) == result["flash"]["erases"] * 64 * 4096
    assert int(placed.json("endurance.json")["host_write_cmds"]) == 139 + 10240


def test_the_recording_replays_with_its_handles(placed):
    done = nvme_ftl("replay", placed.folder / "recording.txt", "--json")
    assert "latencies match" in done.stderr
    assert json.loads(done.stdout)["handles"] == placed.result["handles"]


@pytest.mark.full
def test_a_crash_test_has_its_plug_in_in_every_guest(tmp_path):
    (tmp_path / "work").write_text(
        "yes | dd of=/dev/nvme0n1 bs=4k count=8 oflag=direct iflag=fullblock"
    )
    (tmp_path / "check").write_text("nvme id-ctrl /dev/nvme0 | grep 'nvme-ftl radix'")
    plugin = (f"--plugin={CHECKOUT}/examples/plugins/radix.c", *sets("ftl.scheme=radix"))
    files = ("--script=work", "--check=check", "--cuts=2")
    done = nvme_ftl("crash-test", *SMALL, *plugin, *files, cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    ("barrier", "status"), [("fdp update /dev/ng0n1 --pids=0", 1), ("flush /dev/nvme0n1", 0)]
)
def test_a_handle_update_is_no_promise_that_earlier_writes_last(tmp_path, barrier, status):
    """NVMe empties a volatile write cache by Flush. This drive's update does too, unpromised."""
    (tmp_path / "work").write_text(
        "set -e\n"
        "yes | dd of=/dev/nvme0n1 bs=4k count=1 oflag=direct iflag=fullblock status=none\n"
        f"nvme {barrier} >/dev/null\n"
        "echo safe"
    )
    (tmp_path / "check").write_text(
        '! grep -q safe "$PRINTED" || [ "$(head -c 1 /dev/nvme0n1)" = y ]'
    )
    files = ("--script=work", "--check=check", "--states=allowed", "--cuts=4")
    done = nvme_ftl("crash-test", *DRIVE, *sets("buffer.size=256KiB"), *files, cwd=tmp_path)
    assert done.returncode == status, done.stdout + done.stderr
    assert ("Lost, 1 of" in done.stdout) == bool(status)
