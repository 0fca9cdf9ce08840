# SPDX-License-Identifier: MIT
"""The check's guest, which boots on the drives as a cut or a fault left them."""

import contextlib
import random
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from ...building.tree import DATA, Node
from ...drive.drive import Drive
from ...guest import booting, job, reruns
from ...guest.inputs import Job
from ...guest.options import GuestOptions
from ...guest.outcome import Outcome
from ...support.errors import RunFailed

_HOUR_S = 3600
_CHECKS_PROCESSES = range(20_000, 30_000)  # beyond those of all but the longest work


def image_name(drive: int) -> str:
    return f"nvme{drive}.img" if drive else "drive.img"


class PostCut(NamedTuple):
    """The drives after a cut."""

    time_ns: int
    folder: Path  # holds their images, and nothing of another cut
    printed: bytes  # the whole lines before the cut
    may_cut_recovery: bool = True


def whole_lines(console: bytes, size_bytes: int) -> bytes:
    return console[: console.rfind(b"\n", 0, size_bytes) + 1]


class Check(NamedTuple):
    script: Job
    options: GuestOptions
    plugins: Sequence[Sequence[str]]  # of each drive
    seed: int  # the work's
    cuts_recovery: bool = False

    @contextlib.contextmanager
    def warm(self) -> Iterator["WarmCheck"]:
        """Yields a guest for checking many states, from the thread that entered."""
        options = self.options._replace(setup=None, lists_owners=False, tells_image_keys=False)
        with job.warm(self.script, [Drive()] * len(self.plugins), options) as (_, guest):
            yield WarmCheck(self._replace(options=options), guest)


class WarmCheck(NamedTuple):
    check: Check
    guest: reruns.Reruns | None

    def _run(self, post_cut: PostCut, boot: int, cut: str | None = None) -> Outcome:
        """Each boot after the work's is later, and has other random numbers and process numbers."""
        draw = random.Random(f"{self.check.seed} {boot}")
        later_s = (post_cut.time_ns // 10**9 // _HOUR_S + 1 + boot) * _HOUR_S
        files = {
            "/job/printed": post_cut.printed,
            "/job/wakes": f"{later_s} {draw.choice(_CHECKS_PROCESSES)}".encode(),
        }
        script = self.check.script._replace(
            files=tuple((path, Node(DATA, data)) for path, data in files.items())
        )
        seed = draw.getrandbits(62)
        drives = [
            Drive(
                seed=seed,
                image=str(post_cut.folder / image_name(index)),
                throw_away=not cut,
                plugins=plugins,
            )
            for index, plugins in enumerate(self.check.plugins)
        ]
        return job.run(
            script,
            drives,
            self.check.options,
            post_cut.folder,
            None,
            {"power-cut": cut},
            start=self.guest,
        ).require_whole()

    def _judge(self, post_cut: PostCut, boot: int) -> tuple[str | None, int]:
        """Runs the check. Returns what went wrong, and the check's writes to the first drive."""
        try:
            outcome = self._run(post_cut, boot)
        except (RunFailed, job.Unprepared) as error:
            return str(error), 0
        if outcome.status or outcome.cut_ns is not None:
            how = f"exited with status {outcome.status}" if outcome.status else "cut the power"
            return f"the check {how}\n{booting.console_ending(outcome.console)}".rstrip(), 0
        return None, outcome.result()["host"]["write"]["requests"]

    def kill(self) -> None:
        if self.guest:
            self.guest.kill()

    def perform(self, post_cut: PostCut) -> str | None:
        """Returns None if the check passes. Its files go into the folder of the cut's images."""
        failure, writes = self._judge(post_cut, 1)
        if not (self.check.cuts_recovery and post_cut.may_cut_recovery and writes):
            return failure
        cut = f"write:{random.Random(f'{self.check.seed} {post_cut.time_ns}').randint(1, writes)}"
        self._run(post_cut, 1, cut)
        failure, _ = self._judge(post_cut, 2)
        return failure and f"after a second cut, at {cut} of the check, {failure}"
