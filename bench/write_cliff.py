#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Plots the write cliff of the profile solidigm-d7-p5520 over that of the real drive.

LOG is paper/finalinit07/iob-log-init07-san-seq-uni.csv of gabriel-haas/ssdiq-pub, plain or gzipped.
"""

import argparse
import csv
import gzip
import itertools
import json
import sys
import tempfile
from pathlib import Path

from measure import replay

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))

from nvme_ftl.commands import terminal
from nvme_ftl.results import charts
from nvme_ftl.support import files

WRITE_BYTES = 4096
DRIVE_FULLS = 1.5
LOG_STRIDE = 20  # rows, which are a second apart

Point = tuple[float, float]  # drive-fulls written, and IOPS


def measured(log: Path) -> list[Point]:
    with (gzip.open if log.suffix == ".gz" else open)(log, "rt", encoding="utf-8-sig") as file:
        rows = [row for row in csv.DictReader(file) if row["bs"] == str(WRITE_BYTES)]
    units = float(rows[0]["usedfilesize"]) * 2**30 / WRITE_BYTES
    samples = [(float(row["time"]), int(row["writesTotal"])) for row in rows[::LOG_STRIDE]]
    return [
        ((first + last) / 2 / units, (last - first) / (end_s - start_s))
        for (start_s, first), (end_s, last) in itertools.pairwise(samples)
        if last / units <= DRIVE_FULLS
    ]


def modelled() -> list[Point]:
    units = 16 * 2**30 // WRITE_BYTES
    load = f"--workload=rw=randwrite,iodepth=256,number_ios={int(DRIVE_FULLS * units)}"
    with tempfile.TemporaryDirectory() as out:
        replay("solidigm-d7-p5520", "ftl.capacity=16GiB", load, "--precondition=fill", "--out", out)
        series = json.loads(Path(out, "details.json").read_text())["series"]
    writes = [step["write"]["requests"] for step in series["steps"][:-1]]
    return [
        ((so_far - count / 2) / units, count * 1e9 / series["step_ns"])
        for count, so_far in zip(writes, itertools.accumulate(writes), strict=True)
    ]


def main() -> None:
    terminal.attach()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, metavar="LOG")
    parser.add_argument("out", type=Path, metavar="DIR")
    args = parser.parse_args()
    try:
        curves = {"D7-P5520, measured by Haas et al.": measured(args.log)}
    except (OSError, LookupError, ValueError) as error:
        parser.error(f"{args.log} is not that log: {error!r}")
    curves["nvme-ftl, at 16 GiB"] = modelled()
    figure, (axes,) = charts.panels(1, 1)
    for label, points in curves.items():
        axes.plot(*zip(*points, strict=True), label=label)
    axes.set(xlabel="drive-fulls of random writes after a fill", ylabel="IOPS", ylim=(0, None))
    charts.label_counts(axes.yaxis)
    axes.legend()
    rows = [[label, *point] for label, points in curves.items() for point in points]
    chart = charts.Chart("p5520-cliff", figure, [["curve", "drive_fulls", "iops"], *rows])
    files.write_all(args.out, charts.files_of(chart), "--out")


if __name__ == "__main__":
    main()
