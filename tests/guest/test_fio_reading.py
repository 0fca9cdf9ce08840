# SPDX-License-Identifier: MIT
"""What becomes of a job file before any guest boots."""

import subprocess

import pytest
from guest.support import CASES, nvme_ftl, write

from nvme_ftl.guest.fio import plan, reading
from nvme_ftl.guest.options import GuestOptions
from nvme_ftl.guest.watch import Served
from nvme_ftl.support.errors import BadInput

GIB = 2**30
DRIVE = "filename=/dev/nvme0n1\n"


def planned(path, drives=1, **options):
    keys = {"capacity_bytes": GIB, "ftl.scheme": "page"}
    return plan.make(reading.read(str(path), GuestOptions(**options)), [keys] * drives, None)


@pytest.fixture
def plan_of(tmp_path):
    return lambda text, *more, **options: planned(write(tmp_path, "job", text), *more, **options)


def preparation(made):
    return dict(made.job.files)["/job/prepare"].contents.decode()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_job_and_its_includes_are_the_same_however_saved(tmp_path, encoding, newline):
    (tmp_path / "job").write_text("[jöb]\ninclude part", encoding=encoding, newline=newline)
    (tmp_path / "part").write_text("rw=read\nbs=8k", encoding=encoding, newline=newline)
    assert planned(tmp_path / "job").job.input == f"[jöb]\nrw=read\nbs=8k\n{DRIVE}".encode()


def test_an_include_is_sought_here_and_then_beside_the_job(tmp_path, monkeypatch):
    job = write(tmp_path / "jobs", "job", "[a]\ninclude both\ninclude beside\n")
    write(tmp_path / "jobs", "both", "bs=1k\n")
    write(tmp_path / "jobs", "beside", "size=3k\n")
    monkeypatch.chdir(write(tmp_path, "both", "bs=2k\n").parent)
    assert planned(job).job.input.decode() == f"[a]\nbs=2k\nsize=3k\n{DRIVE}"


def test_any_section_that_starts_with_global_is_global_and_no_other(plan_of):
    made = plan_of("[GLOBAL]\n[global-2]\nfilename=/dev/nvme1n1\n[a]\n", 2)
    assert made.job.input.decode() == f"[GLOBAL]\n{DRIVE}[global-2]\nfilename=/dev/nvme1n1\n[a]\n"


def test_variables_come_from_env_before_our_environment(monkeypatch):
    monkeypatch.setenv("JOB_DEPTH", "32")
    monkeypatch.setenv("JOB_READS", "1")
    text = planned(CASES / "environment.fio", env=["JOB_READS=70"]).job.input
    assert b"iodepth=32\nrwmixread=70\n" in text


def test_the_guests_cpus_and_memory_are_those_that_a_job_computes_with(plan_of):
    made = plan_of("[a]\nnumjobs=$ncpus\nsize=$mb_memory*2\n", cpus=3, memory_mib=500)
    assert b"numjobs=3\nsize=1000\n" in made.job.input


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[a]\niodeph=4\n", "Bad option <iodeph=4>\n  Did you mean iodepth?"),
        ("[a]\nbs=${NOT_SET_ANYWHERE}\n", "NOT_SET_ANYWHERE, which fio would take as empty"),
        ("[a]\ndescription=a${NOT_SET_ANYWHERE}\n", "as --env NAME= if it is to be empty"),
        ("[a]\noffset=1g\n", "ftl.capacity=2GiB"),
        ("[a]\nsize=1g\nnumjobs=4\noffset_increment=1g\n", "reaches 4 GiB.*ftl.capacity=4GiB"),
        ("[a]\nsize=2g\nnumjobs=4\n", "ftl.capacity=2GiB"),
        ("[a]\nfilesize=2g\nnumjobs=4\noffset_increment=256m\n", "ftl.capacity=2GiB"),
        ("[a]\noffset=50%\nsize=1536m\n", "ftl.capacity=4GiB"),
        ("[a]\noffset=100%\nsize=1m\n", "Use a smaller size or offset"),
        ("[a]\ninclude job\n", "No new sections in included files"),
        ("[a]\ninclude absent\n", "unable to open"),
        ("[global]\nbs=4k\n", "defines no job"),
        ("[a]\nioengine=spdk\nmem_size_mb=1\n", "Make it ioengine=io_uring"),
        ("[a]\nioengine=rbd\n", "not for an NVMe drive"),
        ("[a]\nioengine=null\nsize=1m\n", "would use the drive"),
        ("[a]\nfilename=/dev/zero\nsize=1m\n", "would use the drive"),
        ("[a]\nread_iolog=absent\n", "read_iolog names absent"),
        ("[a]\nfilename=/dev/sdb:/dev/sdc:/dev/sdd\n", "1 drive. Add --next-drive --next-drive$"),
        ("[a]\n[b]\nfilename=/dev/sdb\n", "a drive for the jobs that name none"),
        (f"[a]\n{DRIVE}[b]\ndirectory=/mnt\n", "a file system for its files.*Add --next-drive$"),
        ("[a]\nnumjobs=2\nfilename_format=/dev/sd$jobnum\n", "/dev/sd0, /dev/sd1, and"),
    ],
)
def test_a_job_that_cannot_run_is_refused_with_its_remedy(plan_of, text, message):
    with pytest.raises(BadInput, match=message.replace("?", r"\?")):
        plan_of(text)


