# SPDX-License-Identifier: MIT
"""The runs of a crash test's work, whole or under cuts."""

import os
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...drive.drive import Drive
from ...guest import booting, job
from ...guest.inputs import Job
from ...guest.options import GuestOptions
from ...guest.outcome import Outcome
from ...support.errors import BadInput, RunFailed
from ..trials.check import PostCut, image_name, whole_lines
from .history import History, Promises, ZoneShape

_MOST_IMAGES_BYTES = 8 * 2**30  # on the host's disk at once

Descriptions = Sequence[Mapping[str, Any]]  # of each drive, from Drive.describe()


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
    ) -> Outcome:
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
        """Lists the blocks' owners at the work's end, which takes a run of its own."""
        sent = self._run(folder, lists_owners=True).sent
        return sent.owners if sent else ""

    def cuts_that_fit(self, descriptions: Descriptions, history: History, folder: Path) -> int:
        """Returns how many cuts' images the host's disk can hold at once."""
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
        """Makes physical cuts, all from one run. See hw-nvme-ftl/forked-cuts.c."""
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
