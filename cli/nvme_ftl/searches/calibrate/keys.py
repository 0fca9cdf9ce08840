# SPDX-License-Identifier: MIT
"""The keys that a fit may move, and the range that is physical for each."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...drive.drive import Drive, key_of
from ...support.errors import BadInput

Keys = Mapping[str, Any]  # in nanoseconds, bytes, bytes a second and shares, as in a result

KIB, MIB, GIB = 2**10, 2**20, 2**30
REAL_FROM_BYTES = 32 * GIB  # a smaller drive is a model, whose blocks are not scaled further
MOST_DIES = 128


class Amount(NamedTuple):
    unit: str
    scale: float
    least: float
    most: float


AMOUNTS = {
    "nand.read_time": Amount("us", 1e3, 2e3, 400e3),
    "nand.partial_read_time": Amount("us", 1e3, 2e3, 400e3),
    "nand.program_time": Amount("us", 1e3, 20e3, 8e6),
    "nand.erase_time": Amount("us", 1e3, 1e6, 20e6),
    "nand.suspend_time": Amount("us", 1e3, 2e3, 300e3),
    "nand.time_variation": Amount("%", 0.01, 0.005, 0.6),
    "nand.bus_rate": Amount("MB/s", 1e6, 40e6, 4800e6),
    "slc.program_time": Amount("us", 1e3, 10e3, 1e6),
    "slc.dynamic_share": Amount("%", 0.01, 0.01, 1),
    "ftl.spare": Amount("%", 0.01, 0.03, 0.6),
    "buffer.size": Amount("KiB", KIB, 64 * KIB, 256 * MIB),
    "controller.command_time": Amount("us", 1e3, 50, 200e3),
    "controller.read_unit_time": Amount("us", 1e3, 20, 50e3),
    "controller.read_rate": Amount("MB/s", 1e6, 100e6, 64e9),
    "controller.write_time": Amount("us", 1e3, 50, 2e6),
    "controller.trim_time": Amount("us", 1e3, 50, 100e6),
    "controller.trim_rate": Amount("GB/s", 1e9, 10e6, 100e12),
    "flush.time": Amount("us", 1e3, 1e3, 200e6),
    "flush.fua_time": Amount("us", 1e3, 1e3, 200e6),
    "host.link_rate": Amount("MB/s", 1e6, 100e6, 64e9),
}

# A fit steps from a value to its neighbours.
CHOICES: dict[str, Sequence[Any]] = {
    "nand.channels": (1, 2, 4, 8, 16),
    "nand.ways": (1, 2, 3, 4, 6, 8, 16),
    "nand.planes": (1, 2, 4),
    "nand.page_size": (4 * KIB, 8 * KIB, 16 * KIB, 32 * KIB),
    "nand.pages": (16, 32, 48, 64, 96, 128, 192, 256, 384, 512, 768, 1024, 1536, 2048, 3072, 4096),
    "nand.command_time": ("0", "200ns"),
    "nand.scheduler": ("arrival", "reads-first"),
    "nand.program_suspend": (False, True),
    "nand.erase_suspend": (False, True),
    "gc.span": ("plane", "die"),
    "gc.pacing": (False, True),
    "gc.step_pages": (1, 2, 4, 8, 16),
    "controller.cores": (1, 2, 3, 4, 6, 8, 12, 16),
}
OF_GC = (
    "ftl.spare", "nand.erase_time", "nand.pages", "nand.erase_suspend", "gc.span", "gc.pacing",
    "gc.step_pages",
)  # fmt: skip

_OFF_AT_0 = (
    "nand.partial_read_time", "controller.read_unit_time", "controller.read_rate", "buffer.size",
    "controller.write_time", "controller.trim_time", "controller.trim_rate", "flush.time",
    "flush.fua_time",
)  # fmt: skip

# A common TLC drive, as in the profile `default`.
ASSUMED: Keys = {
    "nand.channels": 4,
    "nand.ways": 2,
    "nand.planes": 2,
    "nand.pages": 64,
    "nand.page_size": 16 * KIB,
    "nand.read_time": 50e3,
    "nand.partial_read_time": 0,
    "nand.program_time": 400e3,
    "nand.erase_time": 3e6,
    "nand.time_variation": 0.05,
    "nand.command_time": "200ns",
    "nand.bus_rate": 1.2e9,
    "nand.multi_plane": True,
    "nand.multi_plane_same_block": False,
    "nand.scheduler": "reads-first",
    "nand.program_suspend": False,
    "nand.erase_suspend": False,
    "nand.suspend_time": 20e3,
    "ftl.capacity": 8 * GIB,
    "ftl.spare": 0.15,
    "ftl.map_unit": 4 * KIB,
    "ftl.allocation": "F",
    "gc.span": "die",
    "gc.pacing": False,
    "gc.step_pages": 4,
    "buffer.size": 4 * MIB,
    "controller.cores": 2,
    "controller.command_time": 3e3,
    "controller.read_unit_time": 0,
    "controller.read_rate": 0,
    "host.link_rate": 3.5e9,
}


def spell(key: str, value: Any) -> str:
    """Spells a value for a profile. An amount has three significant digits, and spare has four."""
    if isinstance(value, str):
        return value
    if isinstance(value, bool):
        return "on" if value else "off"
    if key in AMOUNTS and value:
        unit, scale, _, _ = AMOUNTS[key]
        rounded = float(f"{value / scale:.{4 if key == 'ftl.spare' else 3}g}")
        return f"{round(value / scale / 32) * 32}KiB" if unit == "KiB" else f"{rounded:.12g}{unit}"
    if key.endswith(("size", "capacity", "map_unit", "ahead")) and isinstance(value, int) and value:
        unit, scale = next(
            pair
            for pair in (("GiB", GIB), ("GB", 10**9), ("MiB", MIB), ("KiB", KIB), ("B", 1))
            if value % pair[1] == 0
        )
        return f"{value // scale}{unit}"
    return "unlimited" if key.endswith("_rate") and not value else str(value)


def as_written(settings: Sequence[str]) -> dict[str, str]:
    return {key_of(setting): setting.partition("=")[2] for setting in settings}


def parse_given(settings: Sequence[str]) -> dict[str, Any]:
    """The user's keys. Those that the fit does not reckon with stay as text."""
    given = as_written(settings)
    for key in given.keys() & {"nand.blocks", "nand.full_pages", "ftl.full_capacity"}:
        raise BadInput(f"--set {key}: the fit derives that; give ftl.capacity or nand.pages")
    roomy = ("ftl.capacity=256GiB", "nand.bits_per_cell=3", "ftl.map_unit=4KiB")
    values = Drive("textbook", (*roomy, *settings), allow_unused=True).describe()["drive"]
    reckoned = {*AMOUNTS, *ASSUMED, "nand.dies", "nand.bits_per_cell", "slc.dynamic"}
    reckoned = reckoned - {"nand.command_time"} | {"buffer.protected"}
    return {key: values[key] if key in reckoned else text for key, text in given.items()}


def is_in_use(key: str, keys: Keys) -> bool:
    if key == "nand.suspend_time":
        return bool(keys["nand.erase_suspend"] or keys["nand.program_suspend"])
    if key in _OFF_AT_0:
        return bool(keys.get(key))
    return key in keys


def dies(keys: Keys) -> int:
    return int(keys["nand.channels"] * keys["nand.ways"] * keys.get("nand.dies", 1))


def row_bytes(keys: Keys) -> int:
    """Returns the size of one page in every plane."""
    return int(dies(keys) * keys["nand.planes"] * keys["nand.page_size"])


def transfer_ns(size_bytes: int, rate: float) -> float:
    """A rate of 0 is unlimited."""
    return 1e9 * size_bytes / (rate or math.inf)


def plane_pages(keys: Keys) -> float:
    return float(keys["ftl.capacity"] / (1 - keys["ftl.spare"]) / row_bytes(keys))


def within_range(keys: Keys, free: Sequence[str]) -> dict[str, Any]:
    return {
        key: min(max(value, AMOUNTS[key].least), AMOUNTS[key].most)
        if key in AMOUNTS and key in free and value
        else value
        for key, value in keys.items()
    }
