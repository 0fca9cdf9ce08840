# SPDX-License-Identifier: MIT
"""The ZN540, as Doekemeijer, Tehrany, Chandrasekaran, Bjørling and Trivedi measured it.

"Performance Characterization of NVMe Flash Devices with Zoned Namespaces (ZNS)", CLUSTER 2023.
"""

import functools
from collections.abc import Iterator

from .figure import KIB, MIB, Drive, Figure, Reader, Replay, latency_us

_PROFILE = "wd-zn540"
_SECTOR_BYTES, _ZONE_SECTORS = 4096, 275_712
_RESTED_US = 3_000_000  # by when a zone's writes are over


def _writing(kib: int, zones: int = 1, depth: int = 1, appends: bool = False) -> Replay:
    """One job to each zone, after the buffer has filled."""
    job = f"rw=write,zonemode=zbd,bs={kib}k,iodepth={depth},zone_append={int(appends)}"
    clones = f"numjobs={zones},size=1z,offset_increment=1z"
    return Replay(_PROFILE, "none", (f"{job},{clones},time_based,ramp_time=50ms,runtime=200ms",))


def _reading(kib: int, depth: int, written_mib_s: int = 0) -> Replay:
    """Reads of a full zone, while a writer of 128 KiB rewrites another."""
    times = "zonemode=zbd,size=1z,time_based,ramp_time=50ms,runtime=500ms"
    loads = [f"rw=randread,bs={kib}k,iodepth={depth},{times}"]
    loads += [f"rw=write,bs=128k,rate={written_mib_s}m,{times}"] if written_mib_s else []
    return Replay(_PROFILE, "steady", tuple(loads), ("ftl.capacity=4GiB",))


def _mib_s(way: str, kib: int) -> Reader:
    return lambda result: float(result["host"][way]["iops"] * kib * KIB / MIB)


def _trace(sectors: int, commands: tuple[str, ...]) -> str:
    size_bytes = sectors * _SECTOR_BYTES
    lines = [
        f"0,write,{at},{min(128 * KIB, size_bytes - at)}" for at in range(0, size_bytes, 128 * KIB)
    ]
    lines += [f"{_RESTED_US * turn},{op},0,0" for turn, op in enumerate(commands, 1)]
    return "\n".join(lines) + "\n"


def _command(name: str, time_ms: float, is_fitted: bool, sectors: int, *commands: str) -> Figure:
    """The last command's time, on a zone that holds so many sectors."""
    replay = Replay(_PROFILE, "none", trace=functools.partial(_trace, sectors, commands))
    return Figure(
        name,
        "ms",
        time_ms,
        is_fitted,
        replay,
        lambda result: latency_us(commands[-1])(result) / 1e3,
    )


def _latencies() -> Iterator[Figure]:
    for kib, us in ((4, 11.36), (8, 11.24), (16, 16.25), (128, 106.55)):
        yield Figure(
            f"Write of {kib} KiB at depth 1", "us", us, kib < 16, _writing(kib), latency_us("write")
        )
    for kib, us in ((4, 14.83), (8, 14.02), (16, 20.11)):
        replay = _writing(kib, appends=True)
        yield Figure(
            f"Append of {kib} KiB at depth 1", "us", us, kib == 4, replay, latency_us("write")
        )
    for kib, us in ((4, 72.64), (8, 84.15), (16, 101.59)):
        yield Figure(
            f"Read of {kib} KiB at depth 1",
            "us",
            us,
            kib != 8,
            _reading(kib, 1),
            latency_us("read"),
        )


def _rates() -> Iterator[Figure]:
    for kib, zones, rate in (
        *((128, 1, 1146.3), (128, 8, 1154.8), (8, 2, 1133.6), (16, 14, 1150.7)),
        *((4, 2, 553.2), (4, 4, 703.5), (4, 8, 726.0), (4, 14, 712.4)),
    ):
        name = f"Writes of {kib} KiB to {zones} zone{'s' * (zones > 1)}"
        yield Figure(
            name, "MiB/s", rate, (kib, zones) == (4, 8), _writing(kib, zones), _mib_s("write", kib)
        )
    for kib, zones, depth, rate in (
        *((4, 1, 2, 436.1), (4, 1, 4, 516.3), (4, 1, 16, 516.2), (4, 2, 1, 418.8)),
        *((4, 4, 1, 537.8), (4, 8, 16, 516.3), (8, 1, 2, 897.9), (8, 1, 4, 1144.6)),
    ):
        name = f"Appends of {kib} KiB to {zones} zone{'s' * (zones > 1)} at depth {depth}"
        replay = _writing(kib, zones, depth, True)
        yield Figure(name, "MiB/s", rate, (zones, depth) == (1, 16), replay, _mib_s("write", kib))
    for kib, depth, rate in (
        *((4, 4, 204.6), (4, 16, 680.9), (4, 64, 1425.8), (4, 256, 1708.5)),
        *((8, 32, 1727.2), (8, 256, 2314.5), (16, 16, 1747.6), (16, 256, 2506.8)),
    ):
        name, is_fitted = f"Reads of {kib} KiB at depth {depth}", depth == 256 and kib != 8
        yield Figure(name, "MiB/s", rate, is_fitted, _reading(kib, depth), _mib_s("read", kib))


def _reads_beside_writes() -> Iterator[Figure]:
    for depth, *measured in (
        *((1, 83.7, 246.8), (4, 87.7, 309.2), (16, 122.0, 749.6)),
        *((64, 300.0, 2441.2), (256, 881.6, 3653.6)),
    ):
        for which, us in zip(("mean", "p99"), measured, strict=True):
            name = f"Read at depth {depth} beside 100 MiB/s of writes, {which}"
            yield Figure(
                name, "us", us, True, _reading(4, int(depth), 100), latency_us("read", which)
            )


def _zone_commands() -> Iterator[Figure]:
    for held, sectors, reset_ms, finish_ms, finished_reset_ms in (
        ("nothing", 0, 1.615, 0.01347, 1.577),
        ("1 sector", 1, 1.699, 907.4, 1.655),
        ("6.25%", _ZONE_SECTORS // 16, 5.162, 848.2, 2.490),
        ("12.5%", _ZONE_SECTORS // 8, 6.048, 792.3, 3.336),
        ("25%", _ZONE_SECTORS // 4, 7.880, 680.8, 5.052),
        ("50%", _ZONE_SECTORS // 2, 11.316, 456.7, 8.492),
    ):
        zone = f"a zone with {held}"
        yield _command(f"Reset of {zone}", reset_ms, not sectors, sectors, "zone_reset")
        yield _command(f"Finish of {zone}", finish_ms, sectors < 2, sectors, "zone_finish")
        yield _command(
            f"Reset of {zone}, once finished",
            finished_reset_ms,
            False,
            sectors,
            "zone_finish",
            "zone_reset",
        )
    yield _command("Reset of a full zone", 15.81, True, _ZONE_SECTORS, "zone_reset")
    yield _command(
        "Finish of a zone with 1 sector left", 2.582, False, _ZONE_SECTORS - 1, "zone_finish"
    )


def _figures(_is_full: bool) -> Iterator[Figure]:
    """This drive's zones always have their real size."""
    for part in (_latencies, _rates, _reads_beside_writes, _zone_commands):
        yield from part()


DRIVES = (
    Drive(
        _PROFILE,
        "Doekemeijer, Tehrany, Chandrasekaran, Bjørling and Trivedi, CLUSTER 2023",
        _figures,
    ),
)
