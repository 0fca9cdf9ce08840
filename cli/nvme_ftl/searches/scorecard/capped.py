# SPDX-License-Identifier: MIT
"""The Intel D7-P5510 under its three power caps."""

from collections.abc import Iterator

from .figure import FITTED, MIB, PREDICTED, Drive, Figure, Replay, rate, sized, watts

_PROFILE, _CAPACITY_BYTES = "intel-d7-p5510", 3.84e12

# By power state: its cap in watts, and the MiB/s and the watts of writes of 256 KiB at depth 64.
_WRITES = ((25, 2695, 11.54), (12, 2205, 10.29), (10, 1413, 8.07))
_READS_MIB_S = 3396  # in every state
# Loads that the measuring host limited, so they are paced: the words, the MiB/s and the watts.
_PACED = {
    "random writes of 4 KiB": ("rw=randwrite", 1123, 7.65),
    "random reads of 4 KiB at depth 1": ("rw=randread", 47, 4.30),
    "random reads of 4 KiB at depth 64": ("rw=randread", 1174, 7.51),
}


def _figures(is_full: bool) -> Iterator[Figure]:
    _, size = sized(_CAPACITY_BYTES, is_full)

    def replay(words: str, state: int = 0) -> Replay:
        load = f"{words},iodepth=64,size=2g"
        return Replay(_PROFILE, "none", (load,), (*size, f"power.state={state}"))

    for name, (words, mib_s, power_w) in _PACED.items():
        paced = replay(f"{words},rate={mib_s}m,number_ios=100000")
        yield Figure(f"Power of {name}", "W", power_w, FITTED, paced, watts)
    for state, (cap_w, mib_s, power_w) in enumerate(_WRITES):
        kind, under = PREDICTED if state else FITTED, f"under a cap of {cap_w} W"
        writes, reads = replay("rw=write,bs=256k", state), replay("rw=read,bs=256k", state)
        yield Figure(f"Writes {under}", "MiB/s", mib_s, kind, writes, rate("write", MIB))
        yield Figure(f"Power of writes {under}", "W", power_w, kind, writes, watts)
        yield Figure(f"Reads {under}", "MiB/s", _READS_MIB_S, kind, reads, rate("read", MIB))


DRIVES = (Drive(_PROFILE, "Xie et al., HotStorage 2024, figures 3, 4, 8 and 9", _figures),)
