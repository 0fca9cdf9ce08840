# SPDX-License-Identifier: MIT
"""Replay speed, beside MQSim on the same trace and geometry."""

import random
import re
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from measure import Cost, Target, measure, replay

CHANNELS, WAYS, DIES, PLANES = 8, 4, 2, 2
PAGE_SECTORS = 16
READ_NS, PROGRAM_NS, ERASE_NS = 75_000, 750_000, 3_800_000
BUS_MB_S = 333
WRITE, READ = 0, 1

Request = tuple[int, int, int]  # gap before it in ns, page, WRITE or READ


class Case(NamedTuple):
    name: str
    blocks: int
    pages: int
    spare_percent: int
    requests: Callable[[int], Iterator[Request]]  # given the number of host pages
    our_settings: str
    their_settings: dict[str, object]
    memory_limit: float | None  # as a share of MQSim's

    def host_pages(self) -> int:
        raw = CHANNELS * WAYS * DIES * PLANES * self.blocks * self.pages
        return raw * (100 - self.spare_percent) // 100


def _random_mix(pages: int) -> Iterator[Request]:
    chance = random.Random(1)
    for _ in range(1_000_000):
        yield 50_000, chance.randrange(pages), READ if chance.random() < 0.3 else WRITE


def _fill_then_overwrite(pages: int) -> Iterator[Request]:
    pages = pages * 9 // 10  # MQSim crashes once GC starts on a wholly filled drive
    chance = random.Random(1)
    for page in range(pages):
        yield 50_000, page, WRITE
    for _ in range(500_000):
        yield 5_000_000, chance.randrange(pages), WRITE


CASES = [
    Case("fresh", 2048, 256, 7, _random_mix, "", {"Ideal_Mapping_Table": "true"}, 1 / 4),
    Case(
        "under GC",
        128,
        32,
        25,
        _fill_then_overwrite,
        # MQSim draws log2(blocks) candidates, and collects below 5% of a plane's blocks.
        "gc.policy=d-choices gc.choices=7 gc.background_blocks=6",
        {"Ideal_Mapping_Table": "false", "CMT_Capacity": 256 * 2**20},
        None,
    ),
]


def _write_trace(case: Case, path: Path) -> int:
    time_ns = count = 0
    with path.open("w") as trace:
        for gap_ns, page, kind in case.requests(case.host_pages()):
            time_ns += gap_ns
            count += 1
            trace.write(f"{time_ns} 0 {page * PAGE_SECTORS} {PAGE_SECTORS} {kind}\n")
    return count


def _element(tag: str, content: object) -> ElementTree.Element:
    element = ElementTree.Element(tag)
    if isinstance(content, dict):
        element.extend(_element(*child) for child in content.items())
    else:
        element.text = str(content)
    return element


def _run_mqsim(binary: Path, case: Case, trace: Path) -> Cost:
    flash = {
        "Flash_Technology": "MLC",
        "CMD_Suspension_Support": "NONE",
        **{f"Page_Read_Latency_{bit}": READ_NS for bit in ("LSB", "CSB", "MSB")},
        **{f"Page_Program_Latency_{bit}": PROGRAM_NS for bit in ("LSB", "CSB", "MSB")},
        "Block_Erase_Latency": ERASE_NS,
        "Die_No_Per_Chip": DIES,
        "Plane_No_Per_Die": PLANES,
        "Block_No_Per_Plane": case.blocks,
        "Page_No_Per_Block": case.pages,
        "Page_Capacity": PAGE_SECTORS * 512,
    }
    device = {
        "Enabled_Preconditioning": "false",
        "IO_Queue_Depth": 65535,
        "Transaction_Scheduling_Policy": "PRIORITY_OUT_OF_ORDER",
        "Overprovisioning_Ratio": case.spare_percent / 100,
        "GC_Exec_Threshold": 0.05,
        "GC_Block_Selection_Policy": "RGA",
        "Preemptible_GC_Enabled": "false",
        "Dynamic_Wearleveling_Enabled": "false",
        "Static_Wearleveling_Enabled": "false",
        "Flash_Channel_Count": CHANNELS,
        "Channel_Transfer_Rate": BUS_MB_S,
        "Chip_No_Per_Channel": WAYS,
        "Flash_Parameter_Set": flash,
        **case.their_settings,
    }
    levels = {"Channel": CHANNELS, "Chip": WAYS, "Die": DIES, "Plane": PLANES}
    flow = {
        "Priority_Class": "HIGH",
        "Device_Level_Data_Caching_Mode": "TURNED_OFF",
        **{f"{level}_IDs": ",".join(map(str, range(n))) for level, n in levels.items()},
        "Initial_Occupancy_Percentage": 0,
        "File_Path": trace,
        "Percentage_To_Be_Executed": 100,
        "Relay_Count": 1,
        "Time_Unit": "NANOSECOND",
    }
    drive_file, load_file = trace.with_name("drive.xml"), trace.with_name("load.xml")
    scenario = {"IO_Scenario": {"IO_Flow_Parameter_Set_Trace_Based": flow}}
    for path, root in (
        (drive_file, _element("Execution_Parameter_Set", {"Device_Parameter_Set": device})),
        (load_file, _element("MQSim_IO_Scenarios", scenario)),
    ):
        ElementTree.ElementTree(root).write(path, xml_declaration=True)
    return measure([binary, "-i", drive_file, "-w", load_file])


