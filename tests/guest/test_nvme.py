# SPDX-License-Identifier: MIT
"""The drive as stock nvme-cli and ftl-stats see it."""

import struct

import pytest
from guest.support import TEXTBOOK, TEXTBOOK_PAGES, run_script

from nvme_ftl.results.fields import flatten

CAPACITY_BYTES = TEXTBOOK_PAGES * 4096
IDENTIFY = """
    nvme id-ctrl /dev/nvme0 -o json > controller.json
    nvme id-ns /dev/nvme0n1 -o json > namespace.json
"""


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    script = f"""
        nvme smart-log /dev/nvme0 -o json > smart-before.json
        dd if=/dev/zero of=/dev/nvme0n1 bs=256k count={CAPACITY_BYTES >> 18} oflag=direct
        dd if=/dev/nvme0n1 of=/dev/null bs=4k count=250 iflag=direct
        sleep 1
        {IDENTIFY}
        nvme smart-log /dev/nvme0 -o json > smart.json
        nvme ocp smart-add-log /dev/nvme0 -o json > ocp.json
        ftl-stats > table
        length=$(( ($(wc -l < table) * 80 + 64 + 4095) / 4096 * 4096 ))
        nvme get-log /dev/nvme0 --log-id=0xd9 --log-len=$length --raw-binary > page
        ftl-stats --json /dev/nvme0n1 > counters.json
        ftl-stats /dev/null 2> not-a-drive || echo $? >> not-a-drive
    """
    return run_script(tmp_path_factory.mktemp("filled"), script, *TEXTBOOK)


@pytest.fixture(scope="module")
def buffered(tmp_path_factory):
    script = f"""
        {IDENTIFY}
        yes | head -c 65536 > /tmp/data
        fill() {{ dd if=/tmp/data of=/dev/nvme0n1 bs=64k oflag=direct; }}
        count() {{ dd if=/dev/nvme0n1 bs=64k count=1 iflag=direct | tr -d '\\0' | wc -c > $1; }}
        fill; count after-write
        nvme reset /dev/nvme0; count after-reset
        nvme write-zeroes /dev/nvme0n1 --start-block=0 --block-count=0; count after-zeroes
        blkdiscard -o 8192 -l 8192 /dev/nvme0n1; count after-trim
        nvme format /dev/nvme0n1 --force; count after-format

        rewrite() {{
            nvme flush /dev/nvme0n1; ftl-stats --reset
            for i in 1 2 3 4 5; do nvme write /dev/nvme0n1 -z 4096 -d /tmp/data $2; done
            nvme flush /dev/nvme0n1; ftl-stats --json > $1.json
        }}
        rewrite cached
        rewrite fua --force-unit-access
        nvme set-feature /dev/nvme0 --feature-id=6 --value=0
        rewrite cache-off
    """
    settings = ["host.lba_size=4096", "buffer.size=1MiB", "nand.page_size=16KiB"]
    settings += ["ftl.map_unit=4KiB"]
    drive = (*TEXTBOOK, *(f"--set={setting}" for setting in settings))
    return run_script(tmp_path_factory.mktemp("buffered"), script, *drive)


def test_identify_matches_the_textbook_profile(filled):
    controller, namespace = filled.json("controller.json"), filled.json("namespace.json")
    assert controller["mn"].strip() == "nvme-ftl page"
    assert int(controller["tnvmcap"]) == CAPACITY_BYTES
    assert controller["vwc"] & 1 == 0
    assert controller["oncs"] == 0b111011111  # the first nine optional commands, less reservations
    assert namespace["nsze"] == namespace["nuse"] == CAPACITY_BYTES // 512
    assert [entry["ds"] for entry in namespace["lbafs"]] == [9, 12]
    assert namespace["npwg"] == 4096 // 512 - 1


def test_identify_follows_the_settings(buffered):
    controller, namespace = buffered.json("controller.json"), buffered.json("namespace.json")
    assert controller["vwc"] & 1 == 1
    assert [entry["ds"] for entry in namespace["lbafs"]] == [12, 9]
    assert (namespace["nsze"], namespace["nuse"]) == (4 * TEXTBOOK_PAGES, 0)
    assert (namespace["npwg"], namespace["nows"]) == (0, 3)


def test_one_sequential_fill_has_amplification_one_everywhere(filled):
    flash, ocp = filled.result["flash"], filled.json("ocp.json")
    assert (flash["programs"], flash["erases"], flash["write_amplification"]) == (49152, 0, 1)
    assert ocp["Physical media units written"]["lo"] == CAPACITY_BYTES
    assert ocp["Physical media units read"]["lo"] == 250 * 4096
    assert ocp["Max User data erase counts"] == 0
    assert ocp["Percent free blocks"] in (24, 25)  # the spare, less any block that is open


def test_smart_counts_the_hosts_commands(filled):
    before, after = filled.json("smart-before.json"), filled.json("smart.json")
    assert int(after["data_units_written"]) == -(-CAPACITY_BYTES // 512_000)
    assert int(after["host_write_commands"]) == CAPACITY_BYTES >> 18
    assert int(after["host_read_commands"]) - int(before["host_read_commands"]) == 250
    assert (after["critical_warning"], after["avail_spare"], after["percent_used"]) == (0, 100, 0)


def figures(result):
    """Those of a result's fields that are measured, and do not merely describe the run."""
    inputs = ("format", "drive", "seed", "precondition", "unphysical", "made_by")
    return {name: value for name, value in flatten(result).items() if not name.startswith(inputs)}


def test_ftl_stats_shows_every_figure_of_the_result(filled):
    expected = pytest.approx(figures(filled.result), rel=1e-5)
    assert figures(filled.json("counters.json")) == expected
    rows = map(str.split, filled.text("table").splitlines())
    assert figures({name: float(value) for name, value in rows}) == expected


def test_the_counters_page_is_as_documented(filled):
    page = (filled.folder / "guest/page").read_bytes()
    magic, version, header_bytes, entry_bytes, count = struct.unpack_from("<8s4I", page)
    assert (magic, version, header_bytes, entry_bytes) == (b"NVME-FTL", 1, 64, 80)
    end = header_bytes + count * entry_bytes
    entries = {
        name.rstrip(b"\0"): (kind, value)
        for name, kind, value in struct.iter_unpack("<68sI8s", page[header_bytes:end])
    }
    assert entries[b"flash.programs"] == (0, struct.pack("<Q", TEXTBOOK_PAGES))
    assert entries[b"flash.write_amplification"] == (1, struct.pack("<d", 1))
    assert not any(page[end:])


def test_ftl_stats_refuses_another_device(filled):
    assert filled.text("not-a-drive") == "ftl-stats: /dev/null: not an NVMe device\n1\n"


@pytest.mark.parametrize(
    ("step", "kib_left"),
    [("write", 64), ("reset", 64), ("zeroes", 60), ("trim", 52), ("format", 0)],
)
def test_data_goes_only_when_it_is_told_to(buffered, step, kib_left):
    assert int(buffered.text(f"after-{step}")) == kib_left * 1024


@pytest.mark.parametrize(("mode", "programs"), [("cached", 1), ("fua", 5), ("cache-off", 5)])
def test_five_rewrites_reach_flash_as_often_as_the_host_demands(buffered, mode, programs):
    assert buffered.json(f"{mode}.json")["flash"]["programs"] == programs
