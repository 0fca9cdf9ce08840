# SPDX-License-Identifier: MIT
"""A peer's drive, as changes to the textbook drive."""

from collections.abc import Sequence
from typing import NamedTuple

Keys = dict[str, object]


class Translation(NamedTuple):
    peer: str
    keys: Keys  # in the order to set them
    not_carried: list[str]  # each names a parameter, and says what stands in its place

    def settings(self) -> list[str]:
        return [f"{key}={value}" for key, value in self.keys.items()]


def page_times(reads_ns: Sequence[int], programs_ns: Sequence[int]) -> Keys:
    """Cells with a type of page for each of these times."""
    keys: Keys = {"nand.bits_per_cell": len(reads_ns)}
    for work, times_ns in (("read", reads_ns), ("program", programs_ns)):
        for ending, time_ns in zip(("", "_2", "_3", "_4"), times_ns, strict=False):
            keys[f"nand.{work}_time{ending}"] = f"{time_ns}ns"
    return keys


def reachable(free_blocks: int, spare_blocks: int) -> int:
    """A threshold of GC that a full drive can meet. Ours would copy for ever to reach a higher."""
    open_and_map_blocks = 4
    return max(min(free_blocks, spare_blocks * 4 // 5 - open_and_map_blocks), 1)
