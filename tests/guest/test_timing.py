# SPDX-License-Identifier: MIT
"""What fio sees is what the drive did."""

import json

import pytest
from guest.support import FIO, SMALL, TEXTBOOK, nvme_ftl, run, run_fio, run_script, write

WRITE_NS = 10_000 + 500_000  # bus, then cell
READ_NS = 50_000 + 10_000


@pytest.fixture(scope="module")
def textbook(tmp_path_factory):
    script = f"""
        dd if=/dev/urandom of=/dev/nvme0n1 bs=4k count=1 oflag=direct
        dd if=/dev/nvme0n1 of=/dev/null bs=4k count=1 iflag=direct
        ftl-stats --json > lone.json
        for engine in io_uring libaio psync; do
            {FIO} --ioengine=$engine --rw=write --size=2m > $engine-write.json
            {FIO} --ioengine=$engine --rw=read --size=2m > $engine-read.json
        done
        {FIO} --rw=read --size=2m --rate_iops=1000 > paced.json
    """
    return run_script(tmp_path_factory.mktemp("timing"), script, *TEXTBOOK)


@pytest.mark.parametrize(("kind", "expected_ns"), [("write", WRITE_NS), ("read", READ_NS)])
def test_a_lone_request_takes_the_textbook_time(textbook, kind, expected_ns):
    figures = textbook.json("lone.json")["host"][kind]
    assert figures["requests"] == 1  # so the kernel's probing is not counted
    assert figures["latency_ns"]["total"] == expected_ns


@pytest.mark.parametrize("engine", ["io_uring", "libaio", "psync"])
@pytest.mark.parametrize(("kind", "drive_ns"), [("write", WRITE_NS), ("read", READ_NS)])
def test_fio_at_depth_one_sees_at_most_3_us_more(textbook, engine, kind, drive_ns):
    latency_ns = textbook.json(f"{engine}-{kind}.json")["jobs"][0][kind]["lat_ns"]
    assert drive_ns <= latency_ns["min"] <= latency_ns["mean"] <= drive_ns + 3000


def test_a_paced_job_keeps_its_rate(textbook):
    assert textbook.json("paced.json")["jobs"][0]["read"]["iops"] == pytest.approx(1000, rel=0.01)


def test_one_guest_drives_the_fast_profile_past_400k_iops(tmp_path):
    done = run(tmp_path, "--profile", "fast", "--precondition", "fill", "--fio", "randread")
    assert done.fio_jobs[0]["read"]["iops"] > 400_000
    assert done.result["host"]["read"]["iops"] > 400_000
    assert done.result["host"]["read"]["unmapped"] == 0
    assert done.result["host"]["write"]["requests"] == 0


def test_a_slow_guest_adds_its_own_time_and_leaves_the_drives(tmp_path):
    drive = (*SMALL, "--set", "nand.read_time=80us", "--precondition", "fill")
    done = run_fio(tmp_path, "[job]\ndirect=1\nsize=1m\n", *drive, "--guest-speed", "1")
    assert done.result["host"]["read"]["latency_ns"]["max"] == 80_000 + 10_000
    assert done.fio_jobs[0]["read"]["lat_ns"]["mean"] > 90_000 + 3000


@pytest.fixture(scope="module")
def cliff(tmp_path_factory):
    phase = f"{FIO} --rw=randwrite --norandommap"
    script = f"""
        {phase} --io_size=12m > fresh-fio.json
        ftl-stats --json > fresh.json
        {phase} --io_size=60m --iodepth=16 --randseed=2 > /dev/null
        sleep 1
        ftl-stats --reset
        nvme ocp smart-add-log /dev/nvme0 -o json > ocp-before.json
        {phase} --io_size=24m --randseed=3 > aged-fio.json
        sleep 1
        nvme ocp smart-add-log /dev/nvme0 -o json > ocp-after.json
    """
    return run_script(tmp_path_factory.mktemp("cliff"), script, *SMALL)


def test_gc_lowers_iops_and_raises_the_tail(cliff):
    fresh, aged = (cliff.json(f"{age}-fio.json")["jobs"][0]["write"] for age in ("fresh", "aged"))
    assert aged["iops"] < 0.8 * fresh["iops"]
    tail = "99.000000"
    assert aged["clat_ns"]["percentile"][tail] > 3 * fresh["clat_ns"]["percentile"][tail]