def _unserved(cost: Cost, count: int) -> int:
    """Under GC, MQSim may end with a few requests pending. Many would void the comparison."""
    served = re.search(r"total requests serviced:(\d+)", cost.output)
    if not served or int(served[1]) < 0.999 * count:
        raise SystemExit(f"MQSim did not serve the {count} requests:\n{cost.output[-1000:]}")
    return count - int(served[1])


def _run_ours(command: Path, case: Case, trace: Path, count: int) -> Cost:
    settings = (
        f"nand.channels={CHANNELS} nand.ways={WAYS} nand.dies={DIES} nand.planes={PLANES} "
        f"nand.blocks={case.blocks} nand.pages={case.pages} nand.page_size={PAGE_SECTORS * 512}B "
        f"nand.read_time={READ_NS}ns nand.program_time={PROGRAM_NS}ns nand.erase_time={ERASE_NS}ns "
        f"nand.bus_rate={BUS_MB_S}MB/s ftl.spare={case.spare_percent}% {case.our_settings}"
    )
    cost = replay("textbook", settings, trace, command=command)
    host = cost.result()["host"]
    if host["read"]["requests"] + host["write"]["requests"] != count:
        raise SystemExit(f"nvme-ftl did not serve all {count} requests")
    return cost


def speed(scratch: Path, command: Path, binary: Path | None, repeat: int) -> Iterator[Target]:
    for case in CASES:
        trace = scratch / "requests.trace"
        count = _write_trace(case, trace)
        our_costs, their_costs = [], []
        for _ in range(repeat):  # by turns, so that a busy spell on the host slows both
            our_costs.append(_run_ours(command, case, trace, count))
            if binary:
                their_costs.append(_run_mqsim(binary, case, trace))
        ours = min(our_costs)
        amplification = ours.result()["flash"]["write_amplification"]
        detail = f"{count:,} requests, write amplification {amplification:.2f}"
        yield Target(f"{case.name}: CPU time", ours.cpu_s, "s", None, detail)
        yield Target(f"{case.name}: memory", ours.peak_bytes / 1e6, "MB")
        if their_costs:
            theirs = min(their_costs)
            share = ours.cpu_s / theirs.cpu_s
            detail = f"MQSim took {theirs.cpu_s:.1f} s, {1 / share:.1f} times as long"
            if unserved := _unserved(theirs, count):
                detail += f", and left {unserved} requests unserved"
            yield Target(f"{case.name}: CPU time, of MQSim's", 100 * share, "%", 100 / 20, detail)
            yield Target(
                f"{case.name}: memory, of MQSim's",
                100 * ours.peak_bytes / theirs.peak_bytes,
                "%",
                case.memory_limit and 100 * case.memory_limit,
                f"MQSim took {theirs.peak_bytes / 1e6:,.0f} MB",
            )
