#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""Runs examples/behaviour in guests, and draws the manual's pictures of them."""

import argparse
import itertools
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT / "cli"))

from nvme_ftl.commands import terminal  # noqa: E402
from nvme_ftl.results import charts  # noqa: E402

_AGED = "--precondition steady"
_SUSPENDING = "--set nand.erase_suspend=on --set nand.program_suspend=on"
_SLC_CACHE = "--set nand.bits_per_cell=3 --set nand.program_time=1200us --set slc.blocks=18"
DRIVES = {
    "write-cliff": "",
    "slc-cache": f"{_SLC_CACHE} --set ftl.spare=40% --set slc.program_time=200us",
    "suspension": f"{_AGED} --next-drive {_AGED} {_SUSPENDING}",
    "trim": f"--profile textbook {_AGED} --next-drive --profile textbook {_AGED}",
}
BURST_REQUEST_BYTES = 256 * 1024  # as in slc-cache.sh
BURST_DEPTH = 4


def measure(name: str, folder: Path) -> Path:
    """Returns the folder of what the script left."""
    script = CHECKOUT / f"examples/behaviour/{name}.sh"
    command = [str(CHECKOUT / "nvme-ftl"), "run", f"--script={script}", f"--out={folder}"]
    subprocess.run([*command, *DRIVES[name].split()], stdout=subprocess.DEVNULL, check=True)
    return folder / "guest"


def fio_log(path: Path) -> tuple[list[int], list[int]]:
    """Milliseconds, and values."""
    rows = [line.split(",") for line in path.read_text().splitlines()]
    return [int(row[0]) for row in rows], [int(row[1]) for row in rows]


def burst_rates_mb_s(out: Path, index: int, slices: int = 32) -> list[float]:
    """By Little's law, since the log's times are too coarse."""
    _, latencies_ns = fio_log(out / f"burst-{index}_lat.1.log")
    step = len(latencies_ns) // slices
    return [
        BURST_DEPTH * BURST_REQUEST_BYTES * step * 1e3 / sum(latencies_ns[start : start + step])
        for start in range(0, step * slices, step)
    ]


def read_latencies_ns(out: Path, index: int) -> list[int]:
    return sorted(fio_log(out / f"reader-{index}_lat.2.log")[1])


def amplifications(out: Path, index: int) -> list[float]:
    return list(map(float, (out / f"amplification-{index}").read_text().split()))


def _write_cliff(out: Path) -> Any:
    figure, (top, bottom) = charts.panels(2, 1, "4 KiB random writes by fio, on the default drive")
    figure.set_figheight(4.2)
    times_ms, iops = fio_log(out / "write-cliff_iops.1.log")
    top.plot([time_ms / 1000 for time_ms in times_ms], iops)
    top.set(ylabel="IOPS", ylim=(0, 1.1 * max(iops)), xlim=(0, times_ms[-1] / 1000))
    charts.label_counts(top.yaxis)
    times_ms, worst_ns = fio_log(out / "write-cliff_lat.1.log")
    worst_ms = [ns / 1e6 for ns in worst_ns]
    bottom.plot([time_ms / 1000 for time_ms in times_ms], worst_ms, color=charts.COLOURS[3])
    bottom.set(xlabel="seconds", ylabel="worst latency, ms", ylim=(0, None), xlim=top.get_xlim())
    return figure


def _slc_cache(out: Path) -> Any:
    figure, (axes,) = charts.panels(1, 1, "Sequential writes through an SLC cache")
    rates = [*burst_rates_mb_s(out, 0), *burst_rates_mb_s(out, 1)]
    requests = len(fio_log(out / "burst-0_lat.1.log")[0])
    burst_mib = requests * BURST_REQUEST_BYTES / 2**20
    axes.stairs(
        rates, [2 * burst_mib * i / len(rates) for i in range(len(rates) + 1)], baseline=None
    )
    axes.axvline(burst_mib, color="grey", linestyle=":", label="a rest of 10 s")
    axes.set(xlabel="MiB written", ylabel="MB/s", ylim=(0, None))
    axes.legend()
    return figure


def _suspension(out: Path) -> Any:
    figure, (axes,) = charts.panels(1, 1, "Reads beside random writes")
    for index, label in enumerate(("no suspension", "programs and erases suspend")):
        latencies_ns = read_latencies_ns(out, index)
        shares = [1 - rank / len(latencies_ns) for rank in range(len(latencies_ns))]
        axes.plot(latencies_ns, shares, label=label)
    axes.set(yscale="log", xlabel="read latency", ylabel="share of reads at least as slow")
    charts.label_durations(axes, "x")
    axes.legend()
    return figure


def _trim(out: Path) -> Any:
    figure, (axes,) = charts.panels(1, 1, "Random writes to the lower half of a full drive")
    for index, label in enumerate(("upper half kept", "upper half trimmed")):
        values = amplifications(out, index)
        fulls = list(itertools.accumulate(1 / 8 for _ in values))  # as in trim.sh
        axes.plot(fulls, values, marker="o", label=label)
    axes.set(xlabel="drive-fulls written", ylabel="write amplification", ylim=(0.9, None))
    charts.legend(axes)
    return figure


_DRAW: dict[str, Callable[[Path], Any]] = {
    "write-cliff": _write_cliff,
    "slc-cache": _slc_cache,
    "suspension": _suspension,
    "trim": _trim,
}


def main() -> None:
    terminal.attach()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(_DRAW)}; or all")
    parser.add_argument("--out", type=Path, default=CHECKOUT / "docs/pictures", metavar="DIR")
    args = parser.parse_args()
    if unknown := set(args.names) - set(_DRAW):
        parser.error(f"there is no {', '.join(sorted(unknown))}")
    charts.prepare()
    args.out.mkdir(parents=True, exist_ok=True)
    for name in args.names or _DRAW:
        with tempfile.TemporaryDirectory() as folder:
            _DRAW[name](measure(name, Path(folder))).savefig(args.out / f"{name}.png", dpi=110)


if __name__ == "__main__":
    main()
