# SPDX-License-Identifier: MIT
"""Bad input is refused before boot; a guest that goes wrong fails the run, and says how."""

import signal
import subprocess
from pathlib import Path

import pytest
from guest.support import LAUNCHER, SMALL, nvme_ftl, run_script, wait_until, write

from nvme_ftl.support import files

REFUSED = [
    ("--set nand.chanels=4", "nand.channels"),
    ("--set nand.read_time=50", "nand.read_time"),
    ("--set nand.planes=0", "nand.planes"),
    ("--set ftl.spare=0.1%", "ftl.spare"),
    ("--set ftl.capacity=4000TiB", "ftl.capacity"),
    ("--profile missing.ini", "missing.ini"),
    ("--copy missing", "cannot read missing"),
    ("--copy script:/init", "needs /init"),
    ("--copy script:same --copy binary:same", "would both be /root/same"),
    ("--copy /dev/null", "neither a file nor a folder"),
    ("--copy script:/etc", "a folder is in the way"),
    ("--share missing", "--share: cannot read missing"),
    ("--share script", "--share: cannot read script: Not a directory"),
    ("--env 1A=b", "not a variable's name"),
    ("--env NOT_SET_ANYWHERE", "is not set here"),
    ("--env A=1 --env A=2", "two values"),
    ("--env OUT=x", "sets OUT itself"),
    ("--modules-dir missing", "is not a folder"),
    ("--modules-dir guest", "holds no modules"),
    ("--append " + "x" * 1501, "room for 1500"),
    ("--filesystem xfs", "needs --fio"),
    ("--fio randread --filesystem xfs", "names no file or folder"),
    ("--fio randread --expect metrics.tps>1", "Only a script has metrics"),
    ("--kernel missing", "cannot read missing"),
    ("--kernel script", "neither an x86 bzImage"),
    ("--package no_such", "not the name of a Debian package"),
    ("--module xsf", "has no module xsf"),
    ("--module missing.ko", "cannot read missing.ko"),
    ("--kvm", "needs --clock real"),
    ("--clock real --guest-speed 4", "needs --clock exact"),
    ("--next-drive --set nand.chanels=4", "/dev/nvme1n1: "),
    ("--next-drive " * 30, "at most 30 drives"),
    ("--image=", "the name is empty"),
    ("--image missing/drive", "its folder is missing"),
    ("--image script", "not an nvme-ftl image"),
    ("--image new --throw-away", "cannot be opened"),
    ("--throw-away", "needs --image"),
    ("--image new --next-drive --image ./new", "only with --throw-away"),
    ("--image new --set media.data=none --power-cut 1s", "media.data=keep"),
    ("--power-cut 5", "has no unit"),
    ("--power-cut 0.5ns", "not a multiple of 1ns"),
    ("--power-cut write:0", "N from 1"),
    ("--guest-speed 0", "from 1 to 1024"),
    ("--timeout soon", "is not understood"),
    ("--memory 512", "not a size"),
    ("--memory 64MiB", "need at least"),
    ("--out script", "cannot make the folder"),
    ("--out .", "guest/precious would be replaced"),
    ("--record .", "is a folder"),
    ("--expect host.wirte.iops>1", "host.wirte.iops"),
    ("--script missing", "cannot read missing"),
    ("--script binary", "is not text"),
    ("--fio missing", "randwrite"),
    ("--fio script", "defines no job"),
]


@pytest.mark.parametrize(("flags", "message"), REFUSED, ids=lambda text: text[:40])
def test_bad_input_is_refused_before_boot(tmp_path, flags, message):
    write(tmp_path, "script", "true\n")
    write(tmp_path, "binary", "\0")
    write(tmp_path / "guest", "precious", "")
    work = [] if flags.startswith(("--script", "--fio")) else ["--script", "script"]
    done = nvme_ftl("run", "--out", "out", *work, *flags.split(), cwd=tmp_path)
    assert done.returncode == 2
    assert message in done.stderr
    assert not list(tmp_path.rglob("console.log"))
    assert (tmp_path / "guest/precious").exists()


def test_a_panic_fails_the_run_and_shows_the_console(tmp_path):
    files.write_all(tmp_path / "out", {"result.json": "from an earlier run"}, "")
    done = run_script(tmp_path, "echo c > /proc/sysrq-trigger", *SMALL, status=1)
    assert "panicked: sysrq triggered crash" in done.process.stderr
    assert "Call Trace" in done.process.stderr
    assert done.names == ["console.log"]


def test_a_script_that_fills_the_memory_still_reports_its_status(tmp_path):
    script = "echo kept > note; cat /dev/zero > /tmp/filler || exit 5"
    done = run_script(tmp_path, script, *SMALL, "--memory=224MiB", status=5)
    assert done.text("note") == "kept\n"


def test_a_recording_that_cannot_be_saved_fails_the_run(tmp_path):
    done = run_script(tmp_path, "true", *SMALL, "--record=/dev/full", status=1)
    assert "could not save" in done.process.stderr
    assert "No space left" in done.process.stderr


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


@pytest.mark.parametrize(
    "number", [signal.SIGKILL, pytest.param(signal.SIGTERM, marks=pytest.mark.full)]
)
def test_a_signal_leaves_no_qemu_behind(tmp_path, number):
    script = write(tmp_path, "script", "echo up; while :; do :; done")
    command = [LAUNCHER, "run", *SMALL, "--script", script, "--out", tmp_path / "out"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"up\n"
        (qemu,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
        assert is_running(qemu)
        process.send_signal(number)
    assert process.returncode in (128 + number, -signal.SIGKILL)
    wait_until(lambda: not is_running(qemu), timeout_s=10)
