# SPDX-License-Identifier: MIT
"""FEMU's zoned SSD, femu_mode=3. Defaults and times are those of its commit 99ce4fb."""

from ...support.errors import BadInput
from .femu_line import Options
from .translation import Keys

_PAGE_BYTES = 16 * 2**10
_WRITE_CACHES, _CACHED_PLANES = 3, 2
# By bits in a cell: a read, a program of all the pages of a word line, and an erase.
_TIMES_NS = {
    1: (4000, 75_000, 2_000_000),
    3: (32_000, 937_500, 3_000_000),
    4: (85_000, 12_196_000, 3_000_000),
}


def keys(its: Options, lost: list[str]) -> Keys:
    size_bytes = its.count("devsz_mb", 1024) * 2**20
    channels, ways = its.count("zns_num_ch", 2), its.count("zns_num_lun", 4)
    planes, bits = its.count("zns_num_plane", 2), its.number("zns_flash_type", 4)
    if bits not in _TIMES_NS:
        raise BadInput(f"zns_flash_type={bits} has no times in FEMU; 1, 3 and 4 have")
    zone_channels = its.number("zns_chnls_per_zone")
    dies = ways * (zone_channels if zone_channels and not channels % zone_channels else channels)
    # FEMU's blocks are as large as if a die had one plane.
    block_pages = size_bytes // _PAGE_BYTES // (channels * ways * its.count("zns_num_blk", 32))
    zone_bytes = dies * planes * block_pages * _PAGE_BYTES
    if not 0 < zone_bytes <= size_bytes:
        raise BadInput(f"devsz_mb={size_bytes // 2**20} holds no zone of this geometry")
    capacity_bytes = its.number("zns_zone_cap") or zone_bytes
    pages = max(capacity_bytes // (dies * planes * _PAGE_BYTES), 1)
    read_ns, program_ns, erase_ns = _TIMES_NS[bits]
    together = 1 if pages % bits else bits
    if together != bits:
        lost.append(
            f"FEMU programs {bits} pages at once, which do not divide a block's {pages}; here each "
            "takes its share of that time"
        )
    lost.append("FEMU's planes work apart; here a die's share a command")
    lost.append(f"FEMU's {_WRITE_CACHES} write caches take 1 us for 4 KiB; here one takes no time")
    cache_bytes = _PAGE_BYTES * bits * _CACHED_PLANES * channels * ways
    return {
        "ftl.scheme": "zoned",
        "nand.channels": channels,
        "nand.ways": ways,
        "nand.planes": planes,
        "nand.pages": pages,
        "nand.page_size": f"{_PAGE_BYTES}B",
        "nand.bits_per_cell": bits,
        "nand.one_shot_pages": together,
        "nand.read_time": f"{read_ns}ns",
        "nand.program_time": f"{program_ns * together // bits}ns",
        "nand.erase_time": f"{erase_ns}ns",
        "nand.multi_plane": "on",
        "ftl.spare": "0%",
        "ftl.capacity": f"{size_bytes - size_bytes % zone_bytes}B",
        "zoned.size": f"{zone_bytes}B",
        "zoned.capacity": f"{capacity_bytes}B",
        "zoned.dies": dies,
        "zoned.max_open": its.number("zns_max_open"),
        "zoned.max_active": its.number("zns_max_active"),
        "buffer.size": f"{_WRITE_CACHES * cache_bytes}B",
        "buffer.protected": "off" if its.number("vwc") else "on",
    }