def test_an_include_that_includes_itself_is_refused(tmp_path, plan_of):
    write(tmp_path, "part", "include part\n")
    with pytest.raises(BadInput, match="part includes itself"):
        plan_of("[a]\ninclude part\n")


def test_an_iolog_may_be_a_copied_file_and_its_device_gets_the_drive(tmp_path, plan_of):
    log = write(tmp_path / "elsewhere", "log", "fio version 2 iolog\n/dev/sdx add\n")
    made = plan_of("[a]\nread_iolog=/logs/log\n", copies=[f"{log.parent}:/logs"])
    assert dict(made.job.files)["/job/read/0"].contents == log.read_bytes()
    assert "/dev/nvme0n1 /dev/sdx\n" in preparation(made)


def test_a_second_drive_that_is_absent_is_refused_before_boot(tmp_path):
    done = nvme_ftl("run", "--fio", CASES / "absent-second-drive.fio", "--out", tmp_path)
    assert done.returncode == 2
    assert "/dev/nvme1n1" in done.stderr
    assert "--next-drive" in done.stderr
    assert not (tmp_path / "console.log").exists()


def test_absent_devices_get_the_drives_that_the_job_does_not_name(plan_of):
    made = plan_of("[a]\nfilename=/dev/sdb:/dev/nvme1n1\n[/dev/ng7n1]\n", 3)
    assert "/dev/nvme0n1 /dev/sdb\n" in preparation(made)
    assert "/dev/ng2n1 /dev/ng7n1\n" in preparation(made)


@pytest.mark.parametrize(
    ("named", "placed", "mount_point"),
    [
        ("directory=/data/a:/data/b", "directory=/data/a:/data/b", "/data"),
        ("filename=/tmp/file", "filename=/tmp/file", "/tmp"),
        ("filename=test.dat", "filename=/mnt/test.dat", "/mnt"),
        ("filename=../../up", "filename=/mnt/up", "/mnt"),
        ("filename=/test.dat", "filename=/mnt/test.dat", "/mnt"),
        ("directory=/dev/shm", "directory=/mnt/dev/shm", "/mnt"),
        ("directory=/one:/two", "directory=/mnt/one:/mnt/two", "/mnt"),
        ("directory=.\nfilename=f", "directory=/mnt\nfilename=f", "/mnt"),
        ("nrfiles=4", "nrfiles=4\ndirectory=/mnt", "/mnt"),
    ],
)
def test_no_file_of_a_job_is_left_in_memory(plan_of, named, placed, mount_point):
    made = plan_of(f"[a]\n{named}\n")
    assert made.job.input.decode().startswith(f"[a]\n{placed}\n")
    assert f"make-file-system /dev/nvme0n1 {mount_point} " in preparation(made)


@pytest.mark.parametrize(
    ("options", "warning"),
    [
        ("direct=1\nsize=1g", None),
        ("direct=1\nsize=100%", None),
        ("buffered=0", None),
        ("rw=write\nfsync=1", None),
        ("direct=1\noffset=50%\nsize=100%", None),
        ("direct=1\nramp_time=1\n[b]\ndirect=1\nramp_time=1", None),
        ("direct=1\n[b]\ndirect=1\nramp_time=1", "job b: the result includes its ramp_time"),
        ("rw=read\nfsync=1", "page cache"),
        ("direct=1\n[b]\nioengine=null", "job b: the engine or the file is not a drive's"),
        ("direct=1\nioengine=io_uring\nsqthread_poll=1", "shares the one CPU"),
    ],
)
def test_a_job_whose_figures_could_mislead_gets_a_caution(plan_of, options, warning):
    warnings = plan_of(f"[a]\n{options}\n", explicit=["cpus"]).cautions
    assert [warning in each for each in warnings] == ([True] if warning else [])


