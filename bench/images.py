# SPDX-License-Identifier: MIT
"""What images cost: the time to open an aged one, and memory as contents grow."""

from collections.abc import Iterator
from pathlib import Path

from measure import LAUNCHER, Target, measure, replay

_GIB = 1 << 30


def _peak_after_writing(scratch: Path, mebibytes: int) -> int:
    """The replayer writes only zeroes, which take no room, so this takes a guest."""
    job = scratch / "fill.fio"
    job.write_text(f"[fill]\nrw=write\nbs=1m\ndirect=1\nsize={mebibytes}m\n")
    image = scratch / f"{mebibytes}.img"
    cost = measure([LAUNCHER, "run", "--set=ftl.capacity=4GiB", "--image", image, "--fio", job])
    if image.stat().st_blocks * 512 < mebibytes << 20:
        raise SystemExit("the image does not hold what was written")
    image.unlink()
    return cost.peak_bytes


def images(scratch: Path, repeat: int) -> Iterator[Target]:
    image = f"--image={scratch / 'aged.img'}"
    load = "--workload=rw=randwrite,number_ios=1"
    replay("default", "ftl.capacity=256GB ftl.spare=7%", image, "--precondition=steady", load)
    cost = measure([LAUNCHER, "replay", "--json", image, "--throw-away", load], repeat)
    yield Target(
        "open an aged 256 GB image", cost.wall_s, "s", 3, f"{cost.peak_bytes / 1e6:.0f} MB"
    )

    small, large = (_peak_after_writing(scratch, size) for size in (1024, 4096))
    yield Target("memory per GiB more in an image", (large - small) / 3e6, "MB", _GIB / 1e6 / 100)
