# SPDX-License-Identifier: MIT
"""Data comes back through the map, GC or not."""

import pytest
from guest.support import SMALL, TEXTBOOK, run, run_script

# One row for each way of mapping or placing data.
VERIFIED = [
    pytest.param(SMALL, ["ftl.allocation=CWDP"], id="page-CWDP"),
    pytest.param(SMALL, ["ftl.allocation=D"], id="page-D"),
    pytest.param(SMALL, ["ftl.allocation=F"], id="page-F"),
    pytest.param(
        SMALL,
        ["nand.page_size=16KiB", "nand.pages=16", "ftl.map_unit=4KiB", "buffer.size=256KiB"],
        id="page-buffered-small-units",
    ),
    pytest.param(TEXTBOOK, [], id="textbook", marks=pytest.mark.full),
    pytest.param((), [], id="default", marks=pytest.mark.full),
]

EXT4 = """
    mkfs.ext4 -q /dev/nvme0n1
    mount /dev/nvme0n1 /mnt
    for round in 1 2; do
        rm -f /mnt/*[02468]
        count=0
        while dd if=/dev/urandom of=/mnt/$round-$count bs=70001 count=9 2>/dev/null; do
            count=$((count + 1))
        done
        sync
    done
    df -k /mnt | awk 'NR == 2 { print $4 }' > free-kib
    rm /mnt/*[13579]
    md5sum /mnt/?-* > written
    sync
    fstrim /mnt
    umount /mnt
    e2fsck -fn /dev/nvme0n1
    echo 3 > /proc/sys/vm/drop_caches
    mount /dev/nvme0n1 /mnt
    md5sum /mnt/?-* > read
    umount /mnt
"""


@pytest.mark.parametrize(("drive", "settings"), VERIFIED)
def test_fio_verifies_three_drive_fulls_of_mixed_writes(tmp_path, drive, settings):
    done = run(tmp_path, *drive, *(f"--set={setting}" for setting in settings), "--fio", "verify")
    host, capacity_bytes = done.result["host"], done.result["drive"]["capacity_bytes"]
    assert [job["error"] for job in done.fio_jobs] == [0, 0, 0]
    assert host["read"]["bytes"] == host["write"]["bytes"] >= 3 * capacity_bytes
    assert done.result["gc"]["moved_units"] > 0


def test_a_wrong_map_entry_fails_verification(tmp_path):
    done = run(tmp_path, *SMALL, "--set=fault.wrong_map_entry=1000", "--fio", "verify", status=1)
    assert "verify" in (done.folder / "console.log").read_text()
    assert done.fio_jobs[0]["error"] == 84  # EILSEQ


def test_ext4_is_made_filled_trimmed_and_clean(tmp_path):
    done = run_script(tmp_path, EXT4, *SMALL, "--set=buffer.size=256KiB")
    assert int(done.text("free-kib")) < 700
    assert done.text("read") == done.text("written") != ""
    host = done.result["host"]
    assert host["write"]["bytes"] > done.result["drive"]["capacity_bytes"]
    assert host["trim"]["requests"] > 1
    assert host["flush"]["requests"] > 0
