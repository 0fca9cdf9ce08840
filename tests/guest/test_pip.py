# SPDX-License-Identifier: MIT
"""`pip install` from a git URL gives the module, the command and pytest's fixture."""

import shutil
import subprocess
import sys

import pytest
from guest.support import CHECKOUT, write

USERS_TEST = """
import pytest

JOB = "[reads]\\nrw=randread\\ndirect=1\\nnumber_ios=500\\n"

@pytest.mark.ssd(profile="textbook", precondition="fill")
def test_the_tail(ssd):
    result = ssd.fio(JOB)
    assert result["host.read.latency_ns.p99"] == 60_000
    assert ssd.replay(JOB)["host.read.latency_ns.p99"] == 60_000
    assert result.fio["jobs"][0]["read"]["total_ios"] == 500

@pytest.mark.ssd(profile="textbook", plugin="windowed.c", set="gc.policy=windowed")
def test_a_policy(ssd):
    result = ssd.fio(JOB.replace("randread", "randwrite"), precondition="steady")
    assert result["drive.gc.policy"] == "windowed"
    assert result["gc.runs"] > 0
"""


def succeed(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.mark.full
def test_an_installed_package_runs_fio_and_a_plug_in_with_the_clone_gone(tmp_path):
    """The environment sees Debian's packages, so that only the build's own tool is downloaded."""
    clone, programs = tmp_path / "clone", tmp_path / "venv/bin"
    files = succeed("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT)
    clone.mkdir()
    succeed("cp", "--parents", "--no-dereference", *files.splitlines(), clone, cwd=CHECKOUT)
    for words in (["init"], ["add", "."], ["commit", "--message=All"]):
        succeed(
            "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words, cwd=clone
        )
    succeed(
        sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", programs.parent
    )
    succeed(
        CHECKOUT / "build/tools/bin/pip",
        "--python",
        programs / "python",
        "install",
        f"git+file://{clone}",
    )
    succeed("rm", "-rf", clone)

    write(tmp_path / "project", "test_mine.py", USERS_TEST)
    shutil.copy(CHECKOUT / "examples/plugins/windowed.c", tmp_path / "project")
    assert "2 passed" in succeed(programs / "python", "-m", "pytest", cwd=tmp_path / "project")
    assert "textbook" in succeed(programs / "nvme-ftl", "profiles", cwd=tmp_path)
