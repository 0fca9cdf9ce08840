# SPDX-License-Identifier: MIT
"""Sweeps."""

import csv
import json
import signal
import subprocess
import sys
import time

import pytest
from cli_support import LAUNCHER, TEXTBOOK, ascii_trace, nvme_ftl, refusal, sets, succeed

from nvme_ftl.drive.drive import Drive
from nvme_ftl.guest.running import Work
from nvme_ftl.load.load import Load
from nvme_ftl.searches import worker
from nvme_ftl.searches.sweep import GuestJob, ReplayJob, Run, engine, pool, run_all
from nvme_ftl.support import progress
from nvme_ftl.support.errors import RunFailed

ONE_WRITE = ["compare", *TEXTBOOK, "--workload=rw=write,number_ios=1"]
MEAN = "host.write.latency_ns.mean"


def means(text):
    return [
        run["result"]["host"]["write"]["latency_ns"]["mean"] for run in json.loads(text)["runs"]
    ]


def test_every_combination_reaches_the_table_csv_and_json(tmp_path):
    vary = ["--vary=nand.program_time=90us,190us", "--vary=nand.bus_rate=409.6MB/s,204.8MB/s"]
    done = succeed(*ONE_WRITE, *vary, "--relative-to=nand.program_time=190us", "--out", tmp_path)
    assert means((tmp_path / "compare.json").read_text()) == [100e3, 110e3, 200e3, 210e3]
    with (tmp_path / "compare.csv").open() as file:
        assert [float(row[f"relative.{MEAN}"]) for row in csv.DictReader(file)] == [
            0.5,
            110 / 210,
            1,
            1,
        ]
    assert "-47.6%" in done.stdout.splitlines()[2]


def test_seeds_with_no_write_stay_out_of_the_mean_of_write_latency():
    """Each seed draws one read or one write, and a write takes 10 us of bus and 90 us of cell."""
    load = ["--workload=rw=randrw,number_ios=1", "--set=nand.program_time=90us", "--no-place"]
    (run,) = json.loads(succeed("compare", *TEXTBOOK, *load, "--seeds=8", "--json").stdout)["runs"]
    writes = run["result"]["host"]["write"]
    assert 1 / 8 < writes["requests"] < 1
    assert (writes["latency_ns"]["mean"], run["interval"][MEAN]) == (100e3, 0)
    assert writes["latency_ns"]["total"] == 100e3 * writes["requests"]


def test_a_refused_sweep_of_a_command_leaves_the_earlier_table(tmp_path):
    succeed(*ONE_WRITE, "--vary=nand.program_time=90us,190us", "--out", tmp_path)
    assert "nand.typo" in refusal(
        "compare", "--vary=nand.typo=1,2", "--out", tmp_path, "--", "true"
    )
    assert means((tmp_path / "compare.json").read_text()) == [100e3, 200e3]
    succeed(*ONE_WRITE, "--vary=nand.program_time=290us", "--out", tmp_path)
    assert means((tmp_path / "compare.json").read_text()) == [300e3]
    assert not [*tmp_path.glob("earlier-*")]


def test_a_failed_run_is_reported_and_does_not_end_the_others(tmp_path):
    done = nvme_ftl(*ONE_WRITE, "--vary=ftl.spare=25%,0%,=1+1,50%", "--out", tmp_path)
    assert done.returncode == 1
    assert "ftl.spare=0%: failed" in done.stderr
    with (tmp_path / "compare.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["status"] for row in rows] == ["ok", "failed", "failed", "ok"]
    assert rows[2]["ftl.spare"] == "'=1+1"


def test_a_run_that_fails_midway_does_not_end_the_others():
    trace = ascii_trace([(0, "w", 40_000)]).encode()
    done = nvme_ftl("compare", *TEXTBOOK, "-", "--vary=nand.blocks=64,256", "--json", stdin=trace)
    small, large = json.loads(done.stdout)["runs"]
    assert "standard input needs a capacity" in small["error"]
    assert (done.returncode, large["result"]["host"]["write"]["requests"]) == (1, 1)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--vary=gc.polcy=fifo,greedy"], "gc.policy"),
        (["--vary=gc.policy"], "KEY=A,B"),
        (["--vary=seed=1,x"], "whole number"),
        (["--vary=seed=1", "--vary=seed=2"], "twice"),
        (["--vary=gc.policy=fifo,greedy", *sets("gc.choices=3")], "no run uses gc.choices"),
        (["--vary=seed=1,2", "--relative-to=seed=3"], "no row"),
        (["--vary=seed=1,2", "--column=flash.erase"], "flash.erases"),
        (["--vary=seed=1,2", "--fio=job"], "--fio"),
    ],
)
def test_a_bad_sweep_is_refused(flags, cause):
    assert cause in refusal(*ONE_WRITE, *flags)


