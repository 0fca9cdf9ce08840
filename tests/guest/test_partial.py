# SPDX-License-Identifier: MIT
"""A run that is cut short keeps what it has, and says that this is not all."""

import os
import re
import signal
import subprocess

import pytest
from guest.support import CASES, LAUNCHER, SMALL, Run, nvme_ftl, run, run_script, write


def test_a_long_job_shows_its_progress_and_ctrl_c_keeps_the_result(tmp_path):
    command = [LAUNCHER, "run", "--fio", CASES / "long.fio", "--out", tmp_path]
    with subprocess.Popen(
        [*command, "--expect", "host.write.requests > 0"],
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        advice, progress = process.stderr.readline(), process.stderr.readline()
        os.killpg(process.pid, signal.SIGINT)  # as a terminal does
        said = process.stderr.read()
    assert "`nvme-ftl replay --fio " in advice
    assert re.search(r"s of virtual time, [\d,]+ requests; \d+% done, about [\d:]+ left", progress)
    assert process.returncode == 128 + signal.SIGINT
    assert "FAILED every check: the result is partial" in said
    done = Run(process, tmp_path)
    assert done.result["partial"] is True
    ours, theirs = done.result["host"]["write"], done.fio_jobs[0]["write"]
    assert ours["requests"] == pytest.approx(theirs["total_ios"], rel=0.05)

    refused = nvme_ftl("replay", "--workload=rw=read,size=4k", "--baseline", tmp_path)
    assert (refused.returncode, "is partial" in refused.stderr) == (2, True)


@pytest.mark.parametrize(
    "hang",
    ["kill -STOP $$", pytest.param("trap '' TERM; while :; do :; done", marks=pytest.mark.full)],
)
def test_a_timeout_keeps_the_result_the_console_and_the_files(tmp_path, hang):
    script = f"""
        dd if=/dev/zero of=/dev/nvme0n1 bs=4k count=3 oflag=direct
        echo kept > note; echo last words; {hang}
    """
    run_script(tmp_path / "first", "true")  # so that the boot is saved outside the timeout
    done = run_script(tmp_path, script, *SMALL, "--timeout=12", status=1)
    assert "still running after 12 s" in done.process.stderr
    assert "  last words" in done.process.stderr
    assert (done.result["partial"], done.result["host"]["write"]["requests"]) == (True, 3)
    assert done.text("note") == "kept\n"


@pytest.mark.full
def test_a_guest_that_does_not_answer_still_leaves_the_drives_result(tmp_path):
    script = "dd if=/dev/zero of=/dev/nvme0n1 bs=4k count=3 oflag=direct; busybox halt -nf"
    done = run_script(tmp_path, script, *SMALL, "--timeout=25", status=1)
    assert "$OUT is lost" in done.process.stderr
    assert (done.result["partial"], done.result["host"]["write"]["requests"]) == (True, 3)


def test_a_timeout_before_the_job_leaves_no_result(tmp_path):
    done = run(tmp_path, "--script", write(tmp_path, "script", ""), "--timeout=0.1", status=1)
    assert "still running after 0.1 s" in done.process.stderr
    assert done.names == ["console.log"]
