# SPDX-License-Identifier: MIT
"""One QEMU that runs job after job from the end of a set-up. See hw-nvme-ftl/reruns.c.

It keeps the code that it has translated, which is most of what a short job costs a new one.
"""

import contextlib
import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path

from . import booting, inputs, machine, watch
from .inputs import Job
from .options import GuestOptions
from .relay import Relay
from .set_up import SetUp

_MOST_JOBS = 200  # of one process, since QEMU keeps a little of each device that it has removed
_ALWAYS_USED = "bash dash mount umount blkid"
# Code stays translated only if it is in the saved memory, so the programs are read in first.
_READ_AHEAD = """
for name in {names}; do
    program=$(type -P "$name") || continue
    cat "$program" $(/lib64/ld-linux-x86-64.so.2 --list "$program" | grep -o '/[^ ]*')
done >/dev/null 2>&1
exit 0
"""


def warming(script: Job) -> Job:
    """Returns a set-up that reads the programs which the script names, and changes nothing."""
    words = re.findall(r"[\w/][\w/.+-]*", inputs.without_comments(script.input), re.ASCII)
    names = " ".join(dict.fromkeys([*_ALWAYS_USED.split(), *words]))
    return inputs.seeing(Job("script", _READ_AHEAD.format(names=names).encode()), script.view)


class Reruns:
    """Use it from one thread, which must outlive it."""

    def __init__(self, set_up: SetUp, scratch: Path) -> None:
        self._set_up = set_up
        self._console, self._sent = scratch / "console.log", scratch / "sent.tar"
        self._process: subprocess.Popen[bytes] | None = None
        self._jobs_fd = self._jobs_done = 0

    def _launch(self, job: Job) -> subprocess.Popen[bytes]:
        theirs, self._jobs_fd = os.pipe()
        try:
            command = self._set_up.command(self._console, self._sent, {"x-jobs-fd": theirs})
            command += [
                "-no-shutdown",
                *machine.host_files(job, self._console, self._set_up.is_new),
            ]
            return watch.launch(command, self._set_up.qemu.environment(), True, [theirs])
        finally:
            os.close(theirs)

    def prepare(
        self,
        job: Job,
        options: GuestOptions,
        devices: Sequence[str],
        console: Path,
        scratch: Path,
    ) -> booting.Boot:
        added = [*self._set_up.work_layer(job, options, scratch), *devices][1::2]
        order = b"".join(os.fsencode(text) + b"\0" for text in [str(options.seed), *added, ""])

        def run(_more: Sequence[str], relay: Relay, timeout_s: float | None) -> watch.Ending:
            for file in (self._console, self._sent):
                file.write_bytes(b"")
            self._process = self._process or self._launch(job)
            with contextlib.suppress(BrokenPipeError):  # its own words say why it has gone
                os.write(self._jobs_fd, order)
            try:
                return watch.follow(self._process, relay, timeout_s, self._sent)
            finally:
                console.write_bytes(self._console.read_bytes())
                self._jobs_done += 1
                if self._process.returncode is not None or self._jobs_done == _MOST_JOBS:
                    self.close()

        return booting.Boot(run, self._console, self._sent, self._set_up)

    def kill(self) -> None:
        """Ends the job that is on. Any thread may call this."""
        if process := self._process:
            process.kill()

    def close(self) -> None:
        if self._process:
            os.close(self._jobs_fd)
            with self._process:
                self._process.kill()
        self._process, self._jobs_done = None, 0
