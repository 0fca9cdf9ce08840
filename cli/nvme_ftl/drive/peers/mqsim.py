# SPDX-License-Identifier: MIT
"""MQSim's drive, from its ssdconfig.xml. Defaults are those of its commit 7ec40e3."""

import math
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from ...support.errors import BadInput
from .translation import Keys, Translation, page_times, reachable

_CELLS = {
    "SLC": ("LSB",),
    "MLC": ("LSB", "MSB"),
    "TLC": ("LSB", "CSB", "MSB"),
    "QLC": ("LSB", "CSB", "MSB", "TSB"),  # which only forks of MQSim have
}
_SUSPENSIONS = ("NONE", "PROGRAM", "ERASE", "PROGRAM_ERASE")
_POLICIES = {"GREEDY": "greedy", "FIFO": "fifo"}
_PAYLOAD_SHARE = 128 / 156  # of its PCIe packets
_LINE_ENTRIES = 8  # so that most requests miss once, as in MQSim
_LINE_BYTES = 4 + 4 * _LINE_ENTRIES  # with its tag
_SECTOR_BYTES = 512

_WITHOUT_EFFECT = (
    "Enable_ResponseTime_Logging", "ResponseTime_Logging_Period_Length", "Memory_Type",
    "Flash_Comm_Protocol", "Page_Metadat_Capacity", "Page_Read_Latency_CSB",
    "Page_Read_Latency_MSB", "Page_Program_Latency_CSB", "Page_Program_Latency_MSB",
)  # fmt: skip
_INSTEAD = {
    "Seed": "use --seed",
    "Enabled_Preconditioning": "use --precondition",
    "IO_Queue_Depth": "that is the host's queue",
    "Data_Cache_DRAM": "the buffer takes no time",
    "Data_Cache_Sharing_Mode": "all flows share the buffer",
    "CMT_Sharing_Mode": "all flows share the map's cache",
    "Preferred_suspend": "a read always suspends",
    "Preemptible_GC_Enabled": "GC runs beside the host, and holds it up at gc.foreground_blocks",
}
# Parameters that matter and are not carried over, even where the file leaves them out.
_UNCARRIED_DEFAULTS = {"Enabled_Preconditioning": "true", "Data_Cache_DRAM_Data_Rate": "800"}


class _Parameters:
    """Whatever is asked for counts as carried over."""

    def __init__(self, root: ElementTree.Element) -> None:
        self.unread: dict[str, str] = {}
        self.lost: list[str] = []
        for leaf in (each for each in root.iter() if len(each) == 0):
            if leaf.tag in self.unread:
                raise BadInput(f"{leaf.tag} is given twice")
            self.unread[leaf.tag] = (leaf.text or "").strip()

    def word(self, name: str, default: str) -> str:
        return self.unread.pop(name, default).upper()

    def is_on(self, name: str, default: bool) -> bool:
        return self.word(name, str(default)) != "FALSE"

    def number(self, name: str, default: float) -> float:
        text = self.unread.pop(name, str(default))
        try:
            if 0 <= float(text) < 2**63:
                return float(text)
        except ValueError:
            pass
        raise BadInput(f"{name} is '{text}', which is not a number from 0 up")

    def count(self, name: str, default: int) -> int:
        return int(self.number(name, default))

    def size(self, name: str, default: int) -> int:
        if not (count := self.count(name, default)):
            raise BadInput(f"{name} must be at least 1")
        return count


def _bus_rate(its: _Parameters) -> str:
    """The rate that the file states, though MQSim makes a transfer last whole nanoseconds."""
    rate, width = its.size("Channel_Transfer_Rate", 300), its.size("Flash_Channel_Width", 1)
    transfer_ns = 1000 // rate
    if rate * transfer_ns < 995:
        acts = (
            f"as {1000 / transfer_ns:,.4g} MT/s" if transfer_ns else "as a bus that takes no time"
        )
        as_mqsim = f"{1000 * width / transfer_ns:.6g}MB/s" if transfer_ns else "1000000GB/s"
        its.lost.append(
            f"Channel_Transfer_Rate={rate}: MQSim truncates 1000/{rate} to {transfer_ns} ns, so "
            f"there it acts {acts}. This takes the stated {rate} MT/s; for MQSim's times, add "
            f"--set nand.bus_rate={as_mqsim}"
        )
    return f"{rate * width}MB/s"


