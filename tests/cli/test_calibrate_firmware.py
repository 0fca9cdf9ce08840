# SPDX-License-Identifier: MIT
"""`calibrate` for flushes, trims, read-ahead and datasheets. Each profile is then replayed."""

import pytest
from cli_support import nvme_ftl, refusal, sets, succeed, workload
from fio_samples import job, report, side

from nvme_ftl.searches.calibrate import (
    datasheet,
    evidence,
    keys,
    outcome,
    pg_fsync,
    ratings,
    search,
)
from nvme_ftl.searches.calibrate.model import Model
from nvme_ftl.support.errors import BadInput

# Four dies that read a page of 16 KiB in 100 us, behind parts that take no time.
FLASH = (
    "nand.channels=4", "nand.ways=1", "nand.planes=1", "nand.page_size=16KiB",
    "nand.read_time=100us", "nand.program_time=400us", "nand.bus_rate=unlimited",
    "nand.command_time=0", "nand.time_variation=0%", "controller.command_time=0",
    "host.link_rate=unlimited",
)  # fmt: skip


def measured(name, way, period_us, size_bytes=4096, **words):
    figures = side(1000, size_bytes, 1e6 / period_us, 1000)
    return job(name, {"ioengine": "psync", "rw": way, "bs": size_bytes, **words}, **{way: figures})


def fitted(tmp_path, *jobs):
    (tmp_path / "a.json").write_text(report(*jobs))
    found = evidence.gather(tmp_path, None)
    return search.fit(found, keys.parse_given(FLASH), Model(found.measurements), 2).keys


def test_flushes_fua_and_trims_each_get_what_the_flash_leaves_unexplained(tmp_path):
    found = fitted(
        tmp_path,
        measured("flush", "write", 3000, fdatasync=1),
        measured("fua", "write", 5000, sync="dsync"),
        measured("small", "trim", 201),
        measured("large", "trim", 200 + 4096, 2**24),
    )
    # The data and the journal take three programs, and a unit is unmapped in 1 us.
    expected = {
        "flush.journal_pages": 2,
        "flush.time": (3000 - 3 * 400) * 1e3,
        "flush.fua_time": 2000e3,
        "controller.trim_time": 200e3,
        "controller.trim_rate": 4096e6,
    }
    assert {key: found[key] for key in expected} == pytest.approx(expected, rel=0.03)


def test_a_quick_flush_has_room_for_fewer_journal_pages_and_a_quicker_one_for_no_program(tmp_path):
    found = fitted(tmp_path, measured("flush", "write", 1000, fdatasync=1))
    assert (found["flush.journal_pages"], found["flush.time"]) == (1, pytest.approx(200e3, 0.03))
    found = fitted(tmp_path, measured("flush", "write", 20, fdatasync=1))
    assert found["buffer.protected"] and "flush.time" not in found


@pytest.mark.parametrize(("page_us", "reads_ahead"), [(100, False), (25, True)])
def test_sequential_reads_that_keep_all_dies_busy_show_read_ahead(tmp_path, page_us, reads_ahead):
    def in_order(pages):
        period_us = page_us * pages if reads_ahead else 100
        found = measured(f"read{pages}", "read", period_us, pages * 2**14)
        return found | {"read": side(1000, pages * 2**14, 1e6 / period_us, period_us * 1e3)}

    assert ("read_cache.ahead" in fitted(tmp_path, *map(in_order, (1, 2, 4)))) == reads_ahead


def pg_output(*sections):
    lines = ["5 seconds per test", ""]
    for count, rates in zip(("one 8kB write", "two 8kB writes"), sections, strict=False):
        lines += [f"Compare file sync methods using {count}:", "(in wal_sync_method order)"]
        lines += [
            f"   {name:20}"
            + (f"{rate:10.3f} ops/sec {1e6 / rate:7.0f} usecs/op" if rate else "n/a")
            for name, rate in rates.items()
        ]
    return "\n".join(
        [*lines, "Compare open_sync with different write sizes:", " 1 * 16kB 9 ops/sec"]
    )


def test_pg_test_fsync_alone_gives_a_profile_that_commits_as_it_says(tmp_path):
    one = {"open_datasync": 250, "fdatasync": 500, "fsync": 170, "fsync_writethrough": 0}
    (tmp_path / "pg.txt").write_text(pg_output(one, {"open_datasync": 125, "fdatasync": 490}))
    done = succeed("calibrate", tmp_path / "pg.txt", "--out", tmp_path / "mine.ini")
    assert "no job reads" in done.stderr and "of the fit are within 2." in " ".join(
        done.stdout.split()
    )
    for words, rate in (("fdatasync=1", 500), ("sync=1", 250)):
        result = workload(
            f"rw=write,bs=8k,{words},number_ios=200", f"--profile={tmp_path / 'mine.ini'}"
        )
        assert (result["host"]["write"]["iops"], result["cautions"]) == (
            pytest.approx(rate, 0.03),
            [],
        )


def test_only_the_methods_that_flush_the_drive_are_read_from_pg_test_fsync():
    on_macos = pg_output({"open_datasync": 15000, "fdatasync": 15000, "fsync_writethrough": 88})
    (found,) = pg_fsync.read("a", on_macos)
    assert found.flushes and found.figures == {("write", "iops"): 88}
    with pytest.raises(ValueError, match="no rate"):
        pg_fsync.read("a", pg_output({"fdatasync": 0, "fsync": 300}))


