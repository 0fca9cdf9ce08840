# SPDX-License-Identifier: MIT
"""The saved boot, which users never see: made once, shared, and made again when it is damaged."""

import os
import shutil
import subprocess
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
from guest.support import FIO, LAUNCHER, SMALL, run, run_script, wait_until, write

from nvme_ftl.support import cache

MAKING = "booting the guest once"
SCRIPT = f"""
    cd $OUT
    {FIO} --rw=randwrite --number_ios=100 > fio.json
    head -c 16 /dev/urandom | od -x | cat - /proc/uptime > seen
"""


class Machine:
    """One that no run has booted before. Its boot prints the kernel's command line."""

    def __init__(self, folder):
        self.folder, self.mark = folder, uuid.uuid4().hex
        script = write(folder, "script.sh", SCRIPT)
        self.flags = (*SMALL, f"--script={script}", f"--append=loglevel=6 mark={self.mark}")

    def run(self, name, *flags):
        return run(self.folder / name, *self.flags, *flags)

    def boots(self):
        logs = cache.folder("boots").glob("*/console.log")
        return [log.parent for log in logs if self.mark in log.read_text()]


def outputs(done):
    names = ("result.json", "console.log", "guest/fio.json", "guest/seen")
    return [(done.folder / name).read_text() for name in names]


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """One run is killed as it boots, and then three start at once."""
    machine = Machine(tmp_path_factory.mktemp("boot"))
    console = machine.folder / "killed/console.log"
    with subprocess.Popen([LAUNCHER, "run", *machine.flags, "--out", console.parent]) as killed:
        wait_until(lambda: console.exists() and machine.mark in console.read_text())
        killed.kill()
    with ThreadPoolExecutor() as threads:
        yield machine, list(threads.map(machine.run, "abc"))
    for folder in machine.boots():
        shutil.rmtree(folder)


def test_runs_that_start_together_after_a_killed_one_make_it_once(made):
    machine, runs = made
    assert sum(MAKING in done.process.stderr for done in runs) == 1
    assert len(machine.boots()) == 1


def test_it_gives_the_same_bytes_just_made_and_reused(made):
    machine, runs = made
    reused = machine.run("reused")
    assert MAKING not in reused.process.stderr
    assert all(outputs(done) == outputs(reused) for done in runs)
    assert machine.mark in (reused.folder / "console.log").read_text()


def test_it_serves_other_seeds_and_drives(made):
    machine, runs = made
    other = machine.run("other", "--seed=2", "--next-drive", "--profile=instant")
    assert MAKING not in other.process.stderr
    assert other.text("seen").splitlines()[0] != runs[0].text("seen").splitlines()[0]


def flip_a_bit(path):
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // 2)
        byte = file.read(1)[0]
        file.seek(-1, os.SEEK_CUR)
        file.write(bytes([byte ^ 1]))


@pytest.mark.parametrize(
    "damage",
    [
        flip_a_bit,
        pytest.param(lambda path: os.truncate(path, 2**20), marks=pytest.mark.full, id="cut"),
        pytest.param(os.unlink, marks=pytest.mark.full),
    ],
)
def test_a_damaged_one_is_made_again(made, damage):
    machine, runs = made
    damage(machine.boots()[0] / "state")
    mended = machine.run("mended")
    assert MAKING in mended.process.stderr
    assert outputs(mended) == outputs(runs[0])


@pytest.mark.full
def test_the_drivers_parameters_reach_it(tmp_path):
    script = "cat /sys/module/nvme_core/parameters/{io,admin}_timeout > timeouts"
    done = run_script(tmp_path, script, "--append=nvme-core.io_timeout=30")
    assert done.text("timeouts") == "30\n3600\n"
