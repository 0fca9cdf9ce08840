# SPDX-License-Identifier: MIT
"""`calibrate`. The measurements are worked out by queueing theory, and never by our own model."""

import csv
import json
import re

import pytest
from cli_support import nvme_ftl, refusal, sets, succeed, workload
from fio_samples import job, report, side

from nvme_ftl.searches.calibrate import evidence, keys, search
from nvme_ftl.searches.calibrate.measurement import AMPLIFICATION
from nvme_ftl.searches.calibrate.model import Model
from nvme_ftl.support import client
from nvme_ftl.support.errors import BadInput

# So that a fit has few keys to move, and takes seconds.
KNOWN = sets(
    "nand.channels=1", "nand.planes=1", "nand.bus_rate=4GB/s", "nand.command_time=0",
    "nand.time_variation=0%", "nand.scheduler=arrival", "nand.program_suspend=off",
    "ftl.allocation=F", "buffer.size=1MiB", "controller.cores=1", "controller.command_time=0",
    "host.link_rate=unlimited", "nand.program_time=400us",
)  # fmt: skip


def reads(depth, iops=None, version=3, **options):
    """Of 4 dies that each take 100 us. N requests at random dies keep 4N / (N + 3) of them busy,
    if service times are exponential. Constant ones give at most 12% more."""
    iops = iops or 4 * depth / (depth + 3) / 100e-6
    figures = side(int(iops), 4096, iops, depth / iops * 1e9, version=version)
    words = {"rw": "randread", "bs": "4k", "iodepth": depth, **options}
    return job(f"depth{depth}", words, version, read=figures)


def folder_of(path, **files):
    path.mkdir(exist_ok=True)
    for name, text in files.items():
        (path / f"{name}.json").write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


SWEEP = report(*map(reads, (1, 2, 8, 64)))


@pytest.fixture
def said(monkeypatch):
    lines = []
    monkeypatch.setattr(client.current.get(), "note", lines.append)
    return lines


def test_the_jobs_name_no_device_warn_and_run_as_they_are(tmp_path):
    printed = succeed("calibrate", "--jobs", tmp_path).stdout
    assert "DESTROY" in printed and "hours" in printed
    jobs = sorted(tmp_path.glob("[!.]*"))
    assert [path.name for path in jobs] == ["1-new.fio", "2-aged.fio", "3-counted.fio"]
    for path in jobs:
        assert "DESTROYS" in path.read_text() and path.name in printed
        assert not re.search("^(filename|directory)|/dev/", path.read_text(), re.MULTILINE)
        result = succeed("replay", "--fio", path, "--json", "--set=media.data=none").stdout
        assert json.loads(result)["host"]["write"]["bytes"] >= 2**30 // 4


def test_a_fit_finds_the_dies_predicts_a_depth_it_never_saw_and_repeats(tmp_path):
    folder = folder_of(tmp_path / "in", sweep=SWEEP)
    done = succeed("calibrate", folder, "--out", tmp_path / "a/mine.ini", *KNOWN)
    profile = (tmp_path / "a/mine.ini").read_text()
    origins = dict(re.findall(r"^(\w+ = \S+) +# (\w+)", profile, re.MULTILINE))
    assert all("#" in line for line in profile.splitlines() if "=" in line)
    assert [origins[key] for key in ("ways = 4", "channels = 1", "spare = 15%")] == [
        "fitted", "given", "assumed",
    ]  # fmt: skip
    assert re.search("do not determine: .*ftl.spare", " ".join(done.stdout.split()))
    rows = list(csv.DictReader((tmp_path / "a/mine.csv").open()))
    assert {row["job"] for row in rows if row["use"] == "check"} == {"depth8"}
    assert (tmp_path / "a/mine.png").read_bytes().startswith(b"\x89PNG")

    drive = (
        f"--profile={tmp_path / 'a/mine.ini'}",
        "--set=ftl.capacity=1GiB",
        "--precondition=fill",
    )
    iops = workload("rw=randread,iodepth=5,number_ios=9000", *drive)["host"]["read"]["iops"]
    assert iops == pytest.approx(4 * 5 / 8 / 100e-6, rel=0.12)

    succeed("calibrate", folder, "--out", tmp_path / "b/mine.ini", *KNOWN)
    assert (tmp_path / "b/mine.ini").read_text() == profile


