"""A run that passes can be believed: right defaults, and cautions wherever a figure goes."""

import csv
import json
import re
from xml.etree import ElementTree

import pytest
from cli_support import (
    CAPACITY,
    PAGE,
    READ_NS,
    TEXTBOOK,
    nvme_ftl,
    refusal,
    replay,
    sets,
    succeed,
    workload,
)

import nvme_ftl as package

FAILING = (*TEXTBOOK, *sets("fault.program_failures=5%"), "--workload=rw=randwrite,number_ios=5000")
FAST = "--expect=host.write.latency_ns.p99 < 50ms"
BUFFERED = sets("buffer.size=1MiB")  # which holds a quarter, 64 pages, back
SMALL = (*TEXTBOOK, *sets("nand.blocks=32"))
CYCLE = 4 * 64  # pages: a block in each plane


def status(*arguments):
    return nvme_ftl("replay", *arguments).returncode


@pytest.mark.parametrize(
    ("checks", "expected"),
    [
        ([], 0),
        ([FAST], 1),
        ([FAST, "--expect=host.read.errors == 0"], 1),
        ([FAST, "--expect=host.write.errors > 0"], 0),
    ],
)
def test_failed_requests_fail_every_check_unless_one_names_them(checks, expected):
    assert status(*FAILING, *checks) == expected


def test_failed_requests_fail_a_baseline_that_has_them_too(tmp_path):
    succeed("replay", *FAILING, "--out", tmp_path)
    assert status(*FAILING, "--baseline", tmp_path) == 1
    assert status(*FAILING, "--baseline", tmp_path, "--tolerance=*.errors=0%") == 0


def test_a_row_with_failed_requests_says_so_everywhere_and_has_no_rank(tmp_path):
    line = [*TEXTBOOK, FAILING[-1], "--vary=fault.program_failures=0%,5%", "--out", tmp_path]
    table = succeed("compare", *line, "--pareto=min:host.write.latency_ns.mean").stdout
    assert re.search(r"^! +5%", table, re.MULTILINE)
    assert "write requests were refused, failed or aborted" in table
    good, bad = csv.DictReader((tmp_path / "compare.csv").open())
    assert (good["status"], good["cautions"], good["pareto_rank"]) == ("ok", "", "0")
    assert (bad["status"], bad["pareto_rank"]) == ("errors", "")
    assert "read-only" in bad["cautions"]
    succeed("report", tmp_path)
    assert "read-only" in (tmp_path / "report.html").read_text()


def test_cautions_reach_the_result_junit_explain_and_python(tmp_path):
    succeed("replay", *FAILING, "--out", tmp_path, "--junit", tmp_path / "junit.xml")
    cautions = json.loads((tmp_path / "result.json").read_text())["cautions"]
    assert len(cautions) == 2
    report = ElementTree.parse(tmp_path / "junit.xml")
    assert [each.get("value") for each in report.iter("property")] == cautions
    assert cautions[0] in succeed("explain", tmp_path).stderr

    keywords = {"profile": "textbook", "workload": "rw=randwrite,number_ios=5000"}
    with pytest.warns(package.Caution) as caught:
        result = package.replay(set="fault.program_failures=5%", **keywords)
    assert [str(each.message) for each in caught] == result.cautions == cautions
    assert caught[0].filename == __file__
    with pytest.warns(package.Caution, match="fault.program_failures=5%: "):
        package.compare(vary={"fault.program_failures": ["0%", "5%"]}, seeds=2, **keywords)


STUDY = """
title = "t"
[experiments.e]
set = "profile=textbook workload=rw=randread,number_ios=100"
vary."ftl.scheme" = ["page", "dftl"]
[experiments.f]
set = "profile=textbook fault.program_failures=5% workload=rw=randwrite,number_ios=5000"
vary.seed = [1]
[[figure]]
name = "reads"
value = "e.host.read.unmapped"
[[figure]]
name = "writes"
value = "f.host.write.iops"
"""


def test_a_studys_figures_carry_the_cautions_of_their_experiments(tmp_path):
    (tmp_path / "study.toml").write_text(STUDY)
    assert "read-only" in succeed("reproduce", tmp_path / "study.toml", "--out", tmp_path).stdout
    for name in ("figures.md", "figures.json"):
        assert "read-only" in (tmp_path / name).read_text()
    rows = list(csv.DictReader((tmp_path / "figures.csv").open()))
    assert [(row["ours"], row["cautions"]) for row in rows[:2]] == [("0", "")] * 2
    assert "read-only" in rows[2]["cautions"]


def test_a_study_of_millions_of_runs_is_refused_at_once(tmp_path):
    axes = "".join(f'vary."workload.w{n}" = {list(range(60))}\n' for n in range(4))
    (tmp_path / "s.toml").write_text(STUDY.replace("vary.seed = [1]\n", axes))
    assert "12,960,002 runs, and the limit is 100,000" in refusal("reproduce", tmp_path / "s.toml")


@pytest.mark.parametrize(
    "line", ["reproduce /dev/zero", "replay --workload=rw=write --baseline=/dev/zero"]
)
def test_an_endless_file_is_refused(line):
    assert "longer than the limit" in refusal(*line.split())


