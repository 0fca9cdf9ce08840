# SPDX-License-Identifier: MIT
"""MQSim's workload.xml, as the arguments of `replay` that make the same load."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from ...support import text
from ...support.errors import BadInput

_ROOT = "MQSim_IO_Scenarios"
_START_BYTES = 4096
_MOST_BYTES = 2**20
_SECTOR_BYTES = 512
_TIME_UNITS = {"NANOSECOND": "ns", "MICROSECOND": "us"}
_RANDOM = {"STREAMING": False, "RANDOM_UNIFORM": True, "RANDOM_HOTCOLD": True}


class _Flow:
    def __init__(self, element: ElementTree.Element) -> None:
        self.is_trace = element.tag == "IO_Flow_Parameter_Set_Trace_Based"
        self._values = {leaf.tag: (leaf.text or "").strip() for leaf in element}

    def text(self, name: str, default: str = "") -> str:
        return self._values.get(name) or default

    def word(self, name: str, default: str = "") -> str:
        return self.text(name, default).upper()

    def count(self, name: str, default: int = 0) -> int:
        given = self.text(name, str(default))
        if not (given.isascii() and given.isdigit() and len(given) < 20):
            raise BadInput(f"its {name} is '{given}', which is not a whole number")
        return int(given)

    def positive(self, name: str) -> int:
        if not self.count(name):
            raise BadInput(f"a flow needs {name} to be above 0")
        return self.count(name)


def _size(size_bytes: int) -> str:
    return f"{size_bytes // 1024}k" if size_bytes % 1024 == 0 else str(size_bytes)


def _addresses(flow: _Flow, size_bytes: int) -> Iterator[str]:
    distribution = flow.word("Address_Distribution", "RANDOM_UNIFORM")
    if distribution not in _RANDOM:
        raise BadInput(f"its Address_Distribution is {distribution}, which MQSim does not run")
    reads = min(flow.count("Read_Percentage"), 100)
    direction = {0: "write", 100: "read"}.get(reads, "rw")
    yield f"rw={'rand' * _RANDOM[distribution]}{direction}"
    if direction == "rw":
        yield f"rwmixread={reads}"
    yield f"bs={_size(size_bytes)}"
    if not _RANDOM[distribution]:
        return
    if aligned := flow.word("Generated_Aligned_Addresses"):
        sectors = flow.positive("Address_Alignment_Unit") if aligned == "TRUE" else 1
        if sectors * _SECTOR_BYTES != size_bytes:
            yield f"blockalign={_size(sectors * _SECTOR_BYTES)}"
    hot = flow.count("Percentage_of_Hot_Region")
    if distribution == "RANDOM_HOTCOLD" and 0 < hot < 100:
        yield f"random_distribution=zoned:{100 - hot}/{hot}:{hot}/{100 - hot}"


def _words(flow: _Flow, flow_count: int) -> Iterator[str]:
    size_bytes = flow.positive("Average_Request_Size") * _SECTOR_BYTES
    yield from _addresses(flow, size_bytes)
    if 0 < (working_set := flow.count("Working_Set_Percentage")) < 100:
        yield f"size={working_set / flow_count:.4g}%"  # of its equal share of the drive
    if flow.word("Synthetic_Generator_Type", "QUEUE_DEPTH") == "QUEUE_DEPTH":
        yield f"iodepth={flow.positive('Average_No_of_Reqs_in_Queue')}"
    else:
        rate = max(flow.positive("Bandwidth") // size_bytes, 1)
        yield f"rate_iops={rate},rate_process=poisson"
    if stop_ns := flow.count("Stop_Time"):
        yield f"time_based,runtime={stop_ns}ns"
    else:
        yield f"number_ios={flow.positive('Total_Requests_To_Generate')}"


def _arguments(flows: list[_Flow]) -> Iterator[str]:
    traces = [flow for flow in flows if flow.is_trace]
    for flow in traces:
        yield flow.text("File_Path", "TRACE")
    if traces:
        yield "--format=ascii"
        yield f"--time-unit={_TIME_UNITS.get(traces[0].word('Time_Unit'), 'ns')}"
        yield "--wrap"  # MQSim folds a trace onto its flow's addresses
        if (rounds := traces[0].count("Relay_Count", 1)) > 1:
            yield f"--loop={rounds}"
    for flow in flows:
        if not flow.is_trace:
            yield from ("--workload", ",".join(_words(flow, len(flows))))


def _left_out(flows: list[_Flow]) -> Iterator[str]:
    if any(flow.word("Request_Size_Distribution") == "NORMAL" for flow in flows):
        yield "the variance of sizes"
    if any(flow.count("Initial_Occupancy_Percentage") for flow in flows):
        yield "the initial occupancy (see --precondition)"
    if len({flow.word("Priority_Class") for flow in flows}) > 1:
        yield "priorities (see --weight)"
    if any(len({f.text(f"{part}_IDs") for f in flows}) > 1 for part in ("Channel", "Chip", "Die")):
        yield "each flow's own channels, chips and dies"
    if any(flow.word("Device_Level_Data_Caching_Mode") == "TURNED_OFF" for flow in flows):
        yield "turning the cache off (see buffer.size)"
    if any(flow.count("Percentage_To_Be_Executed", 100) < 100 for flow in flows if flow.is_trace):
        yield "replaying a part of a trace (see --window)"


def _advice(content: str) -> Iterator[str]:
    scenarios = [[*map(_Flow, each)] for each in ElementTree.fromstring(content) if len(each)]
    if not scenarios:
        raise BadInput("it has no flows")
    for flows in scenarios:
        yield f"  nvme-ftl replay {shlex.join(_arguments(flows))}"
        if left_out := [*_left_out(flows)]:
            yield f"    which leaves out {', '.join(left_out)}"


def refuse_if_one(name: str) -> None:
    """If the file is such a workload, refuses it with a command for each of its scenarios."""
    try:
        if not Path(name).is_file():  # a pipe can be read only once
            return
        with Path(name).open("rb") as file:
            start = file.read(_START_BYTES)
            if f"<{_ROOT}" not in text.decode(start, "replace"):
                return
            content = text.decode(start + file.read(_MOST_BYTES), "replace").strip()
    except (OSError, ValueError):
        return  # the replayer says what is wrong with it
    try:
        commands = "\n".join(_advice(content))
    except (BadInput, ElementTree.ParseError) as error:
        raise BadInput(f"{name} is MQSim's workload, and {error}") from error
    raise BadInput(f"{name} is MQSim's workload. The same load, for each scenario, is:\n{commands}")