def test_a_drive_that_slows_down_with_depth_is_a_poor_fit(tmp_path):
    folder = folder_of(tmp_path, odd=report(reads(1, 20_000), reads(4, 5000), reads(16, 1000)))
    done = nvme_ftl("calibrate", folder, "--out", tmp_path / "odd.ini", *KNOWN, "--set=nand.ways=2")
    assert done.returncode == 1 and "the fit is poor" in done.stderr
    assert "POOR FIT" in done.stdout and "POOR FIT" in (tmp_path / "odd.ini").read_text()


def figures_in(folder):
    found = evidence.gather(folder, None).measurements
    return [(each.depth, each.request_bytes, pytest.approx(each.figures)) for each in found]


@pytest.mark.parametrize(
    "text",
    [
        f"note: both iodepth >= 1 and {{synchronous}} I/O engine\n{SWEEP}\nRun status group 0",
        SWEEP.replace("\n", "\r\n").encode("utf-16"),
        report(*(reads(depth, version=2) for depth in (1, 2, 8, 64)), version=2),
        report(*(reads(depth, 99) for depth in (1, 2, 8, 64))) + SWEEP,
    ],
    ids=["text-around", "powershell", "fio-2", "status-interval"],
)
def test_output_as_people_have_it_gives_the_same_figures(tmp_path, text):
    expected = [
        (depth, 4096, {("read", "iops"): iops, ("read", "mean"): depth / iops * 1e9})
        for depth, iops in ((1, 10_000), (2, 16_000), (8, 320_000 / 11), (64, 2_560_000 / 67))
    ]
    assert figures_in(folder_of(tmp_path, sweep=text)) == expected


def test_clones_are_one_load_whether_or_not_they_report_as_a_group(tmp_path):
    clones = [reads(4, 9000, numjobs=3) | {"groupid": 0}] * 3
    group = reads(12, 27_000) | {"job options": clones[0]["job options"]}
    apart = figures_in(folder_of(tmp_path / "apart", a=report(*clones), b=SWEEP))
    assert apart[0] == (12, 4096, {("read", "iops"): 27_000, ("read", "mean"): 4e9 / 9000})
    assert figures_in(folder_of(tmp_path / "group", a=report(group), b=SWEEP))[0][:2] == (12, 4096)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (report(reads(3, direct=0)), "bad.json: the job depth3 was buffered"),
        (report(reads(3) | {"error": 5}), "bad.json: the job depth3 failed, with error 5"),
        (report(reads(3) | {"usr_cpu": 30, "sys_cpu": 69}), "measured the host"),
        (report(reads(3, ioengine="psync")), "3.0 requests in flight at a depth of 1"),
        (report(reads(3, verify="crc32c")), "has verify"),
        (report(reads(3, bs="128k")), "measured reads of 4 KiB, with bs=128k"),
        (report(reads(3, bssplit="16k/50:64k/50")), "measured reads of 4 KiB, with bssplit"),
        (report(reads(3, rw="randwrite")), "measured reads, with rw=randwrite"),
        (report(reads(3, rw="randrw")), "measured 100% reads, with a mix of 50%"),
        (report(reads(3, iodepth=32)), "3.0 requests in flight at a depth of 32"),
        (report(reads(3, rate_iops=500)), "measured 20,000 IOPS, with rate_iops=500"),
        (report(reads(3, group_reporting="") | {"job_runtime": 2000}), "stands for a group"),
        (SWEEP[:900], "bad.json is left out, as it is damaged"),
        ('{"a": 1}', "so left out: bad.json"),
    ],
    ids=range(14),
)
def test_a_job_that_measured_something_else_is_named_and_left_out(tmp_path, said, text, cause):
    assert len(figures_in(folder_of(tmp_path, bad=text, sweep=SWEEP))) == 4
    assert cause in "\n".join(said)


def under_globals(pairs, *jobs):
    """As fio writes several [global] sections: one object, in which names come again."""
    given = dict(pairs)
    for each in jobs:
        each["job options"] = {n: v for n, v in each["job options"].items() if n not in given}
    section = ", ".join(f'"{name}": "{value}"' for name, value in pairs)
    return report(*jobs).replace('"jobs"', f'"global options": {{{section}}}, "jobs"')


def test_each_job_gets_the_global_section_that_its_figures_bear_out(tmp_path, said):
    pairs = [("rw", "randread"), ("bs", "4k"), ("rw", "read"), ("bs", "128k")]
    large = job("large", {"iodepth": 2}, read=side(1000, 2**17, 1000, 2e6))
    folder = folder_of(tmp_path, a=under_globals(pairs, reads(1), reads(2), large))
    labels = [each.label for each in evidence.gather(folder, None).measurements]
    assert labels == ["randread 4 KiB QD1", "randread 4 KiB QD2", "read 128 KiB QD2"]

    folder_of(tmp_path, b=under_globals([("rw", "randread"), ("rw", "read")], reads(5)))
    assert len(figures_in(folder)) == 3
    assert "depth5 may have had rw randread or read" in "\n".join(said)


