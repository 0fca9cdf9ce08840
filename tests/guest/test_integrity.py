# SPDX-License-Identifier: MIT
"""Data comes back through each scheme's map, GC or not."""

import os

import pytest
from guest.support import SMALL, TEXTBOOK, nvme_ftl, run, run_on_each, run_script, sets

HYBRIDS = ("bast", "fast", "kast", "superblock", "vbp-fast")
SPLITS = ("none", "WC", "CW", "HWC", "HCW")
TINY = (*TEXTBOOK, *sets("nand.blocks=48", "nand.pages=16"))  # 9 MiB


def hybrid(scheme, split):
    return (*TINY, *sets(f"ftl.scheme={scheme}", f"ftl.split={split}"))


def cached_map(scheme, *more):
    """The cache holds a fraction of the map's 24 translation pages."""
    small_cache = ("map.page_size=256B", "map.cache_size=2KiB")
    return (*SMALL, *sets(f"ftl.scheme={scheme}", *small_cache, *more))


# One row for each way of mapping or placing data.
PAGE_LEVEL = {
    **{name: (*SMALL, *sets(f"ftl.allocation={name}")) for name in ("CWDP", "D", "F")},
    "small-units": (
        *SMALL,
        *sets("nand.page_size=16KiB", "nand.pages=16", "ftl.map_unit=4KiB", "buffer.size=256KiB"),
    ),
    **{scheme: cached_map(scheme) for scheme in ("dftl", "cdftl", "fmmu")},
    "lsftl": cached_map("lsftl", "nand.partial_programs=4"),
    "oracle": (*TINY, *sets("ftl.scheme=oracle")),
}
# Each scheme under one split, as the core's conformance suite has them all. So does --full.
HYBRID = {
    f"{scheme}-{split}": hybrid(scheme, split)
    for index, scheme in enumerate(HYBRIDS)
    for split in (SPLITS if os.environ.get("NVME_FTL_FULL") else [SPLITS[index]])
}

VERIFY = """
    sed "s,/dev/nvme0n1,$DRIVE," /usr/share/nvme-ftl/jobs/verify.fio > /tmp/verify.fio
    fio --output-format=json --output=fio.json /tmp/verify.fio
    ftl-stats --json $DRIVE > verified.json
"""

EXT4 = """
    DRIVE=${DRIVE:-/dev/nvme0n1}
    mkfs.ext4 -qF $DRIVE
    mount $DRIVE /mnt
    [ -e /tmp/random ] || head -c 700000 /dev/urandom > /tmp/random
    for round in 1 2; do
        rm -f /mnt/*[02468]
        count=0
        while { echo $round-$count; cat /tmp/random; } > /mnt/$round-$count 2>/dev/null; do
            count=$((count + 1))
        done
        rm /mnt/$round-$count
        sync
    done
    df -k /mnt | awk 'NR == 2 { print $4 }' > free-kib
    rm /mnt/*[13579]
    sync
    fstrim /mnt
    umount /mnt
    e2fsck -fn $DRIVE
    echo 3 > /proc/sys/vm/drop_caches
    mount $DRIVE /mnt
    for file in /mnt/?-*; do
        { echo ${file#/mnt/}; cat /tmp/random; } > /tmp/expected
        [ "$(md5sum < /tmp/expected)" = "$(md5sum < $file)" ]
        echo $file >> checked
    done
    umount /mnt
"""


@pytest.fixture(scope="module")
def page_level(tmp_path_factory):
    return run_on_each(tmp_path_factory.mktemp("page-level"), PAGE_LEVEL, VERIFY)


@pytest.fixture(scope="module")
def hybrids(tmp_path_factory):
    return run_on_each(tmp_path_factory.mktemp("hybrids"), HYBRID, VERIFY + EXT4)


def verified_figures(done):
    figures = done.json("verified.json")
    host, capacity_bytes = figures["host"], done.result["drive"]["capacity_bytes"]
    assert [job["error"] for job in done.json("fio.json")["jobs"]] == [0, 0, 0]
    assert host["read"]["bytes"] == host["write"]["bytes"] >= 3 * capacity_bytes
    return figures


def assert_ext4_was_filled_and_checked(done):
    assert int(done.text("free-kib")) < 1400  # two files
    assert len(done.text("checked").split()) >= 3
    assert done.result["host"]["trim"]["requests"] > 1


@pytest.mark.parametrize("name", PAGE_LEVEL)
def test_fio_verifies_three_drive_fulls_through_gc(page_level, name):
    figures = verified_figures(page_level(name))
    assert figures["gc"]["runs"] > 0
    if name in ("dftl", "cdftl", "lsftl", "fmmu"):
        assert min(figures["map"][count] for count in ("loads", "updates", "gc_runs")) > 0


@pytest.mark.parametrize("name", HYBRID)
def test_a_hybrid_passes_fios_verify_and_an_ext4_check(hybrids, name):
    assert verified_figures(hybrids(name))["merges"]["copied_pages"] > 0
    assert_ext4_was_filled_and_checked(hybrids(name))


@pytest.mark.full
def test_fio_verifies_the_default_profile(tmp_path):
    done = run(tmp_path, "--set=ftl.capacity=512MiB", "--fio", "verify")
    assert [job["error"] for job in done.fio_jobs] == [0, 0, 0]
    assert done.result["gc"]["moved_units"] > 0


def test_a_wrong_map_entry_fails_verification(tmp_path):
    done = run(tmp_path, *SMALL, "--set=fault.wrong_map_entry=1000", "--fio", "verify", status=1)
    assert "verify" in (done.folder / "console.log").read_text()
    assert done.fio_jobs[0]["error"] == 84  # EILSEQ


@pytest.fixture(scope="module")
def ext4(tmp_path_factory):
    drive = (*SMALL, "--set=buffer.size=256KiB")
    return run_script(tmp_path_factory.mktemp("ext4"), EXT4, *drive, "--record")


def test_a_recording_with_trims_and_flushes_replays_to_the_same_result(ext4):
    replayed = nvme_ftl("replay", ext4.folder / "recording.txt", "--json")
    assert ext4.is_replayed_by(replayed)


def test_ext4_is_made_filled_trimmed_and_clean(ext4):
    assert_ext4_was_filled_and_checked(ext4)
    assert ext4.result["host"]["write"]["bytes"] > ext4.result["drive"]["capacity_bytes"]
    assert ext4.result["host"]["flush"]["requests"] > 0
