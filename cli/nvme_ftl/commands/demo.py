# SPDX-License-Identifier: MIT
"""`demo`: fio falls off the write cliff in a guest, and nvme-cli shows why."""

import bisect
import re
import sys
from pathlib import Path

from ..building import guest_build
from ..drive.drive import Drive
from ..guest import inputs, job, results
from ..guest.options import FIO_SPEED, GuestOptions
from ..results.outputs import OnlyAFolder
from ..support import files, table
from ..support.errors import RunFailed
from ..support.progress import note
from . import flags, show_guest

_ROWS = 16
_BAR_WIDTH = 48
_BLOCK_BYTES = 4096  # as in write-cliff.fio
_LOG = "write-cliff_iops.1.log"
_PHASES = ("new", "rewritten")  # as in demo.sh
_NVME_VIEWS = {
    "nvme smart-log": ("smart-log.txt", "data units written|host_write_commands|percentage_used"),
    "nvme ocp smart-add-log": (
        "ocp-smart-add-log.txt",
        "media units written|data erase counts|percent free blocks",
    ),
}


def _slices(logs: list[str]) -> list[tuple[float, float]]:
    """fio's logs of IOPS, as (writes so far, IOPS) for slices of equally many writes."""
    points = [(0.0, 0.0)]  # seconds, and writes by then
    for log in logs:
        origin_s = points[-1][0]
        for line in log.splitlines():
            time_ms, iops = map(int, line.split(",")[:2])
            time_s, writes = points[-1]
            now_s = origin_s + time_ms / 1000
            points.append((now_s, writes + iops * (now_s - time_s)))

    def time_s_at(writes: float) -> float:
        after = bisect.bisect_left(points, writes, 1, len(points) - 1, key=lambda point: point[1])
        (start_s, start), (end_s, end) = points[after - 1 : after + 1]
        return start_s + (end_s - start_s) * (writes - start) / (end - start)

    step = points[-1][1] / _ROWS
    ends = [step * row for row in range(1, _ROWS + 1) if step]
    return [(end, step / (time_s_at(end) - time_s_at(end - step))) for end in ends]


def _chart(logs: list[str], capacity_bytes: int) -> str:
    slices = _slices(logs)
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


def run(drive: Drive, guest: GuestOptions, outputs: OnlyAFolder, printing: flags.Printing) -> int:
    work = inputs.script(guest_build.SCRIPTS / "demo.sh")
    note("a Linux guest will write the drive twice over with fio, 4 KiB at a time, at random")
    guest = guest._replace(speed=guest.speed or FIO_SPEED)
    claim = results.claim(outputs.out or results.unnamed_folder(), 1, guest.real_clock)
    with files.owning(claim, drive, guest):
        outcome = job.run(work, [drive], guest, claim.folder, sys.stderr, begin=claim.begin)
    if outcome.require_whole().status:
        raise RunFailed(f"the demo's script exited with status {outcome.status}")
    folder = outcome.folder
    if not printing.json:
        capacity_bytes = outcome.result()["drive"]["capacity_bytes"]
        logs = [(folder / f"guest/{phase}/{_LOG}").read_text() for phase in _PHASES]
        print("fio's IOPS, which fall once the drive must collect garbage to make room:\n")
        print(_chart(logs, capacity_bytes), end="\n\n")
        for command in _NVME_VIEWS:
            print(_nvme_view(command, folder / "guest"), end="\n\n")
    show_guest.show(outcome, printing.json)
    note(f"the run's files are in {folder}")
    return 0
