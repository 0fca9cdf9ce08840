# SPDX-License-Identifier: MIT
"""The guests of a crash test: the work, whole or under cuts, and the check of one state."""

import contextlib
import os
import random
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...building.tree import DATA, Node
from ...drive.drive import Drive
from ...guest import booting, job, reruns
from ...guest.inputs import Job
from ...guest.options import GuestOptions
from ...support.errors import BadInput, RunFailed
from .history import History, Promises, ZoneShape
from .images import image_name

_MOST_IMAGES_BYTES = 8 * 2**30  # on the host's disk at once
_HOUR_S = 3600
_CHECKS_PROCESSES = range(20_000, 30_000)  # beyond those of all but the longest work

Descriptions = Sequence[Mapping[str, Any]]  # of each drive, from Drive.describe()


class PostCut(NamedTuple):
    """The drives after a cut."""

    time_ns: int
    folder: Path  # holds their images, and nothing of another cut
    printed: bytes  # the whole lines before the cut
    may_cut_recovery: bool = True


def whole_lines(console: bytes, size_bytes: int) -> bytes:
    return console[: console.rfind(b"\n", 0, size_bytes) + 1]


def _zones(keys: Mapping[str, Any], has_image: bool) -> ZoneShape | None:
    """An image's own zones may take up all but one of the active ones."""
    if keys["ftl.scheme"] != "zoned":
        return None
    most_active = min(keys["zoned.max_active"], 1) if has_image else keys["zoned.max_active"]
    return ZoneShape(keys["zoned.size"], keys["zoned.capacity"], most_active)


def _promises(drive: Drive, description: Mapping[str, Any]) -> Promises:
    keys = description["drive"]
    has_cache = keys["buffer.size"] > 0 and not keys["buffer.protected"]
    atomic_bytes = keys["host.atomic_write_size"]
    return Promises(has_cache, keys["host.lba_size"], atomic_bytes, _zones(keys, bool(drive.image)))


class Work(NamedTuple):
    script: Job
    drives: Sequence[Drive]  # an image is only ever a base
    options: GuestOptions

    def _run(
        self,
        folder: Path,
        each_drive: Sequence[Mapping[str, object]] = (),
        lists_owners: bool = False,
    ) -> job.Outcome:
        options = self.options._replace(lists_owners=lists_owners)
        return job.run(
            self.script, self.drives, options, folder, each_drive=each_drive
        ).require_whole()

    def drives_at_start(self) -> Sequence[Drive]:
        """Call it after a run, which has made any set-up."""
        if not self.options.setup:
            return self.drives
        with job.users_set_up(self.script, self.drives, self.options) as saved:
            return saved.drives_after()

    def observe(self, descriptions: Descriptions, folder: Path) -> tuple[History, list[Path]]:
        """Runs it with no cut. Also returns each drive's file of data, for the caller to remove."""
        stems = [folder / f".history{index}" for index in range(len(self.drives))]
        outcome = self._run(folder, [{"x-history": stem} for stem in stems])
        if outcome.status:
            raise RunFailed(
                f"with no cut, the work exited with status {outcome.status}\n"
                + booting.console_ending(outcome.console)
            )
        logs = [Path(f"{stem}.log").read_text().splitlines() for stem in stems]
        promises = list(map(_promises, self.drives_at_start(), descriptions))
        return History(logs, promises), [Path(f"{stem}.data") for stem in stems]

    def owners(self, folder: Path) -> str:
        """Whose each block is at its end, for vm.owners. That takes a run of its own."""
        sent = self._run(folder, lists_owners=True).sent
        return sent.owners if sent else ""

    def cuts_that_fit(self, descriptions: Descriptions, history: History, folder: Path) -> int:
        """On the disk, at once."""
        total_bytes = 0
        for index, drive in enumerate(self.drives_at_start()):
            memory = descriptions[index]["memory"]
            written = (
                c.size_bytes for c in history.changes if c.drive == index and c.data_at is not None
            )
            base_bytes = os.stat(drive.image).st_blocks * 512 if drive.image else 0
            total_bytes += memory["tables_bytes"] + min(
                memory["contents_bytes"], sum(written) + base_bytes
            )
        return max(
            int(min(shutil.disk_usage(folder).free // 2, _MOST_IMAGES_BYTES) // total_bytes), 1
        )

    def cut_at(self, times_ns: Sequence[int], folder: Path) -> list[PostCut]:
        """Physical cuts, all from one run. See hw-nvme-ftl/forked-cuts.c."""
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        (folder / "times").write_text("\n".join(map(str, times_ns)))
        self._run(folder, [{"x-forked-cuts": folder}] * len(self.drives))
        console = (folder / "console.log").read_bytes()
        post_cuts = {}
        for image in list(folder.glob("*.img")):
            time_ns, printed_bytes, drive = map(int, image.stem.split("-"))
            post_cuts[time_ns] = PostCut(
                time_ns, folder / str(time_ns), whole_lines(console, printed_bytes)
            )
            post_cuts[time_ns].folder.mkdir(exist_ok=True)
            image.rename(post_cuts[time_ns].folder / image_name(drive))
        if missed := set(times_ns) - set(post_cuts):
            raise BadInput(f"--at: the work ends before {min(missed)}ns")
        return [post_cuts[time_ns] for time_ns in times_ns]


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

    def _run(self, post_cut: PostCut, boot: int, cut: str | None = None) -> job.Outcome:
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
        except (RunFailed, job.Unprepared) as failure:
            return str(failure), 0
        if outcome.status or outcome.cut_ns is not None:
            how = f"exited with status {outcome.status}" if outcome.status else "cut the power"
            return f"the check {how}\n{booting.console_ending(outcome.console)}".rstrip(), 0
        return None, outcome.result()["host"]["write"]["requests"]

    def kill(self) -> None:
        if self.guest:
            self.guest.kill()

    def perform(self, post_cut: PostCut) -> str | None:
        """Returns None if the check passes. Its files go into the folder of the cut's images."""
        fault, writes = self._judge(post_cut, 1)
        if not (self.check.cuts_recovery and post_cut.may_cut_recovery and writes):
            return fault
        cut = f"write:{random.Random(f'{self.check.seed} {post_cut.time_ns}').randint(1, writes)}"
        self._run(post_cut, 1, cut)
        fault, _ = self._judge(post_cut, 2)
        return fault and f"after a second cut, at {cut} of the check, {fault}"