@pytest.mark.parametrize("rw", ["randread", "read", "randrw"])
def test_generated_reads_find_data(rw):
    result = workload(f"rw={rw},number_ios=500")
    assert (result["host"]["read"]["unmapped"], result["cautions"]) == (0, [])
    assert result["host"]["read"]["latency_ns"]["min"] == READ_NS


def test_placed_reads_are_as_fast_as_a_filled_drives():
    load = "rw=randread,iodepth=32,number_ios=20000"
    placed, filled = workload(load), workload(load, "--precondition=fill")
    assert placed["host"]["read"]["iops"] == pytest.approx(filled["host"]["read"]["iops"], rel=0.03)


def test_a_few_reads_of_a_large_drive_are_too_though_only_their_data_is_placed():
    line = ["--profile=default", *sets("ftl.capacity=8GiB")]
    placed, filled = (
        workload("rw=randread,iodepth=32,number_ios=20000", *line, f"--precondition={mode}")
        for mode in ("none", "fill")
    )
    assert placed["precondition"]["placed_bytes"] <= 20000 * PAGE
    assert placed["host"]["read"]["iops"] == pytest.approx(filled["host"]["read"]["iops"], rel=0.03)


def test_an_image_gets_no_data_that_its_user_did_not_write(tmp_path):
    workload("rw=write,size=1m", "--image", tmp_path / "d.img")
    result = workload("rw=read,size=4m", "--image", tmp_path / "d.img")
    assert (result["precondition"]["placed_bytes"], result["host"]["read"]["unmapped"]) == (0, 768)


def test_only_what_no_earlier_group_wrote_is_placed():
    result = replay(
        "--workload=rw=write,offset=0,size=1m",
        "--workload=rw=trim,offset=2m,size=1m",
        "--workload=rw=randread,offset=0,size=4m,stonewall=1,number_ios=20000",
    )
    assert result["precondition"]["placed_bytes"] == 2 * 2**20
    assert result["host"]["read"]["unmapped"] == pytest.approx(5000, rel=0.05)


def test_no_place_leaves_the_drive_empty_and_allows_a_check_on_it():
    line = [*TEXTBOOK, "--workload=rw=randread,number_ios=100", "--expect=host.read.iops >= 0"]
    result = replay(*line[2:], "--no-place")
    assert result["host"]["read"]["unmapped"] == 100
    assert "unwritten" in result["cautions"][0]
    trimmed = ["--workload=rw=trim,bs=1m", f"{line[2]},stonewall=1", line[3]]
    assert status(*TEXTBOOK, *trimmed) == 1


@pytest.mark.parametrize("size_bytes", [512, PAGE, 4 * PAGE])
def test_bytes_in_the_buffer_are_not_in_the_ratio(size_bytes):
    result = workload(f"rw=write,bs={size_bytes},io_size={1000 * PAGE}", *BUFFERED)
    assert result["flash"]["programs"] <= 1000 - 64
    assert result["flash"]["drained_bytes"] == result["flash"]["programs"] * PAGE
    assert result["flash"]["write_amplification"] == 1
    assert {each["write_amplification"] for each in result["trend"].values()} <= {0, 1}


def test_rewrites_count_though_their_units_stay_in_the_buffer():
    once = f"--workload=name=once,rw=write,offset=1m,io_size={1000 * PAGE}"
    hot = f"--workload=name=hot,rw=write,offset=0,size={10 * PAGE},io_size={800 * PAGE},stonewall=1"
    result = replay(once, hot, *BUFFERED, *sets("fdp.handles=2"))
    flash, rewrites = result["flash"], result["buffer"]["rewrites"]
    assert rewrites == 790
    assert flash["drained_bytes"] == (flash["programs"] + rewrites) * PAGE
    for each in (flash, result["handles"]["0"]):  # up to 256 pages are still on their way
        assert 754 / (754 + 790) <= each["write_amplification"] <= 946 / (946 + 790)


def test_rewrites_alone_give_no_ratio():
    result = workload(f"rw=write,size={10 * PAGE},io_size={800 * PAGE}", *BUFFERED)
    assert "still in the drive's buffer" in result["cautions"][0]


def test_a_phase_of_empty_reads_has_a_caution_among_many_others():
    result = replay(
        "--workload=name=full,rw=randread,size=1m,number_ios=2000,loops=8",
        "--workload=name=trim,rw=trim,bs=1m,size=1m,stonewall=1",
        "--workload=name=empty,rw=randread,size=1m,number_ios=20,stonewall=1",
    )
    assert result["cautions"][0].startswith("in the phase empty, 20 of 20 reads were of unwritten")


def test_a_phase_and_a_handle_leave_them_out_too():
    loads = [f"--workload=name={name},rw=write,number_ios=500,stonewall=1" for name in "ab"]
    result = replay(*loads, *BUFFERED, *sets("fdp.handles=2"))
    assert [each["flash"]["write_amplification"] for each in result["phases"].values()] == [1, 1]
    assert result["handles"]["0"]["write_amplification"] == 1