def test_a_key_needs_only_one_run_that_uses_it():
    succeed(*ONE_WRITE, "--vary=gc.policy=greedy,d-choices", *sets("gc.choices=3"))


def test_words_of_the_workload_can_vary():
    # 20 KiB is five pages on four dies: two programs in a row.
    done = succeed(*ONE_WRITE, "--vary=workload.bs=4k,20k", "--json")
    assert means(done.stdout) == [510_000, 2 * 510_000]


def test_an_interrupted_sweep_resumes(tmp_path):
    flags = ["--vary=workload.number_ios=1,2000000", "--jobs=1", f"--out={tmp_path}"]
    with subprocess.Popen([LAUNCHER, *ONE_WRITE, *flags], stderr=subprocess.DEVNULL) as sweep:
        while sweep.poll() is None and not (finished := list(tmp_path.glob("runs/*/notes.txt"))):
            time.sleep(0.005)
        sweep.send_signal(signal.SIGTERM)
    before = finished[0].stat().st_mtime_ns
    done = succeed(*ONE_WRITE, *flags, "--json")
    assert "resuming" in done.stderr
    assert finished[0].stat().st_mtime_ns == before
    assert len(means(done.stdout)) == 2


def test_a_sweep_resumes_whatever_the_order_of_its_axes(tmp_path):
    axes = ["--vary=seed=2", "--vary=precondition=none"]
    succeed(*ONE_WRITE, *axes, "--out", tmp_path)
    assert "1 of 1 runs are already" in succeed(*ONE_WRITE, *axes[::-1], "--out", tmp_path).stderr


def test_a_run_keeps_its_warnings_but_not_what_it_waited_for(tmp_path):
    said = [(progress.announce, "waiting"), (progress.warn, "little memory")]
    task = pool.Task([], 0, tmp_path / "output", tmp_path / "log")
    with task.log.open("w") as log:
        for number, call in enumerate(said):
            subprocess.run(worker.command(tmp_path / str(number), *call), stderr=log, check=True)
    task.output.write_text('{"cautions": []}')
    assert engine._collect(task, 0) is None
    engine._load(outcome := engine.Outcome(Run(Drive(), ReplayJob(Load()))), tmp_path)
    assert (outcome.notes, outcome.warnings) == (["warning: little memory"], ["little memory"])


def test_a_stored_result_is_not_used_once_its_inputs_change(tmp_path):
    trace, profile = tmp_path / "trace", tmp_path / "drive.ini"
    arguments = [
        "compare",
        trace,
        "--profile",
        profile,
        "--vary=seed=1",
        "--out",
        tmp_path,
        "--json",
    ]
    for pages, program_us, expected_us in [(1, 500, 510), (1, 100, 110), (5, 100, 220)]:
        trace.write_text(f"0 0 0 {8 * pages} 0\n")
        profile.write_text(f"[nand]\nprogram_time = {program_us}us\n")
        assert means(succeed(*arguments).stdout) == [1000 * expected_us]


def test_the_engine_takes_runs_and_gives_results():
    job = ReplayJob(Load(workload="rw=read,number_ios=1"))
    drives = [Drive("textbook", [f"nand.read_time={us}us"], "fill") for us in (20, 30, 20)]
    outcomes = run_all([Run(drive, job) for drive in drives])
    assert [outcome.result["virtual_ns"] for outcome in outcomes] == [30_000, 40_000, 30_000]


