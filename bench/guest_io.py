#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Host time for a guest's I/O, beside QEMU's stock NVMe on null-co.

Both drives sit in one guest, and fio takes turns on them. The host notes when each turn's mark
reaches the console; a turn of one request gives the cost of starting one, which is taken off.
"""

import argparse
import io
import statistics
import sys
import tempfile
import time
from itertools import pairwise, product
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT / "cli"))

from nvme_ftl.commands import terminal  # noqa: E402
from nvme_ftl.guest import inputs, job  # noqa: E402
from nvme_ftl.guest.options import GuestOptions  # noqa: E402
from nvme_ftl.support import table  # noqa: E402

DEPTHS = {
    "depth 1": "iodepth=1",
    "depth 32": "iodepth=32",
    "depth 32 in batches of 16": "iodepth=32\niodepth_batch=16\niodepth_batch_complete_min=16",
}
LOADS = [(pattern, depth) for depth in DEPTHS for pattern in ("randread", "randwrite")]
DEVICES = {"nvme-ftl": "/dev/nvme0n1", "stock": "/dev/nvme1n1"}
QEMU_ARGUMENTS = [
    *("-device", "nvme-ftl,profile=instant,precondition=fill"),
    *("-blockdev", "null-co,node-name=null"),
    *("-device", "nvme,serial=stock,drive=null"),
    # The stock device works in QEMU's main thread, which idle=skip would not wait for.
    *("-icount", "idle=off"),
]
MARK = "turn-ended"
FIO_SETTINGS = f"""[global]
direct=1
ioengine=io_uring
norandommap=1
size=128m
stonewall
exec_postrun=sh -c 'echo {MARK} >/dev/console'
"""


class Stopwatch(io.StringIO):
    def __init__(self) -> None:
        super().__init__()
        self.marks_s: list[float] = []

    def write(self, text: str) -> int:
        written = super().write(text)
        self.marks_s += [time.monotonic()] * (self.getvalue().count(MARK) - len(self.marks_s))
        return written


def _turn(device: str, pattern: str, depth: str, requests: int) -> str:
    return f"[turn]\nfilename={device}\nio_size={4 * requests}k\nrw={pattern}\n{DEPTHS[depth]}\n"


def per_request(folder: Path, requests: int, rounds: int) -> str:
    turns = list(product(range(rounds), LOADS, DEVICES))
    job_text = FIO_SETTINGS + _turn(DEVICES["stock"], "read", "depth 1", 1) * 4
    job_text += "".join(_turn(DEVICES[device], *load, requests) for _, load, device in turns)
    stopwatch = Stopwatch()
    work = inputs.Job("fio", job_text.encode())
    if job.boot(work, QEMU_ARGUMENTS, GuestOptions(), folder, stopwatch).status:
        raise SystemExit(stopwatch.getvalue())
    spans_s = [end - start for start, end in pairwise(stopwatch.marks_s)]
    start_up_s = statistics.median(spans_s[:3])
    times_s = dict(zip(turns, spans_s[3:], strict=True))

    rows = [["4 KiB load", "nvme-ftl us", "stock us", "ratio"]]
    for load in LOADS:
        ours_us, stock_us = (
            (
                statistics.median(times_s[index, load, device] for index in range(rounds))
                - start_up_s
            )
            * 1e6
            / requests
            for device in DEVICES
        )
        name = ", ".join(load)
        rows.append([name, f"{ours_us:.0f}", f"{stock_us:.0f}", f"{ours_us / stock_us:.2f}"])
    return table.render(rows)


def main() -> None:
    terminal.attach()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--requests", type=int, default=60_000, help="in each turn")
    parser.add_argument("--rounds", type=int, default=9, help="of which the median is shown")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        print("Host time for each request (target: a ratio of at most 1.15)")
        print(per_request(Path(folder), args.requests, args.rounds))


if __name__ == "__main__":
    main()