@pytest.mark.parametrize("odd", range(3))
@pytest.mark.parametrize("odd_iops", [15_000, 30_000])
def test_a_repeat_that_the_others_outvote_is_left_out(tmp_path, said, odd, odd_iops):
    runs = {f"run{n}": report(reads(3, odd_iops if n == odd else 20_000)) for n in range(3)}
    found = evidence.gather(folder_of(tmp_path, **runs, sweep=SWEEP), None).measurements
    assert (found[0].depth, found[0].figures["read", "iops"]) == (3, 20_000)
    assert f"run{odd}.json (depth3) is left out" in said[0]


def test_a_fit_tells_of_its_progress_within_a_round(tmp_path, monkeypatch):
    told = []
    monkeypatch.setattr(client.Display, "describe", lambda _, so_far, _share: told.append(so_far))
    found = evidence.gather(folder_of(tmp_path, sweep=SWEEP), None)
    given = keys.parse_given([flag.removeprefix("--set=") for flag in KNOWN] + ["nand.ways=4"])
    search.fit(found, given, Model(found.measurements), 2)
    assert told[:2] == [f"round 1 of at most 8, {count} drives tried" for count in (1, 2)]


def fill(gigabytes):
    return job(
        "new-fill", {"rw": "write", "bs": "1m"}, write=side(gigabytes * 1024, 2**20, 900, 1e6)
    )


@pytest.mark.parametrize(
    ("one", "other", "cause"),
    [
        (report(reads(3, filename="/dev/sda")), report(reads(5, filename="/dev/sdb")), "devices"),
        ('{"sn": "A1 "}', '{"serial_number": "B2"}', "serial numbers"),
        (report(fill(100)), report(fill(200)), "capacities"),
        (report(reads(3, 20_000)), report(reads(3, 30_000)), "results"),
    ],
    ids=range(4),
)
def test_files_from_different_drives_are_refused_by_name(tmp_path, one, other, cause):
    with pytest.raises(BadInput, match=f"different drives, by their {cause}") as refused:
        figures_in(folder_of(tmp_path, one=one, other=other, sweep=SWEEP))
    assert "one.json" in str(refused.value) and "other.json" in str(refused.value)


def test_counters_give_the_amplification_of_the_job_between_them(tmp_path):
    writes = job("w", {"rw": "randwrite"}, write=side(125_000, 4096, 9000, 1e5))  # 1,000 data units
    counters = {
        "smart1": '{"data_units_written": 7000}',
        "smart2": '{"data_units_written": "8,000"}',
        "ocp1": json.dumps({"Physical media units written": {"hi": 0, "lo": 2**64 - 512 * 10**6}}),
        "ocp2": json.dumps({"Physical media units written": {"hi": 1, "lo": 1024 * 10**6}}),
    }
    found = evidence.gather(folder_of(tmp_path, a=report(writes), b=SWEEP, **counters), None)
    assert (found.measurements[0].figures[AMPLIFICATION], found.measurements[0].state) == (
        3,
        "steady",
    )


def test_writes_that_overwrote_the_drive_need_their_state(tmp_path):
    writes = job("w", {"rw": "randwrite"}, write=side(2**19, 4096, 9000, 1e5))
    folder = folder_of(tmp_path / "in", a=report(writes), b=SWEEP)
    said = refusal("calibrate", folder, "--out", tmp_path / "x.ini", "--set=ftl.capacity=1GiB")
    assert "wrote 2 GiB to a drive of 1 GiB" in said and "--state steady" in said


def test_too_little_to_fit_is_refused(tmp_path):
    out = ("--out", tmp_path / "x.ini")
    assert "no output of fio" in refusal("calibrate", tmp_path, *out)
    folder_of(tmp_path, two=report(reads(1), reads(2), reads(4, direct=0)))
    assert re.search("buffered.*has 2 usable", refusal("calibrate", tmp_path, *out), re.DOTALL)
    assert "nand.wayz" in refusal("calibrate", tmp_path, *out, "--set=nand.wayz=2")
    assert "--out FILE.ini" in refusal("calibrate", tmp_path)
    assert not (tmp_path / "x.ini").exists()
