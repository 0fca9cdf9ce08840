#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""The wd-zn540 profile beside the real drive, as a table: bench/zn540.py [KEY=VALUE...]

The measurements are those of Doekemeijer et al., "Performance Characterization of NVMe Flash
Devices with Zoned Namespaces (ZNS)", CLUSTER 2023.
"""

import sys
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import measure

KIB, MIB = 1 << 10, 1 << 20
SECTOR_BYTES, ZONE_SECTORS = 4096, 275_712
RESTED_US = 3_000_000  # by when a zone's writes are over


class Row(NamedTuple):
    name: str
    measured: float
    is_fitted: bool
    run: Callable[[], float]


class Drive:
    def __init__(self, settings: Sequence[str] = ()) -> None:
        self._settings = " ".join(settings)

    def _replay(self, *arguments: str) -> dict[str, Any]:
        return measure.replay("wd-zn540", self._settings, *arguments).result()

    def write(self, kib: int, zones: int = 1, depth: int = 1, appends: bool = False) -> Any:
        """One job to each zone, after the buffer has filled."""
        job = f"rw=write,zonemode=zbd,bs={kib}k,iodepth={depth},zone_append={int(appends)}"
        clones = f"numjobs={zones},size=1z,offset_increment=1z"
        times = "time_based,ramp_time=50ms,runtime=200ms"
        return self._replay(f"--workload={job},{clones},{times}")["host"]["write"]

    def read(self, kib: int, depth: int, written_mib_s: int = 0) -> Any:
        """Measures reads of a full zone, while a writer of 128 KiB rewrites another."""
        times = "zonemode=zbd,size=1z,time_based,ramp_time=50ms,runtime=500ms"
        loads = [f"--workload=rw=randread,bs={kib}k,iodepth={depth},{times}"]
        if written_mib_s:
            loads.append(f"--workload=rw=write,bs=128k,rate={written_mib_s}m,{times}")
        small = ("--set=ftl.capacity=4GiB", "--precondition=steady")
        return self._replay(*small, *loads)["host"]["read"]

    def zone_ms(self, sectors: int, *commands: str) -> float:
        """Returns the last command's time, on a zone that holds that many sectors."""
        lines = [
            f"0,write,{at},{min(128 * KIB, sectors * SECTOR_BYTES - at)}"
            for at in range(0, sectors * SECTOR_BYTES, 128 * KIB)
        ]
        lines += [f"{RESTED_US * turn},{op},0,0" for turn, op in enumerate(commands, 1)]
        with tempfile.NamedTemporaryFile("w") as trace:
            print(*lines, sep="\n", file=trace, flush=True)
            result = self._replay("--columns=time:us,op,offset:bytes,size:bytes", trace.name)
        return float(result["host"][commands[-1]]["latency_ns"]["mean"] / 1e6)


def _mean_us(figures: Any) -> float:
    return float(figures["latency_ns"]["mean"] / 1e3)


def _latencies(drive: Drive) -> Iterator[Row]:
    def write(kib: int, appends: bool) -> Callable[[], float]:
        return lambda: _mean_us(drive.write(kib, appends=appends))

    def read(kib: int) -> Callable[[], float]:
        return lambda: _mean_us(drive.read(kib, 1))

    for kib, us in ((4, 11.36), (8, 11.24), (16, 16.25), (128, 106.55)):
        yield Row(f"Write of {kib} KiB at depth 1, µs", us, kib < 16, write(kib, False))
    for kib, us in ((4, 14.83), (8, 14.02), (16, 20.11)):
        yield Row(f"Append of {kib} KiB at depth 1, µs", us, kib == 4, write(kib, True))
    for kib, us in ((4, 72.64), (8, 84.15), (16, 101.59)):
        yield Row(f"Read of {kib} KiB at depth 1, µs", us, kib != 8, read(kib))


