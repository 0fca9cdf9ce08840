# SPDX-License-Identifier: MIT
"""How time and memory grow with the drive and the load."""

from collections.abc import Iterator
from pathlib import Path

from measure import Cost, Target, replay, requests_alone

ONE_READ = "--workload=rw=read,number_ios=1"


def _bytes_a_unit(name: str, settings: str, limit: float) -> Target:
    full = replay("default", settings, ONE_READ, "--precondition=fill")
    drive = full.result()["drive"]
    units = drive["capacity_bytes"] // drive["ftl.map_unit"]
    detail = f"{full.peak_bytes / 1e6:,.0f} MB, {drive['ftl.spare']:.0%} spare"
    return Target(name, full.peak_bytes / units, "B/unit", limit, detail)


def size() -> Iterator[Target]:
    """Needs 10 GB of memory."""
    empty = replay("default", "ftl.capacity=4TB", ONE_READ)
    yield Target("empty 4 TB drive: start", empty.wall_s, "s", 1)
    yield Target("empty 4 TB drive: memory", empty.peak_bytes / 1e6, "MB", 100)
    yield _bytes_a_unit("full 4 TB drive", "ftl.capacity=4TB ftl.spare=7%", 11)
    yield _bytes_a_unit(
        "full 256 GB drive with contents", "ftl.capacity=256GB ftl.spare=7% media.data=keep", 28
    )


def ageing(scratch: Path, repeat: int) -> Iterator[Target]:
    """A drive with an image never takes its steady state from the cache."""
    settings, image = "ftl.capacity=256GB ftl.spare=7%", f"--image={scratch / 'aged.img'}"
    cost = replay("default", settings, ONE_READ, image, "--precondition=steady")
    result = cost.result()
    aged = result["precondition"]
    detail = (
        f"{aged['written_bytes'] / result['drive']['capacity_bytes']:.1f} drive-fulls, "
        f"write amplification {aged['write_amplification']:.2f}"
    )
    yield Target("256 GB drive to steady state", cost.wall_s, "s", 90, detail)
    cost = replay("default", settings, ONE_READ, image, "--throw-away", repeat=repeat)
    yield Target("opening its image", cost.wall_s, "s", 3)


def _steady(requests: int, channels: int, depth: int, repeat: int) -> Cost:
    """Each plane keeps its size, so GC's work stays the same."""
    settings, load = (
        f"nand.channels={channels} nand.ways=4",
        f"rw=randrw,rwmixread=30,iodepth={depth}",
    )
    return requests_alone("textbook", settings, "steady", load, requests, repeat)


def growth(repeat: int) -> Iterator[Target]:
    """From 2 million requests on 8 dies at queue depth 32."""
    requests, channels, depth = 2_000_000, 2, 32
    base = _steady(requests, channels, depth, repeat)
    yield Target("steady state: CPU time a request", base.cpu_s / requests * 1e9, "ns")
    longer = _steady(10 * requests, channels, depth, repeat)
    yield Target("10x the requests: CPU time", longer.cpu_s / base.cpu_s, "x", 11)
    # The limit allows for the few pages by which two runs of one command differ.
    yield Target("10x the requests: memory", longer.peak_bytes / base.peak_bytes, "x", 1.02)
    wider = _steady(requests, 10 * channels, depth, repeat)
    yield Target("10x the dies: CPU time", wider.cpu_s / base.cpu_s, "x", 1.5)
    deeper = _steady(requests, channels, 10 * depth, repeat)
    yield Target("10x the queue depth: CPU time", deeper.cpu_s / base.cpu_s, "x", 1.5)
