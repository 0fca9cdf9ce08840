# SPDX-License-Identifier: MIT
"""A failing drive tells the guest: statuses, the error log, and SMART."""

import pytest
from guest.support import FIO, SMALL, run_on_each, sets

UNRECOVERED_READ = 0x281
WRITE_TO_READ_ONLY = 0x182
SPARE_WARNING, READ_ONLY_WARNING = 1 << 0, 1 << 3
BAD_LBA = 803

DRIVES = {
    "unreadable": (*SMALL, "--precondition=fill", *sets(f"fault.unreadable_lba={BAD_LBA}")),
    "dying": (*SMALL, *sets("fault.erase_failures=5%", "ftl.reserve_blocks=2")),
    "old": (*SMALL, "--precondition=fill", *sets("errors.model=tlc-72")),
    "protected": (*SMALL, *sets("buffer.size=256KiB", "buffer.protected=on")),
}
SCRIPT = f"""
    case $NAME in
    unreadable)
        dd if=$DRIVE of=/dev/null bs=64k count=6 iflag=direct
        dd if=$DRIVE of=/dev/null bs=64k count=7 iflag=direct 2> refusal || :
        ;;
    dying)
        yes | head -c 65536 > /tmp/kept
        dd if=/tmp/kept of=$DRIVE bs=64k oflag=direct
        {FIO} --rw=randwrite --bs=16k --offset=64k --loops=50 --norandommap > refusal 2>&1 || :
        dd if=$DRIVE bs=64k count=1 iflag=direct | cmp - /tmp/kept
        ;;
    old)
        ftl-stats --shelve 1y $DRIVE
        ftl-stats --shelve 9y $DRIVE 2> refusal || :
        ftl-stats --reset $DRIVE
        dd if=$DRIVE of=/dev/null bs=4k count=1 iflag=direct
        ftl-stats --json $DRIVE > counters.json
        ;;
    esac
    nvme error-log $DRIVE -o json > errors.json
    nvme smart-log $DRIVE -o json > smart.json
    nvme ocp smart-add-log $DRIVE -o json > ocp.json
    nvme id-ctrl $DRIVE -o json > controller.json
    nvme id-ns $DRIVE -o json > namespace.json
"""


@pytest.fixture(scope="module")
def drives(tmp_path_factory):
    return run_on_each(tmp_path_factory.mktemp("media-faults"), DRIVES, SCRIPT)


def logged(done):
    return [entry for entry in done.json("errors.json")["errors"] if entry["error_count"]]


def test_an_unreadable_block_fails_its_read_once_and_is_logged(drives):
    done = drives("unreadable")
    assert "No data available" in done.text("refusal")  # what Linux makes of a medium error
    (entry,) = logged(done)  # so Linux did not retry
    assert entry["status_field"] & 0x7FF == UNRECOVERED_READ
    assert entry["lba"] // 8 == BAD_LBA // 8  # a whole map unit is lost
    smart = done.json("smart.json")
    assert [int(smart[name]) for name in ("media_errors", "num_err_log_entries")] == [1, 1]
    assert smart["critical_warning"] == 0
    assert done.json("ocp.json")["Uncorrectable read error count"] == 1
    assert done.result["host"]["read"]["errors"] == 1


def test_a_drive_out_of_spare_turns_read_only_and_keeps_its_data(drives):
    done = drives("dying")
    assert "io_u error" in done.text("refusal")
    assert logged(done)[0]["status_field"] & 0x7FF == WRITE_TO_READ_ONLY
    smart = done.json("smart.json")
    assert smart["critical_warning"] == SPARE_WARNING | READ_ONLY_WARNING
    assert smart["avail_spare"] == 0
    assert done.json("namespace.json")["nsattr"] == 1
    assert done.json("ocp.json")["Bad user nand blocks - Raw"] >= 2


def test_a_healthy_protected_drive_has_no_errors_and_no_volatile_cache(drives):
    done = drives("protected")
    assert logged(done) == []
    assert done.json("controller.json")["vwc"] & 1 == 0
    assert done.json("smart.json")["avail_spare"] == 100


def test_shelving_ages_the_data_within_the_models_range(drives):
    done = drives("old")
    year_old = 1.48e-3 + 6.28e-5 * 365**0.54
    rate = done.json("counters.json")["errors"]["bit_error_rate"]
    assert rate == pytest.approx(year_old, rel=0.001)
    assert "the most is 1825 days" in done.text("refusal")