def _rates(drive: Drive) -> Iterator[Row]:
    def write(kib: int, zones: int, depth: int, appends: bool) -> Callable[[], float]:
        return lambda: drive.write(kib, zones, depth, appends)["iops"] * kib * KIB / MIB

    def read(kib: int, depth: int) -> Callable[[], float]:
        return lambda: drive.read(kib, depth)["iops"] * kib * KIB / MIB

    for kib, zones, rate in (
        *((128, 1, 1146.3), (128, 8, 1154.8), (8, 2, 1133.6), (16, 14, 1150.7)),
        *((4, 2, 553.2), (4, 4, 703.5), (4, 8, 726.0), (4, 14, 712.4)),
    ):
        name = f"Writes of {kib} KiB to {zones} zone{'s' * (zones > 1)}, MiB/s"
        yield Row(name, rate, (kib, zones) == (4, 8), write(kib, zones, 1, False))
    for kib, zones, depth, rate in (
        *((4, 1, 2, 436.1), (4, 1, 4, 516.3), (4, 1, 16, 516.2), (4, 2, 1, 418.8)),
        *((4, 4, 1, 537.8), (4, 8, 16, 516.3), (8, 1, 2, 897.9), (8, 1, 4, 1144.6)),
    ):
        name = f"Appends of {kib} KiB to {zones} zone{'s' * (zones > 1)} at depth {depth}, MiB/s"
        yield Row(name, rate, (zones, depth) == (1, 16), write(kib, zones, depth, True))
    for kib, depth, rate in (
        *((4, 4, 204.6), (4, 16, 680.9), (4, 64, 1425.8), (4, 256, 1708.5)),
        *((8, 32, 1727.2), (8, 256, 2314.5), (16, 16, 1747.6), (16, 256, 2506.8)),
    ):
        name = f"Reads of {kib} KiB at depth {depth}, MiB/s"
        yield Row(name, rate, depth == 256 and kib != 8, read(kib, depth))


def _reads_beside_writes(drive: Drive) -> Iterator[Row]:
    def read(depth: int, figure: str) -> Callable[[], float]:
        return lambda: drive.read(4, depth, 100)["latency_ns"][figure] / 1e3

    for depth, mean_us, p99_us in (
        *((1, 83.7, 246.8), (4, 87.7, 309.2), (16, 122.0, 749.6)),
        *((64, 300.0, 2441.2), (256, 881.6, 3653.6)),
    ):
        name = f"Reads at depth {depth} beside 100 MiB/s of writes"
        yield Row(f"{name}, mean µs", mean_us, True, read(depth, "mean"))
        yield Row(f"{name}, p99 µs", p99_us, True, read(depth, "p99"))


def _zone_commands(drive: Drive) -> Iterator[Row]:
    def after(sectors: int, *commands: str) -> Callable[[], float]:
        return lambda: drive.zone_ms(sectors, *commands)

    for held, sectors, reset_ms, finish_ms, finished_reset_ms in (
        ("nothing", 0, 1.615, 0.01347, 1.577),
        ("1 block", 1, 1.699, 907.4, 1.655),
        ("6.25%", ZONE_SECTORS // 16, 5.162, 848.2, 2.490),
        ("12.5%", ZONE_SECTORS // 8, 6.048, 792.3, 3.336),
        ("25%", ZONE_SECTORS // 4, 7.880, 680.8, 5.052),
        ("50%", ZONE_SECTORS // 2, 11.316, 456.7, 8.492),
    ):
        both = after(sectors, "zone_finish", "zone_reset")
        yield Row(f"Reset with {held}, ms", reset_ms, not sectors, after(sectors, "zone_reset"))
        yield Row(f"Finish with {held}, ms", finish_ms, sectors < 2, after(sectors, "zone_finish"))
        yield Row("Reset after that finish, ms", finished_reset_ms, False, both)
    yield Row("Reset when full, ms", 15.81, True, after(ZONE_SECTORS, "zone_reset"))
    yield Row("Finish with 1 block left, ms", 2.582, False, after(ZONE_SECTORS - 1, "zone_finish"))


def rows(drive: Drive) -> list[Row]:
    parts = (_latencies, _rates, _reads_beside_writes, _zone_commands)
    return [row for part in parts for row in part(drive)]


def main() -> None:
    print("| Figure | | Measured | Ours | Error |\n|---|---|---|---|---|")
    for row in rows(Drive(sys.argv[1:])):
        ours = row.run()
        kind = "fitted" if row.is_fitted else "predicted"
        error = ours / row.measured - 1
        mark = "**" * (abs(error) > 0.15)
        print(
            f"| {row.name} | {kind} | {row.measured:.4g} | {ours:.4g} | {mark}{error:+.0%}{mark} |"
        )


if __name__ == "__main__":
    main()
