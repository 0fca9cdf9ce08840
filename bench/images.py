# SPDX-License-Identifier: MIT
"""The memory of a drive in an image, as its contents grow."""

from collections.abc import Iterator
from pathlib import Path

from measure import LAUNCHER, Target, measure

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


def images(scratch: Path) -> Iterator[Target]:
    """The limit is a hundredth of what is written."""
    small, large = (_peak_after_writing(scratch, size) for size in (1024, 4096))
    yield Target("memory per GiB more in an image", (large - small) / 3e6, "MB", _GIB / 1e6 / 100)
