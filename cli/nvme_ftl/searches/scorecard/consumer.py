# SPDX-License-Identifier: MIT
"""The Samsung 980 PRO, and the flushes of other consumer drives."""

from collections.abc import Callable, Iterator

from .figure import (
    FITTED,
    KIB,
    MIB,
    PREDICTED,
    Cliff,
    Drive,
    Figure,
    Reader,
    Replay,
    Result,
    latency_us,
    rate,
    sized,
    thousand_iops,
    watts,
)  # fmt: skip

_980_PRO, _CAPACITY_BYTES = "samsung-980-pro", 1e12

# By KiB: thousands of random reads a second at depths 1, 2, 4 and on, until they stop rising.
_BY_DEPTH = {
    4: (14.48, 29.30, 58.10, 113.0, 208.3, 370.6, 573.5, 730.8, 780.8),
    8: (8.676, 19.37, 35.54, 58.95, 100.3, 173.3, 256.6, 302.5),
    64: (6.468, 12.79, 20.83, 27.30, 32.17),
}
_FITTED_DEPTHS = {(4, 1), (4, 32), (4, 256), (8, 1), (8, 32), (64, 1)}
_BY_SIZE = {16: 127, 32: 222, 256: 1466, 1024: 2483, 3072: 2992, 4096: 2992}  # MiB/s at depth 1
_FITTED_SIZES = (16, 256, 4096)
_READING_WATTS = {4: 2.52, 64: 2.76, 256: 3.42, 1024: 3.97, 4096: 4.39}  # by KiB, at depth 1

# One job's writes and flushes a second, the most that any number made, and that number.
_SYNCS = {
    "Samsung PM961": (1480, 1480, 1),
    "Transcend 220S": (1420, 5760, 8),
    "Lenovo LENSE20512": (1150, 3164, 4),
    "Samsung 970 PRO": (456, 840, 2),
    "Samsung PM981": (384, 1164, 10),
}
_STAGGER_US = 1000  # about what it takes to start a process
_MEDIAN_SYNCS = 1150
_TLC_PROGRAMS_US = 3 * 112  # of consumer-tlc's commit: the data and two journal pages, in its cache


