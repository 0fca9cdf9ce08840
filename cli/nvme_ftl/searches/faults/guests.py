# SPDX-License-Identifier: MIT
"""One try of a fault test: the work under a fault, and then the check."""

import contextlib
import re
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from ...building.tree import DATA, Node
from ...drive.drive import Drive
from ...guest import booting, host_view, job, owners, reruns, results
from ...guest.inputs import Job
from ...guest.options import GuestOptions
from ...guest.outcome import Outcome
from ...results import faults
from ...results.explain.owners import whose
from ...support.errors import RunFailed
from ..trials.check import Check, PostCut, WarmCheck, image_name, whole_lines
from . import told
from .choice import Choice

WORK = "work"  # the folder of its run, within a try's
ERRORS = "errors.log"  # in that
LISTING = ".owners"  # which the try without a fault leaves, with its recordings
_KERNELS_LINE = re.compile(rb"\[ *\d+\.\d{6}\] .*\n")  # its gravest still reach the console


class Try(NamedTuple):
    folder: Path
    choice: Choice | None = None
    timeout_s: float | None = None
    usual_listing: Path | None = None  # of the blocks' owners, without a fault


def recording_of(folder: Path, drive: int) -> Path:
    return folder / f".recording{drive}"


def _then(work: Job, check: Job) -> Job:
    """Returns the work, with the check to follow it in its guest. See init's check_work()."""
    files = {
        "/job/kept": Node(DATA),
        "/job/then/input": Node(stat.S_IFREG | 0o755, check.input),
    }
    if check.view:
        files["/job/then/command"] = host_view.command_file(check.view, check.command)
    return work._replace(files=(*work.files, *files.items()))


class Trier(NamedTuple):
    work: Job
    drives: Sequence[Drive]  # an image is only ever a base
    options: GuestOptions
    check: Check
    is_in_same_guest: bool
    cuts_power: bool

    @contextlib.contextmanager
    def warm(self) -> Iterator["WarmTrier"]:
        """Yields guests for many tries, from the thread that entered."""
        with contextlib.ExitStack() as stack:
            drives, guest = stack.enter_context(job.warm(self.work, self.drives, self.options))
            check = None if self.is_in_same_guest else stack.enter_context(self.check.warm())
            yield WarmTrier(self._replace(drives=drives), guest, check)


def _owners_in_words(listings: Sequence[str], drive: int, strike: dict[str, Any]) -> list[str]:
    """A fault may leave the file system unable to say, and then the run without one does."""
    start_bytes = strike.get("offset_bytes", 0)
    end_bytes = start_bytes + strike.get("size_bytes", 0)
    found = [owners.of_range(each, drive, start_bytes, end_bytes) for each in listings]
    best = next((each for each in found if any(one["kind"] == "file" for one in each)), found[-1])
    return [
        whose(each) + f" at offset {each['offset_bytes']:,}" * (each["kind"] == "file")
        for each in best
    ]


class WarmTrier(NamedTuple):
    trier: Trier
    guest: reruns.Reruns | None
    check: WarmCheck | None

    def _run_work(self, one: Try) -> Outcome:
        trier, choice = self.trier, one.choice
        drives = list(trier.drives)
        properties: list[dict[str, object]] = [
            {"x-save-as": one.folder / image_name(index)} for index in range(len(drives))
        ]
        if choice:
            drives[choice.drive] = drives[choice.drive]._replace(faults=(choice.spec,))
            if trier.cuts_power or choice.kind == "lying-flush":
                properties[choice.drive]["x-cut-after-fault"] = "on"
        else:
            for index, each in enumerate(properties):
                each["record"] = recording_of(one.folder, index)
        work = trier.work._replace(files=(("/job/errors", Node(DATA)),))  # which promise nothing
        work = _then(work, trier.check.script) if trier.is_in_same_guest else work
        options = trier.options._replace(timeout_s=one.timeout_s, tells_image_keys=False)
        return job.run(
            work, drives, options, one.folder / WORK, each_drive=properties, start=self.guest
        )

    def _verdict(self, one: Try, outcome: Outcome, length_ns: int) -> str | None:
        console = _KERNELS_LINE.sub(b"", outcome.console.read_bytes())
        (one.folder / "printed.txt").write_bytes(printed := whole_lines(console, len(console)))
        if self.check:
            return self.check.perform(PostCut(length_ns, one.folder, printed))
        if outcome.cut_ns is not None:
            return "the power was cut, so the check could not run in the same guest"
        ending = booting.console_ending(outcome.console)
        return (
            f"the check exited with status {outcome.status}\n{ending}" if outcome.status else None
        )

    def _facts(self, one: Try, outcome: Outcome) -> dict[str, Any]:
        sent = outcome.sent or results.Sent()
        facts: dict[str, Any] = {
            "status": None if not outcome.sent else outcome.status,
            "told": None if sent.failed_calls is None else told.failed_calls(sent.failed_calls),
            "is_cut": outcome.cut_ns is not None,
        }
        if self.trier.is_in_same_guest:
            facts["status"] = sent.works_status
        (one.folder / WORK / "kernel.log").write_text(sent.kernel_log)
        (one.folder / WORK / ERRORS).write_text(sent.errors)
        if not one.choice:
            (one.folder / LISTING).write_text(sent.owners)
            return facts | {"end_ns": int(sent.clocks.split()[3]) if sent.clocks else 0}
        # The work may arm faults of its own, but only after the try's.
        armed = faults.injected(outcome.result(one.choice.drive))
        fault = next(each for each in armed if each["spec"] == one.choice.spec)
        if fault["strikes"]:
            listings = [sent.owners, one.usual_listing.read_text() if one.usual_listing else ""]
            facts["strike"] = strike = fault["first_strikes"][0]
            facts["owners"] = _owners_in_words(listings, one.choice.drive, strike)
        return facts | {"has_missed": not fault["strikes"]}

    def perform(self, one: Try) -> dict[str, Any]:
        """Returns the fields of an Attempt. Without a fault it also gives the job's `end_ns`."""
        one.folder.mkdir()
        try:
            outcome = self._run_work(one).require_whole()
        except RunFailed as failure:
            return {"failure": f"the work did not get to its end: {failure}"}
        facts = self._facts(one, outcome)
        times_ns = [*map(int, outcome.sent.clocks.split()[::3])] if outcome.sent else [0]
        length_ns = outcome.cut_ns or times_ns[-1] - times_ns[0]
        return facts | {"failure": self._verdict(one, outcome, length_ns)}

    def kill(self) -> None:
        if self.guest:
            self.guest.kill()
        if self.check:
            self.check.kill()
