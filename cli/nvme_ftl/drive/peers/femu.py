# SPDX-License-Identifier: MIT
"""FEMU's drive, by its mode, and what the modes share. Defaults are those of its commit 99ce4fb."""

from ...support.errors import BadInput
from . import femu_black_box, femu_line, femu_zoned
from .translation import Translation

_BLACK_BOX, _NO_SSD, _ZONED = 1, 2, 3
_SECTOR_BYTES = {0: 512, 3: 4096}  # by lba_index


def translate(line_or_script: str) -> Translation:
    its, subsystem, lost = femu_line.read(line_or_script)
    mode = its.number("femu_mode", _NO_SSD)
    if mode == _BLACK_BOX:
        keys = femu_black_box.keys(its, subsystem, lost)
    elif mode == _ZONED:
        keys = femu_zoned.keys(its, lost)
    else:
        instead = ". For a drive with no delays, use --profile instant" * (mode == _NO_SSD)
        raise BadInput(f"femu_mode={mode} has no FTL to carry over; 1 and 3 have{instead}")
    keys["nand.bus_rate"] = "1000000GB/s"
    lost.insert(0, "FEMU's channels take no time, so nand.bus_rate is as fast as it can be")
    keys["controller.command_time"] = f"{its.number('fw_cpu_ns')}ns"
    if link_mb_s := its.number("pcie_bandwidth_mbps"):
        keys["host.link_rate"] = f"{link_mb_s}MB/s"
    if (lba_index := its.number("lba_index")) in _SECTOR_BYTES:
        keys["host.lba_size"] = _SECTOR_BYTES[lba_index]
    else:
        lost.append(f"lba_index={lba_index}: a sector has 512 bytes")
    if (namespaces := its.number("namespaces", 1)) != 1:
        lost.append(f"namespaces={namespaces}: there is one, of the whole capacity")
    lost += its.leftovers()
    lost += subsystem.leftovers() if subsystem else ()
    return Translation("FEMU", keys, lost)
