# SPDX-License-Identifier: MIT
"""A slow request in words: where its time went, and what its die was doing meanwhile."""

import itertools
import math
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from .. import table, units

_CAUSES = {
    "cell": "in the cells, for its own work",
    "bus": "on the channel, for its own data",
    "host_io": "behind other requests",
    "gc": "behind garbage collection, or waiting for it to free space",
    "map": "on or behind translation pages, or recovery after a power cut",
    "buffer": "waiting for room in the write buffer",
    "controller": "in the controller",
    "link": "on the host link",
}
_MOST_STEPS = 8
_WIDTH = 100

Command = dict[str, Any]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _whole_commands(phases: Sequence[Command]) -> list[Command]:
    """Joins the bus and cell phases of each command."""
    commands = []
    for _, group in itertools.groupby(phases, lambda phase: phase["command"]):
        parts = list(group)
        own = [part for part in parts if part["own"]]
        whole = {
            "start_ns": parts[0]["start_ns"],
            "end_ns": parts[-1]["end_ns"],
            "planes": max(part["planes"] for part in parts),
        }
        commands.append((own or parts)[0] | whole)
    return commands


def _is_copying(command: Command) -> bool:
    return bool(command["class"] == "gc" and command["kind"] != "erase")


def _activity(command: Command) -> object:
    """Neighbours with the same activity make one line."""
    return command["own"], command["class"], _is_copying(command) or command["kind"]


def _words(commands: Sequence[Command]) -> str:
    first = commands[0]
    amounts: Counter[str] = Counter()
    for command in commands:
        amounts[command["kind"]] += command["planes"]
    work = ", ".join(_count(number, kind) for kind, number in amounts.items())
    who = {"gc": "GC", "map": "the map", "host": "other requests"}[first["class"]]
    if first["kind"] == "erase":
        which = f"block {first['block']}" if len(commands) == 1 else f"{len(commands)} blocks"
        where = f" in each of {first['planes']} planes" if first["planes"] > 1 else ""
        return f"{who} erased {which}{where}"
    if first["own"]:
        what = "its own" if first["class"] != "map" else "its translation page's"
        if len(commands) > 1:
            return f"{what} work: {work}"
        return f"{what} {first['kind']}, of block {first['block']} page {first['page']}"
    return f"GC copied pages: {work}" if _is_copying(first) else f"{who}: {work}"


def _steps(request: dict[str, Any]) -> Iterator[tuple[float, list[str]]]:
    """Each with its weight: its length, or no limit if it is the request's own."""
    arrival_ns = request["arrival_ns"]
    everything = _whole_commands(request["phases"])
    last = [
        index for index, each in enumerate(everything) if each["own"] and each["class"] == "host"
    ]
    if last and request["op"] == "read":
        del everything[last[-1] + 1 :]
    for _, group in itertools.groupby(everything, _activity):
        commands = list(group)
        start_ns = max(commands[0]["start_ns"], arrival_ns)
        length_ns = commands[-1]["end_ns"] - start_ns
        began = " (begun before it arrived)" if commands[0]["start_ns"] < arrival_ns else ""
        times = [f"+{units.duration(start_ns - arrival_ns)}", f"for {units.duration(length_ns)}"]
        yield math.inf if commands[0]["own"] else length_ns, [*times, _words(commands) + began]


def _chain(request: dict[str, Any]) -> Iterator[list[str]]:
    """The weightiest steps, in order."""
    steps = list(_steps(request))
    shown = set(sorted(range(len(steps)), key=lambda index: -steps[index][0])[:_MOST_STEPS])
    for is_shown, group in itertools.groupby(range(len(steps)), shown.__contains__):
        rows = [steps[index][1] for index in group]
        yield from rows if is_shown or len(rows) == 1 else [["…", "", f"{len(rows):,} other steps"]]


def _on_its_die(request: dict[str, Any], dies: Sequence[dict[str, Any]]) -> list[str]:
    if request["die"] is None or not request["phases"]:
        return ["It needed no flash operation of its own."]
    place = "channel {channel}, way {way}, die {die}".format(**dies[request["die"]])
    rows = list(_chain(request))
    if request["is_cut_short"]:
        rows.insert(0, ["…", "", "earlier work, which was not kept"])
    if not any(phase["own"] for phase in request["phases"]):
        place += ", whose program it waited for last"
    return [f"Meanwhile, on {place}:", table.render(rows, text_columns=3, indent="  ")]


def _request(request: dict[str, Any], rank: int, dies: Sequence[dict[str, Any]]) -> str:
    heading = (
        f"{rank}. A {request['op']} of {units.size(request['size_bytes'])} at offset "
        f"{request['offset_bytes']:,} arrived at {request['arrival_ns'] / 1e9:.6f} s and took "
        f"{units.duration(request['latency_ns'])}:"
    )
    ranked = sorted(request["causes_ns"].items(), key=lambda cause: -cause[1])
    spent = [[units.duration(ns), _CAUSES.get(cause, cause)] for cause, ns in ranked if ns]
    body = [table.render(spent, text_columns=2, indent="  ")] if spent else []
    body += _on_its_die(request, dies)
    return textwrap.fill(heading, _WIDTH) + "\n" + textwrap.indent("\n".join(body), "   ")


def render(details: dict[str, Any], count: int) -> str:
    """The `count` slowest of each kind."""
    sections = []
    for kind in dict.fromkeys(request["op"] for request in details["slowest"]):
        requests = [request for request in details["slowest"] if request["op"] == kind][:count]
        sections.append(f"The slowest {kind}{'s' * (len(requests) > 1)}")
        sections += [_request(each, rank, details["dies"]) for rank, each in enumerate(requests, 1)]
    return "\n\n".join(sections) or "The drive served no requests."
