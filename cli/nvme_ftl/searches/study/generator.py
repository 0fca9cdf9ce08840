# SPDX-License-Identifier: MIT
"""A stand-in for a trace of which only a few statistics are published.

Papers give the mix, the mean sizes, the mean gap and the extent. They do not give locality or
burstiness, which decide many results, so those have one plain default for every study.
"""

from pathlib import Path
from typing import NamedTuple

from ...drive import replayer

_PAGE_BYTES = 4096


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


def workload(shape: Shape, seed: int) -> str:
    """Spells the shape in the words of --workload."""
    words = {
        "rw": "randrw",
        "rwmixread": f"{100 * shape.reads:.9f}",
        "number_ios": shape.requests,
        "size": int(shape.span_mib * 2**20) // _PAGE_BYTES * _PAGE_BYTES,
        "bs_mean": f"{shape.read_kib:.9f}k,{shape.write_kib:.9f}k",
        "blockalign": _PAGE_BYTES,
        "random_distribution": f"selfsimilar:{shape.skew:.9f}",
        "percentage_sequential": f"{100 * shape.sequential:.9f}",
        "randseed": seed,
    }
    if shape.gap_ms:
        rate = f"{1000 / shape.gap_ms:.12f}"
        words |= {"rate_iops": rate, "rate_process": "poisson", "rate_burst": max(shape.burst, 1)}
    return ",".join(f"{word}={value}" for word, value in words.items())


def write(shape: Shape, seed: int, path: Path) -> None:
    """Writes the generated requests as an `ascii` trace."""
    with path.open("wb") as file:
        replayer.call("generate", [f"--workload={workload(shape, seed)}"], stdout=file)