def _page_times_ns(its: _Parameters, work: str, bits: Sequence[str], default_ns: int) -> list[int]:
    times_ns = [its.count(f"Page_{work}_Latency_{bit}", default_ns) for bit in bits[:3]]
    if len(bits) > len(times_ns):
        if (name := f"Page_{work}_Latency_{bits[-1]}") not in its.unread:
            its.lost.append(f"{name} is not given, so the fourth type of page is as the third")
        times_ns.append(its.count(name, times_ns[-1]))
    return times_ns


def _flash(its: _Parameters) -> Keys:
    technology = its.word("Flash_Technology", "MLC")
    if technology not in _CELLS:
        raise BadInput(f"Flash_Technology is {technology}, and not one of {', '.join(_CELLS)}")
    bits = _CELLS[technology]
    keys: Keys = {
        **page_times(
            _page_times_ns(its, "Read", bits, 75_000), _page_times_ns(its, "Program", bits, 750_000)
        ),
        "nand.erase_time": f"{its.count('Block_Erase_Latency', 3_800_000)}ns",
        "nand.bus_rate": _bus_rate(its),
        "nand.multi_plane": "on",
        "nand.multi_plane_same_block": "off",
        "nand.scheduler": "reads-first",
        "nand.rated_erases": its.size("Block_PE_Cycles_Limit", 10_000),
        "nand.copy_back": "on" if its.is_on("Use_Copyback_for_GC", False) else "off",
    }
    if (suspended := its.word("CMD_Suspension_Support", "ERASE")) not in _SUSPENSIONS:
        known = ", ".join(_SUSPENSIONS)
        raise BadInput(f"CMD_Suspension_Support is {suspended}, and not one of {known}")
    for work, default_ns in (("Program", 100_000), ("Erase", 700_000)):
        time = f"{its.count(f'Suspend_{work}_Time', default_ns)}ns"
        if work.upper() in suspended:
            keys[f"nand.{work.lower()}_suspend"] = "on"
            if keys.setdefault("nand.suspend_time", time) != time:
                its.lost.append(f"Suspend_Erase_Time={time}: it is as Suspend_Program_Time")
    if (policy := its.word("Transaction_Scheduling_Policy", "OUT_OF_ORDER")) != "OUT_OF_ORDER":
        its.lost.append(f"Transaction_Scheduling_Policy={policy}: a die serves all flows alike")
    return keys


def _map(its: _Parameters, pages: int, page_bytes: int) -> Keys:
    if (mapping := its.word("Address_Mapping", "PAGE_LEVEL")) != "PAGE_LEVEL":
        its.lost.append(f"Address_Mapping={mapping}: the map is by page")
    cache_bytes = its.count("CMT_Capacity", 2 * 2**20)
    if its.is_on("Ideal_Mapping_Table", False):
        return {}
    entry_bytes = math.ceil((2 * math.log2(pages) + page_bytes / _SECTOR_BYTES) / 8)
    its.lost.append(
        "a miss in the map's cache reads a whole translation page, and MQSim's a sector"
    )
    size_bytes = cache_bytes // entry_bytes // _LINE_ENTRIES * _LINE_BYTES
    its.lost.append(
        "MQSim joins the misses of one translation page; here a request's share a line of "
        f"{_LINE_ENTRIES} entries"
    )
    return {
        "ftl.scheme": "dftl",
        "map.cache_size": f"{size_bytes}B",
        "map.line_entries": _LINE_ENTRIES,
    }


