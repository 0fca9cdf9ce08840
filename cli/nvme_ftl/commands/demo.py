# SPDX-License-Identifier: MIT
"""`demo`: fio falls off the write cliff in a guest, and nvme-cli shows why."""

import argparse
import re
import sys
from pathlib import Path

from .. import table
from ..errors import RunFailed
from ..progress import note
from ..vm import guest_build, inputs, job, results
from . import show_guest
from .flags import of_drive, of_guest, of_output

_ROWS = 16
_BAR_WIDTH = 48
_BLOCK_BYTES = 4096  # as in write-cliff.fio
_NVME_VIEWS = {
    "nvme smart-log": ("smart-log.txt", "data units written|host_write_commands|percentage_used"),
    "nvme ocp smart-add-log": (
        "ocp-smart-add-log.txt",
        "media units written|data erase counts|percent free blocks",
    ),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    of_drive.add_arguments(parser)
    of_guest.add_arguments(parser)
    of_output.add_arguments(parser)


def _slices(log: str) -> list[tuple[float, float]]:
    """fio's log of IOPS, as (writes so far, IOPS) for slices of about equally many writes."""
    points = [(0.0, 0.0)]  # seconds, and writes by then
    for line in log.splitlines():
        time_ms, iops = map(int, line.split(",")[:2])
        time_s, writes = points[-1]
        points.append((time_ms / 1000, writes + iops * (time_ms / 1000 - time_s)))
    slices: list[tuple[float, float]] = []
    start_s, start_writes = points[0]
    for time_s, writes in points:
        if time_s > start_s and writes * _ROWS >= points[-1][1] * (len(slices) + 1):
            slices.append((writes, (writes - start_writes) / (time_s - start_s)))
            start_s, start_writes = time_s, writes
    return slices


def _chart(log: str, capacity_bytes: int) -> str:
    slices = _slices(log)
    peak = max((iops for _, iops in slices), default=0) or 1
    rows = [["drive-fulls", "IOPS"]]
    bars = [""]
    for writes, iops in slices:
        rows.append([f"{writes * _BLOCK_BYTES / capacity_bytes:.2f}", f"{iops:,.0f}"])
        bars.append("#" * round(_BAR_WIDTH * iops / peak))
    lines = table.render(rows, text_columns=0, indent="  ").splitlines()
    return "\n".join(f"{line}  {bar}".rstrip() for line, bar in zip(lines, bars, strict=True))


def _nvme_view(command: str, guest_folder: Path) -> str:
    name, wanted = _NVME_VIEWS[command]
    lines = (guest_folder / name).read_text().splitlines()
    shown = [" ".join(line.split()) for line in lines if re.search(wanted, line, re.IGNORECASE)]
    return "\n  ".join([f"guest# {command} /dev/nvme0", *shown])


def run(args: argparse.Namespace) -> int:
    folder = args.out or results.unnamed_folder()
    work = inputs.script(guest_build.SCRIPTS / "demo.sh")
    note("a Linux guest will write the drive twice over with fio, 4 KiB at a time, at random")
    outcome = job.run(
        work, [of_drive.from_args(args)], of_guest.from_args(args), folder, sys.stderr
    )
    if outcome.require_whole().status:
        raise RunFailed(f"the demo's script exited with status {outcome.status}")

    if not args.json:
        capacity_bytes = outcome.result()["drive"]["capacity_bytes"]
        log = (folder / "guest/write-cliff_iops.1.log").read_text()
        print("fio's IOPS, which fall once the drive must collect garbage to make room:\n")
        print(_chart(log, capacity_bytes), end="\n\n")
        for command in _NVME_VIEWS:
            print(_nvme_view(command, folder / "guest"), end="\n\n")
    show_guest.show(outcome, 1, args.json)
    note(f"the run's files are in {folder}")
    return 0