def test_with_no_ratio_a_check_fails_and_a_table_shows_none():
    line = [*TEXTBOOK, "--workload=rw=write,number_ios=50"]
    done = nvme_ftl("replay", *line, *BUFFERED, "--expect=flash.write_amplification < 2")
    assert (done.returncode, "still in the drive's buffer" in done.stderr) == (1, True)
    sweep = json.loads(succeed("compare", *line, "--vary=buffer.size=0,1MiB", "--json").stdout)
    assert [run["relative"]["flash.write_amplification"] for run in sweep["runs"]] == [1, None]


@pytest.mark.parametrize(("words", "buffered"), [("", 256), (",fsync=1,bs=512", 2048)])
def test_a_run_of_too_few_gc_cycles_says_how_many_writes_it_needs(words, buffered):
    def attempt(writes):
        load = f"--workload=rw=randwrite,number_ios={writes}{words}"
        gate = "--expect=flash.write_amplification < 1000"
        return nvme_ftl("replay", *SMALL, *BUFFERED, "--precondition=steady", load, gate)

    short = attempt(200)
    needed = int(re.search(r"about ([\d,]+) such writes", short.stderr)[1].replace(",", ""))
    assert short.returncode == 1
    assert 8 * CYCLE <= needed <= 9 * CYCLE + buffered
    enough = attempt(needed)
    assert (enough.returncode, "waves" in enough.stderr) == (0, False)


def test_a_short_run_that_needs_no_gc_has_no_caution():
    assert workload("rw=randwrite,number_ios=200", "--precondition=fill")["cautions"] == []


def test_steady_state_ends_at_a_seeded_point_of_the_cycle():
    def point(seed):
        result = replay(
            *SMALL, "--precondition=steady", f"--seed={seed}", "--workload=rw=read,size=4k"
        )
        return result["precondition"]["written_bytes"] // PAGE % CYCLE * 4 // CYCLE

    assert {point(seed) for seed in range(1, 17)} == {0, 1, 2, 3}  # every quarter of it


@pytest.mark.parametrize("scheme", ["page", "dftl", "fast"])
def test_steady_state_is_the_same_with_a_new_image(scheme, tmp_path):
    line = [*SMALL, *sets(f"ftl.scheme={scheme}"), "--precondition=steady"]
    line.append("--workload=rw=randwrite,number_ios=3000")
    assert replay(*line) == replay(*line, "--image", tmp_path / "new.img")


def test_each_row_is_relative_to_the_one_that_differs_only_in_the_named_keys():
    varied = ["--vary=nand.program_time=190us,490us", "--vary=workload.number_ios=10,30"]
    line = [*TEXTBOOK, "--workload=rw=write", *varied, "--column=virtual_ns", "--json"]
    sweep = json.loads(succeed("compare", *line, "--relative-to=nand.program_time=190us").stdout)
    assert [run["baseline"] for run in sweep["runs"]] == [0, 1, 0, 1]
    assert [run["relative"]["virtual_ns"] for run in sweep["runs"]] == [1, 1, 2.5, 2.5]


def test_a_baseline_shows_exact_values_and_first_who_made_it(tmp_path):
    line = [*TEXTBOOK, "--workload=rw=write,number_ios=10"]
    stored = replay(*line)
    stored["virtual_ns"] += 1
    stored["made_by"]["version"] = "0.1.5"
    stored["cautions"] = ["an old doubt"]
    (tmp_path / "result.json").write_text(json.dumps(stored))
    first, second, last = nvme_ftl("replay", *line, "--baseline", tmp_path).stderr.splitlines()
    assert "made_by.version" in first
    assert "0.1.5" in first
    assert "(5100000), against 5.1 ms (5100001): -2.0e-05%" in second
    passed, total = map(int, re.findall(r"\d+", last))
    assert total - passed == 1


def test_a_mixed_load_finds_its_whole_region_filled():
    assert workload("rw=randrw,number_ios=10")["precondition"]["placed_bytes"] == CAPACITY


@pytest.mark.parametrize("size", ["300m", "5g"])
def test_reads_at_a_stride_meet_on_one_die_however_large_their_region(size):
    """The stride is 256 pages, and a fill deals pages out to the dies in turn."""
    keys = sets("ftl.capacity=8GiB", "ftl.allocation=F", "media.data=none")
    load = f"rw=read:1020k,bs=4k,iodepth=32,number_ios=300,size={size}"
    reads = workload(load, "--profile=textbook", *keys)["host"]["read"]
    assert reads["iops"] == pytest.approx(1 / 60e-6, rel=0.01)


def test_a_fill_that_exitall_cuts_short_does_not_stand_in_for_placed_data(tmp_path):
    (job := tmp_path / "job.fio").write_text(
        "[global]\ndirect=1\nsize=16m\nexitall\n[fill]\nrw=write\n"
        "[short]\nrw=randwrite\nnumber_ios=10\n[reads]\nstonewall\nrw=randread\nnumber_ios=200\n"
    )
    reads = replay("--fio", job)["host"]["read"]
    assert (reads["requests"], reads["unmapped"]) == (200, 0)