def _gc(its: _Parameters, blocks: int, spare: float) -> Keys:
    policy = its.word("GC_Block_Selection_Policy", "RGA")
    choices = max(int(math.log2(blocks)), 1) if policy == "RGA" else 1
    keys: Keys = {"gc.policy": _POLICIES.get(policy, "d-choices")}
    keys |= {} if policy in _POLICIES else {"gc.choices": choices}
    if policy not in (*_POLICIES, "RGA"):
        its.lost.append(f"GC_Block_Selection_Policy={policy}: any block that gains a page is drawn")
    threshold = its.number("GC_Exec_Threshold", 0.05)
    wanted = max(int(threshold * blocks), 1)
    keys["gc.background_blocks"] = kept = reachable(wanted, int(spare * blocks))
    if kept != wanted:
        its.lost.append(
            f"GC_Exec_Threshold={threshold:g} keeps {wanted} blocks of a plane free, nearly all "
            f"the spare or more; this keeps {kept}"
        )
    if its.is_on("Dynamic_Wearleveling_Enabled", True):
        keys["ftl.block_choice"] = "wear-aware"
    spread = its.count("Static_Wearleveling_Threshold", 100)
    if its.is_on("Static_Wearleveling_Enabled", True):
        keys["gc.wear_spread"] = spread
    return keys


def _host(its: _Parameters) -> Keys:
    lanes_gb_s = its.number("PCIe_Lane_Bandwidth", 0.4) * its.size("PCIe_Lane_Count", 4)
    keys: Keys = {
        "host.link_rate": f"{round(lanes_gb_s * 1e9 * _PAYLOAD_SHARE)}B/s",
        "host.queue_depth": its.size("Queue_Fetch_Size", 512),
        "buffer.size": f"{its.count('Data_Cache_Capacity', 512 * 2**20)}B",
    }
    if its.word("HostInterface_Type", "NVME") == "NVME":
        its.unread.pop("SATA_Processing_Delay", None)
    else:
        its.lost.append("HostInterface_Type=SATA: the drive is NVMe")
    its.lost.append("MQSim's workload turns its data cache on or off; for off, set buffer.size=0")
    return keys


def _leftovers(its: _Parameters) -> Iterator[str]:
    for name, value in (_UNCARRIED_DEFAULTS | its.unread).items():
        instead = next((text for start, text in _INSTEAD.items() if name.startswith(start)), None)
        is_as_ours = (name, value.lower()) == ("Enabled_Preconditioning", "false")
        if name not in _WITHOUT_EFFECT and not is_as_ours:
            yield f"{name}={value}" + (f": {instead}" if instead else "")


def translate(text: str) -> Translation:
    try:
        root = ElementTree.fromstring(text)
    except ElementTree.ParseError as error:
        raise BadInput(f"its XML is damaged: {error}") from error
    if root.find(".//Device_Parameter_Set") is None:
        raise BadInput("it has no Device_Parameter_Set, so it is not MQSim's ssdconfig.xml")
    its = _Parameters(root)
    geometry = {
        "nand.channels": its.size("Flash_Channel_Count", 8),
        "nand.ways": its.size("Chip_No_Per_Channel", 4),
        "nand.dies": its.size("Die_No_Per_Chip", 2),
        "nand.planes": its.size("Plane_No_Per_Die", 2),
        "nand.blocks": its.size("Block_No_Per_Plane", 2048),
        "nand.pages": its.size("Page_No_Per_Block", 256),
    }
    page_bytes, spare = its.size("Page_Capacity", 8192), its.number("Overprovisioning_Ratio", 0.07)
    keys: Keys = {
        **geometry,
        "nand.page_size": f"{page_bytes}B",
        "ftl.spare": f"{100 * spare:.4f}%",
        "ftl.allocation": its.word("Plane_Allocation_Scheme", "CWDP"),
        **_flash(its),
        **_map(its, math.prod(geometry.values()), page_bytes),
        **_gc(its, geometry["nand.blocks"], spare),
        **_host(its),
    }
    return Translation("MQSim", keys, [*its.lost, *_leftovers(its)])
