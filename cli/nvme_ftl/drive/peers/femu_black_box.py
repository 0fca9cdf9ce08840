# SPDX-License-Identifier: MIT
"""FEMU's black-box SSD, femu_mode=1. Defaults and times are those of its commit 99ce4fb."""

import math

from ...support.errors import BadInput
from .femu_line import Options
from .translation import Keys, page_times, reachable

_POLICIES = {"greedy": "greedy", "cost-benefit": "cost-benefit", "fifo": "fifo"}
_DRAWS = {"random": 1, "d-choice": 4}
_FDP_STRATEGIES = {"0": "greedy", "1": "cost-benefit", "2": "random"}
# By nand_cell_type: the reads and programs of each type of page, and an erase.
_CELLS_NS = {
    1: ((40_000,), (800_000,), 2_000_000),
    2: ((48_000, 64_000), (850_000, 2_300_000), 3_000_000),
    3: ((56_500, 77_500, 106_000), (820_500, 2_225_000, 5_734_000), 3_000_000),
    4: ((59_325, 85_250, 127_200, 169_600), (861_525, 2_447_500, 6_880_800, 9_174_400), 3_000_000),
}
# With pgtype_lat, by cell_pages: each type's program, in thousandths of pg_wr_lat.
_PROGRAM_SHARES = {1: (1000,), 2: (600, 1400), 3: (600, 1000, 1400), 4: (500, 850, 1150, 1500)}


def _cells(its: Options) -> Keys:
    read_ns, program_ns = its.number("pg_rd_lat", 40_000), its.number("pg_wr_lat", 200_000)
    erase_ns, bits = its.number("blk_er_lat", 2_000_000), its.number("cell_pages") or 3
    shares = _PROGRAM_SHARES.get(bits if its.number("pgtype_lat") else 1)
    if (cell_type := its.number("nand_cell_type")) in _CELLS_NS:
        reads_ns, programs_ns, erase_ns = _CELLS_NS[cell_type]
    elif shares:
        reads_ns = (read_ns,) * len(shares)
        programs_ns = tuple(program_ns * share // 1000 for share in shares)
    else:
        raise BadInput(f"cell_pages={bits}: our cells hold at most 4 bits")
    return {**page_times(reads_ns, programs_ns), "nand.erase_time": f"{erase_ns}ns"}


def _fdp(subsystem: Options | None, blocks: int, lost: list[str]) -> Keys:
    if not subsystem or not subsystem.is_on("fdp"):
        return {}
    handles = subsystem.count("fdp.nruh", 0)
    if subsystem.number("fdp.isolation_mode"):
        lost.append("fdp.isolation_mode: the last handle is persistently isolated too")
    if 0 < (units := subsystem.number("fdp.nru", 128)) < blocks:
        lost.append(f"fdp.nru={units}: FEMU uses that many of its {blocks} lines, and this all")
    return {"fdp.handles": handles, "fdp.isolation": "persistent"}


def _policy(its: Options, has_fdp: bool) -> Keys:
    name = "gc_strategy" if has_fdp else "gc_policy"
    policy = _FDP_STRATEGIES.get(its.unread.get(name, "")) if has_fdp else its.unread.get(name)
    if policy in _POLICIES:
        del its.unread[name]
        return {"gc.policy": _POLICIES[policy]}
    if policy in _DRAWS:
        del its.unread[name]
        return {"gc.policy": "d-choices", "gc.choices": _DRAWS[policy]}
    return {}


def _thresholds(its: Options, blocks: int, spare_blocks: int, lost: list[str]) -> Keys:
    kept = []
    for name, default in (("gc_thres_pcent_high", 95), ("gc_thres_pcent", 75)):
        percent = its.number(name, default)
        wanted = max(blocks * (100 - percent) // 100, 1)
        kept.append(reachable(wanted, spare_blocks))
        if kept[-1] != wanted:
            lost.append(
                f"{name}={percent} keeps {wanted} lines free, nearly all the spare or more; "
                f"this keeps {kept[-1]}"
            )
    return {"gc.foreground_blocks": kept[0], "gc.background_blocks": max(kept)}


def keys(its: Options, subsystem: Options | None, lost: list[str]) -> Keys:
    geometry = {
        "nand.channels": its.count("nchs", 8),
        "nand.ways": its.count("luns_per_ch", 8),
        "nand.planes": its.count("pls_per_lun", 1),
        "nand.pages": its.count("pgs_per_blk", 256),
    }
    blocks = its.count("blks_per_pl", 256)
    page_bytes = its.count("secsz", 512) * its.count("secs_per_pg", 8)
    raw_bytes = math.prod(geometry.values()) * blocks * page_bytes
    capacity_bytes = its.number("devsz_mb", 1024) * 2**20
    if spare_percent := its.number("op_pcent"):
        capacity_bytes = raw_bytes * 100 // (100 + spare_percent)
    if not 0 < capacity_bytes < raw_bytes:
        raise BadInput(f"devsz_mb must be above 0, and below its flash of {raw_bytes // 2**20} MiB")
    lost.append(
        "FEMU writes pages to its LUNs in turn; ftl.allocation=F takes the next that is free"
    )
    fdp = _fdp(subsystem, blocks, lost)
    # Each handle holds a block open for the host, and one for GC.
    spare_blocks = blocks * (raw_bytes - capacity_bytes) // raw_bytes
    spare_blocks -= 2 * int(str(fdp.get("fdp.handles", 0)))
    return {
        **geometry,
        "nand.page_size": f"{page_bytes}B",
        **_cells(its),
        "ftl.spare": f"{math.floor(1e6 * (raw_bytes - capacity_bytes) / raw_bytes) / 1e4}%",
        "ftl.capacity": f"{capacity_bytes}B",
        "ftl.allocation": "F",
        "gc.span": "drive",
        **_thresholds(its, blocks, spare_blocks, lost),
        **_policy(its, bool(fdp)),
        **fdp,
    }
