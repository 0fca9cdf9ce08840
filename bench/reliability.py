# SPDX-License-Identifier: MIT
"""What bit errors, reclaim, refresh, parity and power cost to simulate."""

from collections.abc import Iterator
from pathlib import Path

import instructions
from measure import LAUNCHER, Target

_LOADS = {"reads": "rw=randread", "70% reads": "rw=randrw,rwmixread=70"}
_AGEING = ("errors.model=tlc-72", "reclaim.reads=1000", "refresh.age=90d")
_POWER = ("power.idle=1W", "power.read=500mW", "power.program=1W", "thermal.rise_per_watt=5C")
_DRIVES = {
    "errors, reclaim and refresh": _AGEING,
    "and parity": (*_AGEING, "parity.stripe=3"),
    "and power and heat": (*_AGEING, "parity.stripe=3", *_POWER),
}


def cost(against: Path | None) -> Iterator[Target]:
    for name, words in _LOADS.items():
        load = [f"{words},iodepth=64"]
        off = instructions.for_a_request(LAUNCHER.parent, load)
        if against:
            before = instructions.for_a_request(against, load)
            yield Target(f"{name}: all off, over the other checkout", off / before, "x", 1.01)
        for drive, keys in _DRIVES.items():
            on = instructions.for_a_request(LAUNCHER.parent, load, [f"--set={k}" for k in keys])
            yield Target(f"{name}: {drive}, over all off", on / off, "x", 1.2)