@pytest.mark.parametrize(
    ("cores", "memory", "overlap"), [(2, 20, True), (2, 19, False), (1, 20, False)]
)
def test_runs_overlap_only_within_the_cores_and_the_memory(tmp_path, cores, memory, overlap):
    """Each task leaves a mark, and succeeds if the other's appears while it waits."""
    script = (
        "import os, sys, time; os.mkdir(sys.argv[1])\n"
        "for _ in range(int(sys.argv[3])): time.sleep(0.01 * (not os.path.exists(sys.argv[2])))\n"
        "sys.exit(not os.path.exists(sys.argv[2]))"
    )
    patience = "3000" if overlap else "50"
    tasks = [
        pool.Task(
            [sys.executable, "-c", script, f"{tmp_path}/{own}", f"{tmp_path}/{other}", patience],
            10,
            tmp_path / f"{own}.out",
            tmp_path / f"{own}.log",
        )
        for own, other in ("ab", "ba")
    ]
    assert dict(pool.run(tasks, cores, memory)) == {0: int(not overlap), 1: 0}


def test_a_sweep_over_images_leaves_them_alone_and_names_a_missing_one(tmp_path):
    load = "--workload=rw=write,number_ios=1"
    small = [*TEXTBOOK, *sets("nand.blocks=32", "nand.program_time=90us")]
    succeed("replay", *small, load, "--image=a.img", cwd=tmp_path)
    before = (tmp_path / "a.img").read_bytes()
    done = nvme_ftl("compare", load, "--vary=image=a.img,absent.img", "--json", cwd=tmp_path)
    assert done.returncode == 1
    assert "absent.img cannot be opened" in done.stderr
    assert json.loads(done.stdout)["runs"][0]["result"]["virtual_ns"] == 100_000
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_a_guest_is_given_only_the_keys_that_its_drive_uses(tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "command", lambda _order, _call, _work, own, *_: own)
    drive = Drive("textbook", ["gc.choices=4", "ftl.spare=20%"], "steady", 7, allow_unused=True)
    (own,) = GuestJob(Work(script=LAUNCHER)).command(drive, tmp_path)
    assert own == Drive("textbook", ["ftl.spare=20%"], "steady", 7, plugins=[])


def test_a_run_and_a_comparison_do_not_share_a_folder(tmp_path):
    compare, replay = [*ONE_WRITE, "--vary=seed=1"], ["replay", *ONE_WRITE[1:]]
    succeed(*compare, "--out", tmp_path / "many")
    succeed(*replay, "--out", tmp_path / "one")
    assert "holds a comparison" in refusal(*replay, "--out", tmp_path / "many")
    assert "holds a single run" in refusal(*compare, "--out", tmp_path / "one")


def test_a_key_that_another_would_override_is_refused():
    vary = "--vary=nand.read_time=60us,70us"
    assert "no effect" in refusal(*ONE_WRITE, vary, *sets("nand.read_time=10us"))
    assert "twice" in refusal(*ONE_WRITE, vary, "--vary=NAND.read_time=80us")


def test_a_load_without_writes_has_no_amplification_column():
    arguments = ["--workload=rw=randread,number_ios=9000", "--vary=ftl.scheme=page,dftl"]
    assert "write" not in succeed("compare", *TEXTBOOK, "--precondition=steady", *arguments).stdout


def test_a_rebuild_during_a_sweep_stops_it_and_stores_nothing(tmp_path, monkeypatch):
    real_run = pool.run

    def run_after_a_rebuild(*arguments):
        monkeypatch.setattr(engine.digests, "key", lambda *_inputs: "another")
        return real_run(*arguments)

    monkeypatch.setattr(pool, "run", run_after_a_rebuild)
    with pytest.raises(RunFailed, match="rebuilt"):
        run_all([Run(Drive("textbook"), ReplayJob(Load(workload="rw=write,size=4k")))], tmp_path)
    assert not list(tmp_path.rglob("result.json"))
