# SPDX-License-Identifier: MIT
"""Reads what QEMU, fio and the guest's console say during a run, and passes its progress on."""

import codecs
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, TextIO

from ..support import units
from ..support.client import Display
from ..support.progress import display

# The lines of hw-nvme-ftl/progress.c, and of power.c.
_AGEING = re.compile(r"nvme-ftl: preconditioning: (\d+) of (\d+) bytes")
_SERVED = re.compile(r"nvme-ftl: (\S+) served (\d+) requests of (\d+) bytes in (\d+) ns(, paused)?")
_FOUND = re.compile(r"nvme-ftl: the guest has found \S+")
_ENDED = "nvme-ftl: the guest has ended"  # and QEMU waits for another job
_POWER_CUT = re.compile(r"nvme-ftl: power cut after (\d+) ns")
# fio's status line, which guest-scripts/start-fio asks for at this interval of virtual time.
_FIOS_RATE = re.compile(rb"[rwt]=([\d.]+)([KkMGT]?)(i?)B/s")
_FIOS_INTERVAL_S = 0.25


class Served(NamedTuple):
    """What all the drives have served since the job started."""

    requests: int = 0
    size_bytes: int = 0
    time_ns: int = 0


# Gives the share of a job that is done, from what the drives served and the bytes that fio told.
ShareDone = Callable[[Served, float | None], float | None]


class Relay:
    """With no `echo`, as for one guest of many, only preconditioning is shown."""

    def __init__(self, console: Path | None, echo: TextIO | None, share: ShareDone | None) -> None:
        self.console = console
        self.complaints: list[str] = []
        self.cut_ns: int | None = None
        self.has_ended = False
        self.guest_started = time.monotonic()
        self._has_found_a_drive = False
        self._echo = echo if console else None
        self._share = share
        self._fios_bytes: float | None = None
        self._fios_line = b""
        self._untold_s = 0.0
        self._echoed_bytes = 0
        self._decoder = codecs.getincrementaldecoder("utf-8")(errors="replace")
        self._unfinished_line = b""
        self._by_drive: dict[str, Served] = {}
        self._ageing = display("preconditioning", unit="B")
        self._running: Display | None = None

    @property
    def served(self) -> Served | None:
        if not self._by_drive:
            return None
        requests, sizes_bytes, times_ns = zip(*self._by_drive.values(), strict=True)
        return Served(sum(requests), sum(sizes_bytes), max(times_ns))

    @property
    def has_sign_of_life(self) -> bool:
        has_printed = self.console and self.console.exists() and self.console.stat().st_size
        return bool(self._has_found_a_drive or self._by_drive or has_printed)

    def qemu_said(self, data: bytes) -> None:
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        for line in (line.decode(errors="replace") for line in lines):
            if cut := _POWER_CUT.fullmatch(line):
                self.cut_ns = int(cut[1])
            elif line == _ENDED:
                self.has_ended = True
            elif _FOUND.fullmatch(line):
                self._has_found_a_drive = True
            elif ageing := _AGEING.fullmatch(line):
                self.guest_started = time.monotonic()
                self._ageing.update(int(ageing[1]), int(ageing[2]))
            elif served := _SERVED.fullmatch(line):
                self._by_drive[served[1]] = Served(*map(int, served.group(2, 3, 4)))
                self._show_progress(is_set_up=bool(served[5]))
            else:
                self.complaints.append(line)
        if time.monotonic() - self.guest_started > 1:
            self._ageing.close()

    def fio_said(self, data: bytes) -> None:
        """Takes fio's status lines, which come if the drive sees other bytes than the job's own.

        fio's percentage is in whole seconds of virtual time, so its rates are summed instead. It
        gives none for two seconds, and the first stands for those too.
        """
        *lines, self._fios_line = (self._fios_line + data).split(b"\r")
        for line in lines:
            self._untold_s += _FIOS_INTERVAL_S
            if rates := _FIOS_RATE.findall(line):
                rate = sum(
                    float(number) * (1024 if binary else 1000) ** b" KMGT".index(prefix.upper())
                    for number, prefix, binary in rates
                )
                self._fios_bytes = (self._fios_bytes or 0) + rate * self._untold_s
                self._untold_s = 0

    def _show_progress(self, is_set_up: bool) -> None:
        if self._echo and (served := self.served):
            self._running = self._running or display("running the guest")
            so_far = (
                f"{units.duration(served.time_ns)} of virtual time, {served.requests:,} requests"
            )
            share = self._share(served, self._fios_bytes) if self._share and not is_set_up else None
            self._running.describe(so_far, share)

    def echo_console(self) -> None:
        if not (self._echo and self.console and self.console.exists()):
            return
        with self.console.open("rb") as file:
            file.seek(self._echoed_bytes)
            if data := file.read():
                self._echoed_bytes += len(data)
                self.close()
                self._echo.write(self._decoder.decode(data))
                self._echo.flush()

    def close(self) -> None:
        self._ageing.close()
        if self._running:
            self._running.close()
