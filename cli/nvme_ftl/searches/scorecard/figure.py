# SPDX-License-Identifier: MIT
"""A real drive's figure, and the replay that gives ours."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

KIB, MIB = 2**10, 2**20
FITTED, PREDICTED = True, False

Result = Mapping[str, Any]
Reader = Callable[[Result], float]


class Replay(NamedTuple):
    """Figures that name the same one share a run."""

    profile: str
    precondition: str
    workloads: tuple[str, ...] = ()
    settings: tuple[str, ...] = ()
    trace: Callable[[], str] | None = None  # lines of microseconds, op, offset and size


class Figure(NamedTuple):
    name: str
    unit: str
    measured: float
    is_fitted: bool  # some key of the profile was chosen with this figure in view
    replay: Replay
    read: Reader


class Drive(NamedTuple):
    name: str  # its profile's, if it has one
    sources: str
    figures: Callable[[bool], Iterator[Figure]]  # is told whether to use the drive's real size


def sized(capacity_bytes: float, is_full: bool, parts: int = 32) -> tuple[int, tuple[str, ...]]:
    """The capacity to replay at, and the settings that give it."""
    size_bytes = int(capacity_bytes) // (1 if is_full else parts)
    return size_bytes, (f"ftl.capacity={size_bytes}B",)


def thousand_iops(way: str) -> Reader:
    return lambda result: float(result["host"][way]["iops"] / 1e3)


def rate(way: str, unit_bytes: float = 1e6) -> Reader:
    return lambda result: float(
        result["host"][way]["bytes"] * 1e9 / result["virtual_ns"] / unit_bytes
    )


def latency_us(way: str, which: str = "mean") -> Reader:
    return lambda result: float(result["host"][way]["latency_ns"][which] / 1e3)


def watts(result: Result) -> float:
    return float(result["energy"]["watts"])


def amplification(result: Result) -> float:
    return float(result["flash"]["write_amplification"])


class Cliff(NamedTuple):
    """Random writes to a drive that was just filled, in phases of `step` drive-fulls each."""

    step: float
    length: float  # in drive-fulls

    def workloads(self, capacity_bytes: int, depth: int) -> tuple[str, ...]:
        requests = round(self.step * capacity_bytes / (4 * KIB))
        words = f"stonewall,rw=randwrite,iodepth={depth},offset=0,size=100%,number_ios={requests}"
        return tuple(
            f"name=part{part},randseed={part},{words}"
            for part in range(1, round(self.length / self.step) + 1)
        )

    def rates(self, result: Result) -> Sequence[float]:
        """In thousands of writes a second."""
        return [thousand_iops("write")(phase) for phase in result["phases"].values()]

    def before(self, result: Result) -> float:
        return self.rates(result)[1]

    def floor(self, result: Result) -> float:
        return min(self.rates(result))

    def at(self, drive_fulls: float) -> Reader:
        return lambda result: self.rates(result)[int(drive_fulls / self.step)]

    def position(self, result: Result) -> float:
        """The middle of the first phase that is nearer to the floor than to the rate before."""
        halfway = (self.before(result) + self.floor(result)) / 2
        rates = self.rates(result)
        return (next(part for part, each in enumerate(rates) if each <= halfway) + 0.5) * self.step
