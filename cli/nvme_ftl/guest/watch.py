# SPDX-License-Identifier: MIT
"""Runs QEMU to its end, or ends its job early."""

import contextlib
import itertools
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..building.products import tied_to_us
from .relay import Relay, Served

_POLL_S = 0.02
_GRACE_S = 3  # for QEMU to save its files, at the least
_ASK_EVERY_S = 5
_SILENCE_TIMEOUT_S = 15  # for a guest that was asked to end, and sends nothing
_KVM_START_S = 30  # a boot that takes KVM a second or two


class Stop(NamedTuple):
    reason: str
    is_interrupt: bool = False


class Ending(NamedTuple):
    status: int  # QEMU's; negative for a signal
    stop: Stop | None  # why we ended it early
    complaints: list[str]  # what QEMU printed
    cut_ns: int | None  # how far into the job the power was cut
    served: Served | None  # None if the job never started
    is_kvm_dead: bool = False  # KVM was to run the guest, which gave no sign of life

    @property
    def lost_a_file(self) -> bool:
        """The device saves as QEMU exits, which is too late to change the exit status."""
        return any("nvme-ftl: error" in complaint for complaint in self.complaints)


class _Stopper:
    """Asks init to end the job, on the guest's second serial line, and knows when to give up."""

    def __init__(self, process: subprocess.Popen[bytes], sent: Path | None) -> None:
        self.stop: Stop | None = None
        self._process = process
        self._sent = sent
        self._sent_bytes = 0
        self._asked_s = self._heard_s = 0.0

    def begin(self, stop: Stop) -> None:
        self.stop, self._heard_s = stop, time.monotonic()

    def is_in_vain(self) -> bool:
        now_s = time.monotonic()
        if now_s - self._asked_s >= _ASK_EVERY_S and self._process.stdin:
            self._asked_s = now_s
            with contextlib.suppress(BrokenPipeError):
                os.write(self._process.stdin.fileno(), b"\n")
        if self._sent and (size_bytes := self._sent.stat().st_size) > self._sent_bytes:
            self._sent_bytes, self._heard_s = size_bytes, now_s
        return now_s - self._heard_s > _SILENCE_TIMEOUT_S


@contextlib.contextmanager
def _first_interrupt(stopper: _Stopper, relay: Relay) -> Iterator[None]:
    """Once the job runs, one Ctrl-C ends it in order, and a second unwinds as usual."""

    def handle(_number: int, _frame: object) -> None:
        if stopper.stop or not relay.served:
            raise KeyboardInterrupt
        stopper.begin(Stop("interrupted", is_interrupt=True))

    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if is_ours := is_ours and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, handle)
    try:
        yield
    finally:
        if is_ours:
            signal.signal(signal.SIGINT, signal.default_int_handler)


def _pump(process: subprocess.Popen[bytes], relay: Relay) -> bool:
    """Relays what comes in a short while. Returns whether the guest still runs."""
    assert process.stderr
    data = b""
    ready, _, _ = select.select([*filter(None, (process.stdout, process.stderr))], [], [], _POLL_S)
    if process.stdout and process.stdout in ready:
        relay.fio_said(os.read(process.stdout.fileno(), 65536))
    if process.stderr in ready and not (data := os.read(process.stderr.fileno(), 65536)):
        process.wait()
        return False
    relay.qemu_said(data)
    relay.echo_console()
    return not relay.has_ended


def _end(process: subprocess.Popen[bytes]) -> None:
    """Asked nicely, QEMU saves the result and puts the terminal back."""
    process.terminate()
    try:
        process.wait(_GRACE_S)
    except subprocess.TimeoutExpired:
        pass
    finally:
        process.kill()
        process.wait()


def launch(
    command: Sequence[str], env: Mapping[str, str], is_headless: bool, kept_fds: Sequence[int] = ()
) -> subprocess.Popen[bytes]:
    """Starts QEMU, which dies with this thread. Unless it is headless, it has the terminal."""
    return subprocess.Popen(
        command,
        preexec_fn=tied_to_us(signal.SIGKILL),
        env=env,
        stdin=subprocess.PIPE if is_headless else None,
        stdout=subprocess.PIPE if is_headless else None,
        stderr=subprocess.PIPE,
        pass_fds=kept_fds,
        start_new_session=is_headless,  # so that Ctrl-C reaches us alone
    )


def follow(
    process: subprocess.Popen[bytes], relay: Relay, timeout_s: float | None, sent: Path | None
) -> Ending:
    """The timeout starts after preconditioning. QEMU is left running only if it is reusable."""
    words = process.args if isinstance(process.args, list) else []
    # Where KVM does not work, QEMU may run it for ever without a word. With -S, a debugger decides.
    tries_kvm = ("-accel", "kvm") in itertools.pairwise(words) and "-S" not in words
    stopper = _Stopper(process, sent)
    try:
        with _first_interrupt(stopper, relay):
            while _pump(process, relay):
                elapsed_s = time.monotonic() - relay.guest_started
                if timeout_s and elapsed_s > timeout_s and not stopper.stop:
                    reason = f"the guest was still running after {timeout_s:g} s (--timeout)"
                    stopper.begin(Stop(reason))
                if tries_kvm and elapsed_s > _KVM_START_S and not relay.has_sign_of_life:
                    stopper.begin(Stop("the guest never started"))
                if stopper.stop and not relay.served:
                    break
                if stopper.stop and stopper.is_in_vain():
                    process.terminate()  # and go on relaying, while it saves the drive
                    stopper.begin(stopper.stop)
    finally:
        if stopper.stop or not relay.has_ended:
            _end(process)
        relay.close()
    relay.echo_console()
    status = 0 if relay.has_ended else process.wait()
    is_kvm_dead = tries_kvm and not relay.has_sign_of_life
    return Ending(status, stopper.stop, relay.complaints, relay.cut_ns, relay.served, is_kvm_dead)


def run(
    command: Sequence[str],
    env: Mapping[str, str],
    relay: Relay,
    timeout_s: float | None = None,
    sent: Path | None = None,
    kept_fds: Sequence[int] = (),
) -> Ending:
    """Runs one guest in a QEMU of its own. With no console file, QEMU has the terminal."""
    with launch(list(command), env, relay.console is not None, kept_fds) as process:
        return follow(process, relay, timeout_s, sent)
