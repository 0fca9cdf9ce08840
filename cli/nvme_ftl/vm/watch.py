# SPDX-License-Identifier: MIT
"""Runs QEMU to its end, relaying its progress and the guest's console."""

import codecs
import os
import re
import select
import subprocess
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO

from ..progress import Progress
from .building import tied_to_us

_POLL_S = 0.02
_GRACE_S = 3
# The lines of hw-nvme-ftl/progress.c.
_PROGRESS = re.compile(r"nvme-ftl: (preconditioning|served): (\d+)(?: of (\d+))? \w+")
_POWER_CUT = re.compile(r"nvme-ftl: power cut after (\d+) ns")  # of power.c


class Ending(NamedTuple):
    status: int  # QEMU's; negative for a signal
    timed_out: bool
    complaints: list[str]  # what QEMU printed
    cut_ns: int | None  # how far into the job the power was cut


class _Relay:
    def __init__(self, console: Path | None, echo: TextIO | None) -> None:
        self.complaints: list[str] = []
        self.cut_ns: int | None = None
        self.guest_started = time.monotonic()
        self._console = console
        self._echo = echo
        self._echoed_bytes = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unfinished_line = b""
        self._bars = {
            "preconditioning": Progress("preconditioning", unit="B"),
            "served": Progress("running the guest", unit="requests"),
        }

    def qemu_said(self, data: bytes) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        for line in (line.decode(errors="replace") for line in lines):
            if cut := _POWER_CUT.fullmatch(line):
                self.cut_ns = int(cut[1])
            elif not (progress := _PROGRESS.fullmatch(line)):
                self.complaints.append(line)
            elif progress[1] == "preconditioning":
                self.guest_started = time.monotonic()
                self._bars["preconditioning"].update(int(progress[2]), int(progress[3]))
            elif self._console and self._echo:  # not on an interactive guest, nor one of many
                self._bars["preconditioning"].close()
                self._bars["served"].update(int(progress[2]))
        if time.monotonic() - self.guest_started > 1:
            self._bars["preconditioning"].close()

    def echo_console(self) -> None:
        if not (self._echo and self._console and self._console.exists()):
            return
        with self._console.open("rb") as file:
            file.seek(self._echoed_bytes)
            if data := file.read():
                self._echoed_bytes += len(data)
                self.close()
                self._bars["served"] = Progress("running the guest", unit="requests")
                self._echo.write(self._decoder.decode(data))
                self._echo.flush()

    def close(self) -> None:
        for bar in self._bars.values():
            bar.close()


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Asked nicely, QEMU saves the result and puts the terminal back."""
    process.terminate()
    try:
        process.wait(_GRACE_S)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()


def run(
    command: Sequence[str],
    env: Mapping[str, str],
    console: Path | None,
    echo: TextIO | None,
    timeout_s: float | None,
) -> Ending:
    """The timeout starts after preconditioning. With no `console`, QEMU has the terminal."""
    relay = _Relay(console, echo)
    timed_out = False
    with subprocess.Popen(
        [*tied_to_us("KILL"), *command],
        env=env,
        stdin=subprocess.DEVNULL if console else None,
        stdout=subprocess.DEVNULL if console else None,
        stderr=subprocess.PIPE,
    ) as process:
        try:
            assert process.stderr
            while not timed_out:
                data = b""
                if select.select([process.stderr], [], [], _POLL_S)[0] and not (
                    data := os.read(process.stderr.fileno(), 65536)
                ):
                    process.wait()
                    break
                relay.qemu_said(data)
                relay.echo_console()
                timed_out = time.monotonic() - relay.guest_started > (timeout_s or float("inf"))
        finally:
            _stop(process)
            relay.close()
    relay.echo_console()
    return Ending(process.returncode, timed_out, relay.complaints, relay.cut_ns)
