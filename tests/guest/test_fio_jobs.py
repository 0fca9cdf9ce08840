# SPDX-License-Identifier: MIT
"""Jobs that were written for other machines, in a guest."""

import io
import json
import os

import pytest
from guest.support import CASES, SMALL, TEXTBOOK, nvme_ftl, run, run_fio, write

from nvme_ftl.api import keywords
from nvme_ftl.guest import running, watch

MIB = 2**20


def run_case(folder, name, *arguments, **options):
    return run(folder, "--fio", CASES / f"{name}.fio", *arguments, **options)


def test_the_one_device_that_a_job_names_is_the_drive(tmp_path):
    done = run_case(tmp_path, "other-device")
    assert "names /dev/sdb, which the guest lacks: it gets /dev/nvme0n1" in done.process.stderr
    assert done.result["host"]["write"]["bytes"] == 16 * MIB


@pytest.mark.parametrize(
    "kind", [None, *(pytest.param(k, marks=pytest.mark.full) for k in ("xfs", "btrfs", "f2fs"))]
)
def test_a_folder_gets_a_file_system_whose_making_is_not_counted(tmp_path, kind):
    done = run_case(tmp_path, "directory", *([f"--filesystem={kind}"] if kind else []))
    assert f"gets a file system ({kind or 'ext4'}" in done.process.stderr
    assert "mounted at /mnt" in done.process.stderr
    assert 16 * MIB <= done.result["host"]["write"]["bytes"] < 17 * MIB
    seen = done.fio_jobs[0]["write"]
    assert done.result["virtual_ns"] == pytest.approx(seen["runtime"] * 10**6, abs=2 * 10**6)


@pytest.mark.full
def test_an_images_file_system_is_used_and_never_replaced(tmp_path):
    image = ("--image", tmp_path / "drive.img")
    job = "[a]\nfilename=/data/file\nsize=1m\ndirect=1\n"
    run_fio(tmp_path, job + "rw=write\nverify=crc32c\n", *image, "--filesystem=xfs")
    refused = run_fio(tmp_path, job, *image, "--filesystem=ext4", status=2)
    assert "holds xfs, which ext4 would destroy" in refused.process.stderr
    again = run_fio(tmp_path, job + "rw=read\nverify=crc32c\n", *image)
    assert again.result["host"]["read"]["bytes"] >= MIB


@pytest.mark.full
def test_what_a_job_leaves_in_the_page_cache_is_counted(tmp_path):
    done = run_fio(tmp_path, "[a]\ndirectory=/mnt\nrw=write\nsize=4m\n", *TEXTBOOK)
    assert "page cache" in done.process.stderr.splitlines()[-1]
    assert 4 * MIB <= done.result["host"]["write"]["bytes"] < 5 * MIB


def test_reads_find_data_also_in_a_replay_of_the_recording(tmp_path):
    """A read of flash takes 60 us, and one of nothing takes no time."""
    job = "[r]\ndirect=1\nrw=randread\nnumber_ios=50\n"
    (tmp_path / "out/plots").mkdir(parents=True)
    mine = [write(tmp_path / "out", name, "mine") for name in ("report.html", "plots/fig1.pdf")]
    done = run_fio(tmp_path, job, *SMALL, "--record")
    assert (done.result["host"]["read"]["latency_ns"]["min"], done.result["cautions"]) == (
        60_000,
        [],
    )
    assert done.result["made_by"].keys() == {"version", "guest", "kernel", "qemu"}
    replayed = nvme_ftl("replay", done.folder / "recording.txt", "--json")
    assert json.loads(replayed.stdout)["host"] == done.result["host"]

    empty = run_fio(tmp_path, job, *SMALL, "--no-place")
    assert empty.result["host"]["read"]["unmapped"] == 50
    assert not (done.folder / "recording.txt").exists()
    assert [path.read_text() for path in mine] == ["mine"] * 2


def test_a_last_read_that_runs_past_the_jobs_size_finds_data(tmp_path):
    """Each job's 100 KiB take two reads of 64 KiB."""
    job = "[global] direct=1 bs=64k [a] size=100k [b] offset=1m size=1m io_size=100k"
    read = run_fio(tmp_path, job.replace(" ", "\n"), *SMALL).result["host"]["read"]
    assert (read["requests"], read["unmapped"]) == (4, 0)


def test_a_job_that_ramps_hides_no_other_jobs_requests(tmp_path):
    job = "[global] direct=1 [a] rw=write number_ios=20 [b] rw=read ramp_time=50ms runtime=5ms"
    done = run_fio(tmp_path, job.replace(" ", "\n"), *SMALL)
    assert done.result["host"]["write"]["requests"] == 20
    assert "job b: the result includes its ramp_time" in done.result["cautions"][0]