def _reading(kib: int, depth: int, size: tuple[str, ...]) -> Replay:
    requests = max(min(20_000, 500 * KIB // kib), 200 * depth)
    words = f"rw=randread,bs={kib}k,iodepth={depth},size=2g,number_ios={requests}"
    return Replay(_980_PRO, "none", (words,), size)


def _syncing(profile: str, how: str, jobs: int = 1, *settings: str) -> Replay:
    """Each job has a CPU, so Linux merges none of their flushes. No two start at one instant."""
    words = f"rw=write,ioengine=io_uring_cmd,{how},number_ios=500"
    loads = tuple(f"{words},startdelay={job * _STAGGER_US}us" for job in range(jobs))
    return Replay(profile, "none", loads, settings)


def _period_us(result: Result) -> float:
    return 1e3 / thousand_iops("write")(result)


def _reads(size: tuple[str, ...]) -> Iterator[Figure]:
    for kib, rates in _BY_DEPTH.items():
        for power, kiops in enumerate(rates):
            depth = 2**power
            name, replay = f"Random reads of {kib} KiB at depth {depth}", _reading(kib, depth, size)
            yield Figure(
                name, "kIOPS", kiops, (kib, depth) in _FITTED_DEPTHS, replay, thousand_iops("read")
            )
    for depth, time_us in ((1, 78.3), (32, 201.7)):
        name = f"Random reads of 4 KiB at depth {depth}, p99"
        yield Figure(
            name, "us", time_us, depth == 1, _reading(4, depth, size), latency_us("read", "p99")
        )
    for kib, mib_s in _BY_SIZE.items():
        name, replay = f"Random reads of {kib} KiB at depth 1", _reading(kib, 1, size)
        yield Figure(name, "MiB/s", mib_s, kib in _FITTED_SIZES, replay, rate("read", MIB))
    for kib, power_w in _READING_WATTS.items():
        name = f"Power of random reads of {kib} KiB at depth 1"
        yield Figure(name, "W", power_w, FITTED, _reading(kib, 1, size), watts)


def _cache(size_bytes: int, size: tuple[str, ...]) -> Iterator[Figure]:
    steps, step_bytes = 40, size_bytes // 200 // MIB * MIB
    words = f"stonewall,rw=write,bs=1m,iodepth=4,size={step_bytes}"
    parts = tuple(f"name=part{part},offset={part * step_bytes},{words}" for part in range(steps))

    def of_rates(read: Callable[[list[float]], float]) -> Reader:
        return lambda result: read([rate("write", 1e9)(each) for each in result["phases"].values()])

    def share(rates: list[float]) -> float:
        fast = next(part for part, each in enumerate(rates) if each < (rates[1] + rates[-1]) / 2)
        return 100 * fast * step_bytes / size_bytes

    replay = Replay(_980_PRO, "none", parts, size)
    yield Figure("The SLC cache of an empty drive", "%", 11.3, FITTED, replay, of_rates(share))
    yield Figure(
        "Writes into the cache", "GB/s", 4.0, FITTED, replay, of_rates(lambda rates: rates[1])
    )
    after = of_rates(lambda rates: 8 / sum(1 / each for each in rates[-8:]))
    yield Figure("Writes after the cache", "GB/s", 1.5, FITTED, replay, after)


def _of_the_980_pro(is_full: bool) -> Iterator[Figure]:
    size_bytes, size = sized(_CAPACITY_BYTES, is_full)
    yield from _reads(size)
    yield from _cache(size_bytes, size)
    cliff = Cliff(0.005, 0.205)
    replay = Replay(_980_PRO, "fill", cliff.workloads(size_bytes, 1), size)
    yield Figure(
        "Random writes at depth 1, before the cliff", "kIOPS", 87.3, FITTED, replay, cliff.before
    )
    yield Figure(
        "Power of those writes",
        "W",
        3.19,
        FITTED,
        replay,
        lambda run: watts(run["phases"]["part10"]),
    )
    yield Figure("The cliff's position", "drive-fulls", 0.105, PREDICTED, replay, cliff.position)
    yield Figure("The cliff's floor", "kIOPS", 36.4, PREDICTED, replay, cliff.floor)
    yield Figure(
        "Those writes after 0.2 drive-fulls", "kIOPS", 67.6, PREDICTED, replay, cliff.at(0.2)
    )
    for name, how, time_us in (
        ("A write and a flush, of the PM9A1", "fdatasync=1", 1900),
        ("A write of 8 KiB with FUA, of the 990 PRO", "sync=1,bs=8k", 4007),
    ):
        yield Figure(name, "us", time_us, FITTED, _syncing(_980_PRO, how, 1, *size), _period_us)


def _of_flushes(_is_full: bool) -> Iterator[Figure]:
    """The five drives have no profile, so each is consumer-tlc with a flush.time of its own."""
    for profile in ("consumer-tlc", "consumer-qlc"):
        name, replay = (
            f"Flushed writes of {profile}, against the median",
            _syncing(profile, "fdatasync=1"),
        )
        yield Figure(name, "kIOPS", _MEDIAN_SYNCS / 1e3, FITTED, replay, thousand_iops("write"))
    for drive, (lone, peak, jobs) in _SYNCS.items():
        setting = f"flush.time={round(1e6 / lone) - _TLC_PROGRAMS_US}us"
        # A peak at one job is the fitted figure again, and so is no prediction.
        for count, syncs in {1: lone, jobs: peak}.items():
            name = f"Flushed writes of the {drive}, {count} job{'s' * (count > 1)}"
            replay = _syncing("consumer-tlc", "fdatasync=1", count, setting)
            yield Figure(name, "kIOPS", syncs / 1e3, count == 1, replay, thousand_iops("write"))


DRIVES = (
    Drive(
        _980_PRO,
        "reads by depth, @Large Research for ICPE 2024; reads by size, power and the cliff, the "
        "PowerSensor3 results of 2025, whose unnamed drive is probably a 980 PRO; the cache, "
        "TechPowerUp; a flush, a public note on its OEM twin; FUA, Tanel Poder on its successor",
        _of_the_980_pro,
    ),
    Drive("consumer-flushes", "the table of TheJJ/ceph-diskbench", _of_flushes),
)
