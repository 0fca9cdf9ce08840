# SPDX-License-Identifier: MIT
"""One load that was run on a drive, and what it measured."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import NamedTuple

from ...support import units

# What the drive held: nothing; data written once, with free blocks to spare; the same, and being
# overwritten in order; or data overwritten at random until GC had settled.
STATES = ("new", "filled", "refilled", "steady")
PREPARATION = "prepare"  # in place of a state: the job only leads to the next one
DIRECTIONS = ("read", "write")
WAYS = (*DIRECTIONS, "trim")
AMPLIFICATION = ("write", "amplification")

_FEW_BYTES = 256 * 2**10

Figure = tuple[str, str]  # a direction, and "iops", "mean" or a percentile; or AMPLIFICATION
Figures = Mapping[Figure, float]  # times are in nanoseconds


def _in_sectors(mean_bytes: float) -> int:
    """fio's counts of bytes and of requests do not always cover quite the same time."""
    return max(round(mean_bytes / 512), 1) * 512


class Flow(NamedTuple):
    """A job and its clones."""

    words: tuple[tuple[str, str], ...]  # those of fio's that shape the load, but for its depth
    clones: int
    iodepth: int
    requests: int  # of all clones, as is the next
    size_bytes: int

    def word(self, name: str, otherwise: str = "") -> str:
        return dict(self.words).get(name, otherwise)

    @property
    def request_bytes(self) -> float:
        return _in_sectors(self.size_bytes / self.requests)

    @property
    def is_paced(self) -> bool:
        return any(map(self.word, ("rate", "rate_iops", "thinktime")))

    def has(self, *names: str) -> bool:
        return any(self.word(name, "0") not in ("0", "none") for name in names)


class Measurement(NamedTuple):
    file: str
    job: str
    flows: tuple[Flow, ...]  # that ran together
    figures: Figures
    written_bytes: int
    state: str | None  # None if the job's name does not say
    is_check: bool = False  # left out of the fit
    is_state_assumed: bool = False
    least_write_ns: float | None = None
    # By percentile: how fast the logarithm of latency rises as that of the slower share falls.
    steepness: Figures = MappingProxyType({})

    @property
    def source(self) -> str:
        return f"{self.file} ({self.job})"

    @property
    def depth(self) -> int:
        return sum(flow.clones * flow.iodepth for flow in self.flows)

    @property
    def size_bytes(self) -> int:
        return sum(flow.size_bytes for flow in self.flows)

    @property
    def request_bytes(self) -> float:
        return _in_sectors(self.size_bytes / sum(flow.requests for flow in self.flows))

    @property
    def is_paced(self) -> bool:
        return any(flow.is_paced for flow in self.flows)

    @property
    def flushes(self) -> bool:
        return bool(self.written_bytes) and any(f.has("fsync", "fdatasync") for f in self.flows)

    @property
    def has_fua(self) -> bool:
        return bool(self.written_bytes) and any(flow.has("sync") for flow in self.flows)

    @property
    def syncs(self) -> bool:
        return self.flushes or self.has_fua

    @property
    def trims(self) -> bool:
        return ("trim", "iops") in self.figures

    @property
    def shows_read_ahead(self) -> bool:
        """Whether it reads in order, with too little in flight to keep the dies busy by itself."""
        return self.is_only("read") and self.depth * self.request_bytes <= _FEW_BYTES

    @property
    def series(self) -> object:
        """A key that loads share if they differ only in depth."""
        return self.state, tuple(flow.words for flow in self.flows)

    @property
    def bytes_per_second(self) -> float:
        return sum(self.figures.get((way, "iops"), 0) for way in WAYS) * self.request_bytes

    def is_only(self, *patterns: str) -> bool:
        """Whether each flow's `rw` is one of these, with nothing to hold it back or skew it."""
        return not self.is_paced and all(
            flow.word("rw") in patterns and not flow.word("random_distribution")
            for flow in self.flows
        )

    @property
    def label(self) -> str:
        patterns = "+".join(flow.word("rw") for flow in self.flows)
        clones = sum(flow.clones for flow in self.flows)
        depth = f"{clones}x{self.depth // clones}" if clones > 1 else self.depth
        pace = ", paced" if self.is_paced else ""
        syncs = ", FUA" * self.has_fua + ", flushed" * self.flushes
        return f"{patterns} {units.size(self.request_bytes)} QD{depth}{pace}{syncs}"