def test_the_share_done_follows_groups_by_time_and_by_size(plan_of):
    text = "[global]\ndirect=1\n[a]\nruntime=3\nramp_time=1\ntime_based\n"
    text += "[b]\nstonewall\nsize=1m\nnumjobs=2\nloops=2\n"
    share = plan_of(text).job.share_done
    assert share(Served(0, 2**20, 10**9)) == 1 / 4 / 2
    assert share(Served(0, 4 * 2**20, 4 * 10**9)) == 1 / 2
    assert share(Served(0, 7 * 2**20, 9 * 10**9)) == (1 + 3 / 4) / 2


def test_a_polling_thread_gets_a_cpu_unless_the_user_chose(tmp_path):
    job = str(write(tmp_path, "job", "[a]\nioengine=io_uring\nsqthread_poll=1\n"))
    for explicit, cpus in (([], 2), (["cpus"], 1)):
        assert reading.read(job, GuestOptions(explicit=explicit)).guest.cpus == cpus


def test_the_advice_for_files_covers_all_clones_once(plan_of):
    job = "[a]\ndirectory=/mnt\nsize=512m\nnumjobs=4\n"
    assert plan_of(job).room_for_files == "--set ftl.capacity=3GiB"
    assert plan_of(job + "filename=shared\n").room_for_files is None


@pytest.mark.parametrize(
    ("words", "mebibytes"),
    [
        ("[r] rw=randread number_ios=10", [(0, 1024)]),
        ("[r] rw=read offset=3m io_size=2m", [(3, 2)]),
        ("[m] rw=randrw size=1m numjobs=2 offset_increment=4m", [(0, 1), (4, 1)]),
        ("[m] rw=randrw rwmixread=0", []),
        ("[w] rw=write verify=crc32c", []),
        ("[w] rw=randwrite offset=1m size=1m [r] stonewall rw=randread size=4m", [(0, 1), (2, 2)]),
        ("[w] rw=write size=1m [r] rw=randread size=1m", [(0, 1)]),
        ("[w] rw=write size=1m runtime=1 [r] stonewall rw=randread size=1m", [(0, 1)]),
        ("[f] rw=randread filename=file size=1m", []),
    ],
)
def test_what_a_job_reads_and_no_earlier_group_wrote_is_placed(plan_of, words, mebibytes):
    (ranges,) = plan_of(words.replace(" ", "\n")).unwritten
    assert ranges == ";".join(f"{start << 20}+{size << 20}" for start, size in mebibytes)


def test_what_a_log_reads_before_it_writes_is_placed(tmp_path, plan_of):
    actions = ("add", "open", "write 0 4096", "read 0 4096", "read 8192 4096", "read 20480 512")
    log = write(
        tmp_path, "log", "fio version 2 iolog\n" + "".join(f"/dev/x {a}\n" for a in actions)
    )
    assert plan_of(f"[a]\nread_iolog={log}\n").unwritten == [f"8192+{20480 + 512 - 8192}"]


LEAVES_A_MARK = """
#include <stdio.h>
__attribute__((constructor)) static void start(void) { fclose(fopen("%s", "w")); }
"""


@pytest.mark.parametrize("kind", ["external:", ""])
def test_a_jobs_engine_is_never_loaded_on_the_host(tmp_path, plan_of, kind):
    source = write(tmp_path, "x.c", LEAVES_A_MARK % (tmp_path / "mark"))
    subprocess.run(["gcc", "-shared", "-fPIC", source, "-o", tmp_path / "x.so"], check=True)
    job = f"[a]\nits_option=7\nioengine={kind}{tmp_path}/x.so\nits_switch\n"
    if kind:  # the guest gets it, with its options
        lines = plan_of(job).job.input.decode().splitlines()
        assert lines[1:4] == ["its_option=7", "ioengine=external:/job/read/0", "its_switch"]
    else:
        with pytest.raises(BadInput, match="not loadable"):
            plan_of(job)
    assert not (tmp_path / "mark").exists()


@pytest.mark.parametrize(
    ("case", "flags", "advice"),
    [
        ("beyond", (), "--set ftl.capacity=10GiB"),
        ("too-many-zones", ("--profile=zoned-small",), "--set zoned.max_active=100"),
    ],
)
def test_a_job_that_the_drive_cannot_take_is_refused_with_the_key(tmp_path, case, flags, advice):
    done = nvme_ftl("run", "--fio", CASES / f"{case}.fio", *flags, "--out", tmp_path)
    assert (done.returncode, advice in done.stderr) == (2, True)
    assert not (tmp_path / "console.log").exists()
