# SPDX-License-Identifier: MIT
"""A stand-in for a trace of which only a few statistics are published.

Papers give the mix, the mean sizes, the mean gap and the extent. They do not give locality or
burstiness, which decide many results, so those have one plain default for every study.
"""

import math
import random
from collections.abc import Iterator
from typing import NamedTuple

_SECTOR = 512
_PAGE = 4096
_SCRAMBLE = 0x9E3779B97F4A7C15
_MOST_SECTORS = 2**16


class Shape(NamedTuple):
    requests: int
    span_mib: float
    reads: float = 0  # their share of the requests
    read_kib: float = 4  # sizes are geometric around these means
    write_kib: float = 4
    gap_ms: float = 1  # the mean time a request
    burst: float = 8  # the mean number of requests that arrive together; bursts are Poisson
    skew: float = 0.8  # of any aligned range's requests, its hotter half gets this share
    sequential: float = 0.1  # the share that starts where the last of its kind ended


def _geometric(draw: random.Random, mean: float) -> int:
    return 1 + int(math.log(1 - draw.random()) / math.log(1 - 1 / mean)) if mean > 1 else 1


def _skewed(draw: random.Random, count: int, skew: float) -> int:
    """Halves the range again and again. A hash of the range says which half is the hot one."""
    first = 0
    while count > 1:
        half = count // 2
        upper_is_hot = (2 * first + count) ** 2 * _SCRAMBLE >> 63 & 1
        if upper_is_hot == (draw.random() < skew):
            first, count = first + half, count - half
        else:
            count = half
    return first


def lines(shape: Shape, seed: int) -> Iterator[str]:
    """An `ascii` trace. Requests are in whole 4 KiB pages, unless their mean is below that."""
    draw = random.Random(seed)
    span = int(shape.span_mib * 2**20) // _PAGE * (_PAGE // _SECTOR)
    means = [shape.write_kib * 1024, shape.read_kib * 1024]
    ends = [0, 0]
    time_ns = 0.0
    for _ in range(shape.requests):
        reads = int(draw.random() < shape.reads)
        grain = _PAGE if means[reads] >= _PAGE else _SECTOR
        sectors = _geometric(draw, means[reads] / grain) * grain // _SECTOR
        sectors = min(sectors, span, _MOST_SECTORS)
        start = ends[reads]
        if draw.random() >= shape.sequential or start + sectors > span:
            page = _skewed(draw, span * _SECTOR // _PAGE, shape.skew)
            start = min(page * _PAGE // _SECTOR, span - sectors)
        ends[reads] = start + sectors
        yield f"{int(time_ns)} 0 {start} {sectors} {reads}\n"
        if draw.random() * shape.burst < 1:
            time_ns -= math.log(1 - draw.random()) * shape.gap_ms * shape.burst * 1e6