def test_gc_is_the_cause_of_the_rise_that_fio_sees(cliff):
    assert cliff.json("fresh.json")["host"]["write"]["causes_ns"]["gc"] == 0
    fresh_ns, aged_ns = (
        cliff.json(f"{age}-fio.json")["jobs"][0]["write"]["lat_ns"]["mean"]
        for age in ("fresh", "aged")
    )
    writes = cliff.result["host"]["write"]
    assert writes["causes_ns"]["gc"] / writes["requests"] >= 0.8 * (aged_ns - fresh_ns) > 0


def test_nvme_cli_shows_the_write_amplification_of_the_result(cliff):
    before, after = (
        cliff.json(f"ocp-{when}.json")["Physical media units written"]["lo"]
        for when in ("before", "after")
    )
    amplification = cliff.result["flash"]["write_amplification"]
    assert (after - before) / 24 / 2**20 == pytest.approx(amplification, rel=1e-5)
    assert amplification > 1.5


def test_a_guests_folder_is_explained_and_reported(cliff):
    explained = nvme_ftl("explain", cliff.folder)
    assert explained.returncode == 0, explained.stderr
    assert "GC" in explained.stdout
    assert nvme_ftl("report", cliff.folder).returncode == 0
    assert "<img" in (cliff.folder / "report.html").read_text()


def test_a_recording_replays_to_the_same_latencies(tmp_path):
    job = "[job]\ndirect=1\nioengine=libaio\nrw=randrw\niodepth=8\nnumber_ios=3000\n"
    done = run_fio(tmp_path, job, *SMALL, "--precondition", "steady", "--record")
    replayed = nvme_ftl("replay", done.folder / "recording.txt", "--json")
    assert replayed.returncode == 0, replayed.stderr
    assert done.result["gc"]["runs"] > 0
    assert done.is_replayed_by(replayed)


def test_compare_runs_a_fio_job_on_each_drive(tmp_path):
    job = write(tmp_path, "job.fio", "[job]\ndirect=1\nrw=write\nsize=40k\n")
    varied = ("--vary", "nand.program_time=500us,800us")
    compared = nvme_ftl("compare", *SMALL, *varied, "--fio", job, "--out", tmp_path / "out")
    assert compared.returncode == 0, compared.stderr
    results = [json.loads(path.read_text()) for path in tmp_path.rglob("result.json")]
    totals_ns = sorted(result["host"]["write"]["latency_ns"]["total"] for result in results)
    assert totals_ns == [10 * 510_000, 10 * 810_000]


def test_a_stored_row_is_not_reused_once_an_included_file_changes(tmp_path):
    job = write(tmp_path, "job.fio", "[job]\ndirect=1\nrw=write\ninclude size.fio\n")
    for pages in (1, 2):
        write(tmp_path, "size.fio", f"size={4 * pages}k\n")
        flags = ("--vary=seed=1", "--fio", job, "--out", tmp_path / "out", "--json")
        (row,) = json.loads(nvme_ftl("compare", *SMALL, *flags).stdout)["runs"]
        assert row["result"]["host"]["write"]["requests"] == pages


def test_each_drives_timeline_counts_from_its_first_request(tmp_path):
    """Writes of 510 us follow each other, so the window holds the second alone."""
    job = "[global]\ndirect=1\nrw=write\nsize=16k\n[a]\n[b]\nfilename=/dev/nvme1n1\n"
    done = run_fio(tmp_path, job, *SMALL, "--next-drive", *SMALL, "--timeline=510us,1ms")
    for folder in (done.folder, done.folder / "nvme1"):
        assert nvme_ftl("explain", folder).returncode == 0
        events = json.loads((folder / "timeline.json").read_text())["traceEvents"]
        spans = [(event["name"], event["dur"]) for event in events if event["ph"] == "X"]
        assert spans == [("host program", 10), ("host program", 500)]


def test_the_demo_shows_the_cliff(tmp_path):
    shown = nvme_ftl("demo", "--out", tmp_path)
    assert shown.returncode == 0, shown.stderr
    bars = [line.count("#") for line in shown.stdout.splitlines() if line.endswith("#")]
    assert bars[-1] < 0.7 * bars[0]
    assert "Physical media units written" in shown.stdout
    assert json.loads((tmp_path / "result.json").read_text())["gc"]["runs"] > 0