@pytest.mark.full
def test_the_progress_of_a_job_on_files_is_fios_own(tmp_path, monkeypatch):
    """The file system writes many times the job's bytes. Each of its writes takes equally long."""
    shown = []

    def note_share(relay, is_set_up):
        shown.append((relay.served.time_ns, relay._share(relay.served, relay._fios_bytes)))

    monkeypatch.setattr(watch.Relay, "_show_progress", note_share)
    job = (CASES / "small-synced-writes.fio").read_text().replace("size=8m", "size=4m")
    arguments = keywords.arguments(running.run, {"fio": write(tmp_path, "j", job)})
    result = running.run(**arguments, echo=io.StringIO()).outcome.result()
    assert result["host"]["write"]["bytes"] > 3 * 4 * MIB
    known = [(time_ns, share) for time_ns, share in shown if share and time_ns > 10**9]
    assert known
    for time_ns, share in known:  # fio tells four times a second, in a job of three seconds
        assert share == pytest.approx(time_ns / result["virtual_ns"], abs=0.15)


@pytest.mark.full
def test_a_ramp_is_left_out_and_the_result_agrees_with_fio(tmp_path):
    done = run_case(tmp_path, "ramp", "--precondition=fill")
    seen = done.fio_jobs[0]["write"]["iops"]
    assert done.result["host"]["write"]["iops"] == pytest.approx(seen, rel=0.01)


def test_each_groups_ramp_is_left_out_also_of_a_replay(tmp_path):
    """A write takes 510 us and a read 60 us. The user's own hook still runs."""
    job = """
        [global]
        direct=1
        time_based
        ramp_time=30ms
        runtime=51ms
        stonewall
        [write (4k)]
        rw=write
        [read]
        rw=read
        size=64k
        exec_prerun=echo mine
    """
    done = run_fio(tmp_path, job, *SMALL, "--record")
    host = done.result["host"]
    assert host["write"]["requests"] == pytest.approx(51_000 / 510, abs=3)
    assert host["read"]["requests"] == pytest.approx(51_000 / 60, rel=0.03)
    assert done.result["virtual_ns"] == pytest.approx(2 * 51 * 10**6, rel=0.03)
    assert done.text("read.prerun.txt") == "mine\n"
    replayed = nvme_ftl("replay", done.folder / "recording.txt", "--json")
    assert json.loads(replayed.stdout)["host"] == host


def test_variables_iologs_logs_and_polling(tmp_path):
    """Four files in one guest. Their sections follow each other."""
    names = ("environment", "read-iolog", "polled")
    job = "[global]\nstonewall\n" + "".join((CASES / f"{name}.fio").read_text() for name in names)
    job += "write_lat_log=/var/log/fio/polled\nwrite_iolog=logs/polled.iolog\n"
    write(tmp_path, "three.iolog", (CASES / "three.iolog").read_text().replace("\n", "\r\n"))
    env = {**os.environ, "JOB_DEPTH": "32", "JOB_READS": "70"}
    done = run(
        tmp_path, "--fio", write(tmp_path, "job", job), *SMALL, "--precondition=fill", env=env
    )
    mix, again, polled = done.fio_jobs
    assert (mix["job options"]["iodepth"], mix["job options"]["rwmixread"]) == ("32", "70")
    assert [again[kind]["total_ios"] for kind in ("write", "trim", "read")] == [1, 1, 1]
    assert done.result["host"]["trim"]["bytes"] == 4096
    assert polled["read"]["total_ios"] == 100
    assert 60_000 < polled["read"]["lat_ns"]["min"] <= polled["read"]["lat_ns"]["mean"] < 61_000
    assert len(done.text("var/log/fio/polled_lat.3.log").splitlines()) == 100
    assert done.text("logs/polled.iolog").count(" read ") == 100


def test_a_job_that_fio_refuses_in_the_guest_says_why_once(tmp_path):
    done = run_case(tmp_path, "refused-in-global", *SMALL, status=2)
    said = done.process.stdout + done.process.stderr
    assert said.count("too large") == 1
    assert "with --cpus 4" in said
    assert not (done.folder / "result.json").exists()


@pytest.mark.parametrize(
    ("words", "key", "value"),
    [
        ("ioengine=io_uring_cmd cmd_type=nvme fdp=1 plids=1", "fdp.handles", "2"),
        ("ioengine=io_uring direct=1 atomic=1 bs=8k", "host.atomic_write_size", "8KiB"),
    ],
)
def test_a_feature_that_the_drive_lacks_is_named_by_the_key_that_gives_it(
    tmp_path, words, key, value
):
    job = write(tmp_path, "job.fio", f"[job] rw=write number_ios=10 {words}\n".replace(" ", "\n"))
    refused = nvme_ftl("run", "--fio", job, "--out", tmp_path / "refused")
    assert refused.returncode
    assert f"--set {key}" in refused.stderr
    done = run(tmp_path, "--fio", job, f"--set={key}={value}")
    assert done.result["host"]["write"]["requests"] == 10


def test_buffers_beyond_the_memory_name_the_flag(tmp_path):
    done = run_case(tmp_path, "buffers-beyond-memory", status=1)
    assert "memory ran out. Raise --memory." in done.process.stderr