SHEET = """\
capacity = 480GB  # a comment
read_bytes_per_s = 2,400 MB/s
write_bytes_per_s = 600MB/s
rand_read_iops = 200k
rand_write_iops = 30000
"""


def test_a_datasheets_figures_are_what_its_profile_replays(tmp_path):
    (tmp_path / "sheet").write_text(f"{SHEET}read_latency = 85us\nwrite_latency = 20us\n")
    succeed("calibrate", "--datasheet", tmp_path / "sheet", "--out", tmp_path / "mine.ini")
    drive = (f"--profile={tmp_path / 'mine.ini'}", *sets("ftl.capacity=20GiB", "media.data=none"))
    for words, iops in (
        ("rw=read,bs=256k,iodepth=32,size=256m", 2400e6 / 2**18),
        ("rw=write,bs=256k,iodepth=32,size=512m", 600e6 / 2**18),
        ("rw=randread,iodepth=128,size=256m", 200e3),
        ("rw=randread,size=256m,number_ios=999", 1 / 85e-6),
        ("rw=randwrite,number_ios=200", 1 / 20e-6),
        ("rw=randwrite,iodepth=128,number_ios=150000", 30e3),
    ):
        ageing = "steady" if iops == 30e3 else "none"
        host = workload(words, *drive, f"--precondition={ageing}")["host"]
        assert host["read"]["iops"] + host["write"]["iops"] == pytest.approx(iops, rel=0.1), words


@pytest.mark.full
def test_an_empty_drives_random_writes_are_refused_unless_the_spare_is_given(tmp_path):
    (tmp_path / "sheet").write_text(SHEET.replace("30000", "110k"))
    command = ("calibrate", "--datasheet", tmp_path / "sheet", "--out", tmp_path / "mine.ini")
    said = refusal(*command)
    assert "probably an empty drive's" in said and not (tmp_path / "mine.ini").exists()
    succeed(*command, *said.split()[-2:])


@pytest.mark.full
def test_an_unlikely_spare_is_refused_though_the_controller_limits_the_writes(tmp_path):
    # Random writes carry 4096 x 130k / 600 MB = 89% of the flash's bytes, and leave GC the rest.
    (tmp_path / "sheet").write_text(SHEET.replace("30000", "130k") + "seq_write_iops = 135k\n")
    said = refusal("calibrate", "--datasheet", tmp_path / "sheet", "--out", tmp_path / "mine.ini")
    assert "probably an empty drive's" in said


@pytest.mark.parametrize(
    ("share", "is_poor"), [(0.4, True), (0.6, False), (1.9, False), (2.1, True)]
)
def test_one_rated_figure_that_is_off_by_a_factor_of_two_makes_a_poor_fit(share, is_poor):
    rows = [datasheet._row(name, 100, 100, "sheet") for name in datasheet.LOADS]
    rows[0] = rows[0]._replace(modelled=share * rows[0].measured)
    assert outcome.Outcome(None, {}, True, rows, outcome.DATASHEET).is_poor == is_poor


@pytest.mark.full
def test_figures_that_no_drive_of_the_models_has_are_marked(tmp_path):
    (tmp_path / "sheet").write_text(f"{SHEET}seq_write_iops = 10k\n")
    done = nvme_ftl("calibrate", "--datasheet", tmp_path / "sheet", "--out", tmp_path / "mine.ini")
    assert done.returncode == 1 and done.stdout.count("%!") == 2


@pytest.mark.parametrize(
    "text",
    [
        "bytes=480000000000 rbps=2400000000 wbps=600000000 rrandiops=200000 wrandiops=30000",
        "Capacity;rbps;wbps;Rand read IOPS;wrandiops\n;;;;\n4.8E+11;2.4e9;600MB/s;200k;30000\n",
        "model,bytes,read_bytes_per_s,write_bytes_per_s,rand_read_iops,rand_write_iops\r\n"
        '"A, B",480000000000,2.4GB/s,600000000,200000,30000\r\n',
    ],
)
def test_other_forms_of_a_datasheet_read_the_same(tmp_path, text):
    (tmp_path / "a").write_text(text)
    (tmp_path / "b").write_text(SHEET, "utf-16")
    assert ratings.read(tmp_path / "a") == ratings.read(tmp_path / "b")
    assert ratings.read(tmp_path / "a")["read_bytes_per_s"] == 2.4e9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SHEET.replace(" MB/s", ""), "unit missing"),
        (SHEET.replace("200k", "fast"), "as in 580k"),
        (SHEET.replace("rand_read_iops", "random_read_iops"), "did you mean rand_read_iops"),
        (SHEET + "rbps=1GB/s", "read_bytes_per_s twice"),
        (SHEET + "Up to 80us", "is not NAME = VALUE"),
        ("capacity = 1TB", "lacks read_bytes_per_s"),
        ("rbps,wbps\n1,2\n3,4", "it has 2 rows"),
    ],
)
def test_a_faulty_datasheet_is_refused_with_its_cause(tmp_path, text, cause):
    (tmp_path / "a").write_text(text)
    with pytest.raises(BadInput, match=cause):
        ratings.read(tmp_path / "a")


def test_a_datasheet_is_neither_overwritten_nor_mixed_with_measurements(tmp_path):
    (sheet := tmp_path / "a.ini").write_text(SHEET)
    assert "being read" in refusal("calibrate", "--datasheet", sheet, "--out", sheet)
    assert "no DIR" in refusal("calibrate", tmp_path, "--datasheet", sheet, "--out", tmp_path / "b")
    assert sheet.read_text() == SHEET
