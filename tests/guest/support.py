# SPDX-License-Identifier: MIT
"""Runs real guests through the command line, as a user does."""

import json
import os
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
LAUNCHER = CHECKOUT / "nvme-ftl"
CASES = Path(__file__).with_name("cases")
TEXTBOOK = ("--profile", "textbook")
TEXTBOOK_PAGES = 2 * 2 * 256 * 64 * 3 // 4
SMALL = (*TEXTBOOK, "--set", "nand.blocks=32")  # 24 MiB
FIO = (
    "fio --name=job --filename=${DRIVE:-/dev/nvme0n1} --direct=1 --ioengine=io_uring "
    "--output-format=json"
)


def nvme_ftl(*arguments, **options):
    command = [LAUNCHER, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


@dataclass
class Run:
    process: subprocess.CompletedProcess
    folder: Path

    def text(self, name):
        return (self.folder / "guest" / name).read_text()

    def json(self, name):
        text = self.text(name)
        return json.loads(text[text.index("{") :])

    @property
    def result(self):
        return json.loads((self.folder / "result.json").read_text())

    @property
    def names(self):
        return sorted(path.name for path in self.folder.glob("[!.]*"))

    def is_replayed_by(self, process):
        """A replay has no guest to name."""
        assert "latencies match the recording" in process.stderr
        return json.loads(process.stdout) | {"made_by": self.result["made_by"]} == self.result

    @property
    def fio_jobs(self):
        return json.loads((self.folder / "fio.json").read_text())["jobs"]


def run(folder, *arguments, status=0, **options):
    limit = () if any(str(a).startswith("--timeout") for a in arguments) else ("--timeout=15m",)
    process = nvme_ftl("run", "--out", folder / "out", *limit, *arguments, **options)
    assert process.returncode == status, process.stdout + process.stderr
    return Run(process, folder / "out")


def write(folder, name, text):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / name).write_text(text)
    return folder / name


def run_script(folder, text, *arguments, **options):
    """The script starts in $OUT, and stops at the first command that fails."""
    script = write(folder, "script.sh", f'set -e\ncd "$OUT"\n{text}\n')
    return run(folder, "--script", script, *arguments, **options)


def sets(*settings):
    return tuple(f"--set={setting}" for setting in settings)


class DriveRun(Run):
    """One drive's part of run_on_each()."""

    def __init__(self, whole, index):
        super().__init__(whole.process, whole.folder / f"nvme{index}" if index else whole.folder)
        self._out = whole.folder / "guest" / str(index)
        assert self.text("status") == "0\n", self.text("said")

    def text(self, name):
        return (self._out / name).read_text()


def run_on_each(folder, drives, text, *arguments):
    """One guest runs the script on each of {name: flags} in turn, which saves a boot for each.

    The script finds the device in $DRIVE, and the name in $NAME. Returns a function of the name.
    """
    each = write(folder, "each.sh", text)
    script = "".join(
        f"""
        mkdir {index}; status=0
        (cd {index}; DRIVE=/dev/nvme{index}n1 NAME={name} bash -e /root/each.sh >said 2>&1) ||
            status=$?
        echo $status > {index}/status; umount /mnt 2>/dev/null || :
        """
        for index, name in enumerate(drives)
    )
    flags = [flag for drive in drives.values() for flag in ("--next-drive", *drive)][1:]
    whole = run_script(folder, script, "--copy", each, *flags, *arguments)
    return lambda name: DriveRun(whole, list(drives).index(name))


def run_fio(folder, text, *arguments, **options):
    return run(folder, "--fio", write(folder, "job.fio", text), *arguments, **options)


@contextmanager
def cpu_hogs():
    """One is enough while the other tests keep every core busy."""
    count = len(os.sched_getaffinity(0)) if os.environ.get("NVME_FTL_FULL") else 1
    hogs = [subprocess.Popen(["sh", "-c", "while :; do :; done"]) for _ in range(count)]
    try:
        yield
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()


def wait_until(condition, timeout_s=600):
    deadline = time.monotonic() + timeout_s
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
