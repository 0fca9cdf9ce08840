# SPDX-License-Identifier: MIT
"""A slow request in words: where its time went, and the chain of work that it waited for."""

import itertools
import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ...support import table, units
from .. import faults

_CAUSES = {
    "cell": "in the cells, for its own work",
    "bus": "on the channel, for its own data",
    "host_io": "behind other requests",
    "gc": "behind garbage collection, or waiting for it to free space",
    "map": "on or behind translation pages, or recovery after a power cut",
    "buffer": "waiting for room in the write buffer",
    "controller": "in the controller",
    "link": "on the host link",
    "reclaim": "behind read reclaim or refresh",
}
_CLASSES = {"gc": "GC", "map": "the map", "host": "host I/O"}
# A zoned drive has no GC and no translation pages. Their causes stand for its own work.
_ZONED_CAUSES = {
    "gc": "on or behind the padding of a finished zone, or the erases that a reset left",
    "map": "on or behind the zones' journal, or recovery after a power cut",
    "controller": "in the controller, which also unmaps a zone that is reset",
}
_ZONED_CLASSES = {"gc": "a zone's padding", "map": "the zones' journal", "host": "host I/O"}
_COMMIT_CAUSES = {
    "map": "on or behind a flush's commit of the map's journal, translation pages, or recovery"
}
_HELD = "power cap"
_PURPOSES = {
    "journal": "a flush's commit of the map's journal",
    "word line": "a flush's padding of open word lines",
    "read-ahead": "read-ahead",
    "retry": "retries at other read voltages",
    "reclaim": "read reclaim",
    "refresh": "the refresh of old data",
    "parity": "parity across dies",
    "rebuild": "rebuilding a page from its stripe",
    _HELD: "a wait for power, under a cap or for heat",
}
_MOST_STEPS = 8
_PLURALS = {"flush": "flushes", "write_zeroes": "write_zeroes", "zone_finish": "zone_finishes"}
_WIDTH = 100

Command = dict[str, Any]
Dies = Sequence[dict[str, Any]]


class _Step(NamedTuple):
    start_ns: int
    end_ns: int
    place: str
    words: str
    is_own: bool = False
    who: str = ""


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def _whole_commands(phases: Sequence[Command]) -> list[Command]:
    """Joins the bus and cell phases of each command. A wait for power stays apart, before it."""
    commands = []
    for _, group in itertools.groupby(phases, lambda phase: phase["command"]):
        parts = list(group)
        if waits := [part for part in parts if part.get("purpose") == _HELD]:
            commands.append(waits[0] | {"end_ns": waits[-1]["end_ns"]})
            parts = parts[parts.index(waits[-1]) + 1 :]
        if not parts:
            continue
        own = [part for part in parts if part["own"]]
        whole = {
            "start_ns": parts[0]["start_ns"],
            "end_ns": parts[-1]["end_ns"],
            "planes": max(part["planes"] for part in parts),
        }
        commands.append((own or parts)[0] | whole)
    return commands


def _is_copying(command: Command) -> bool:
    return bool(command["class"] == "gc" and command["kind"] != "erase" and not command["is_zoned"])


def _activity(command: Command) -> object:
    """Neighbours with the same activity make one line."""
    kind = _is_copying(command) or command["kind"]
    return command["own"], command["class"], command.get("flow"), command.get("purpose"), kind


def _who(command: Command) -> str:
    if command.get("purpose") in _PURPOSES:
        return _PURPOSES[command["purpose"]]
    is_of_flow = command["class"] == "host" and "flow" in command
    if is_of_flow:
        return f"the flow {command['flow']}"
    if command["is_zoned"] and command["kind"] == "erase":
        return "the erasing of reset zones"
    return (_ZONED_CLASSES if command["is_zoned"] else _CLASSES)[command["class"]]


def _words(commands: Sequence[Command]) -> str:
    first = commands[0]
    amounts: Counter[str] = Counter()
    for command in commands:
        amounts[command["kind"]] += command["planes"]
    work = ", ".join(_count(number, kind) for kind, number in sorted(amounts.items(), reverse=True))
    who = _who(first)
    if first.get("purpose") in _PURPOSES:
        return f"{who}: {work}"
    if first["kind"] == "erase":
        which = f"block {first['block']}" if len(commands) == 1 else f"{len(commands)} blocks"
        where = f" in each of {first['planes']} planes" if first["planes"] > 1 else ""
        if first["is_zoned"]:
            return f"the drive erased {which}{where}, which a reset had left"
        return f"{who} erased {which}{where}"
    if first["own"] and first["class"] == "map" and not first["is_zoned"]:
        return f"translation pages, for its own map entry: {work}"
    if first["own"] and first["class"] != "map":
        if len(commands) > 1:
            return f"its own work: {work}"
        return f"its own {first['kind']}, of block {first['block']} page {first['page']}"
    return f"GC copied pages: {work}" if _is_copying(first) else f"{who}: {work}"


def _place(commands: Sequence[Command], dies: Dies) -> str:
    used = {command["die"] for command in commands}
    if len(used) > 1:
        return f"{len(used)} dies"
    return "channel {channel} way {way} die {die}".format(**dies[used.pop()])


def _steps(request: dict[str, Any], dies: Dies) -> Iterator[_Step]:
    seen = set()
    phases = [phase | {"is_zoned": request["is_zoned"]} for phase in request["phases"]]
    for _, group in itertools.groupby(_whole_commands(phases), _activity):
        commands = list(group)
        first = commands[0]
        start_ns = max(first["start_ns"], first["reached_ns"])
        words = _words(commands)
        if first["command"] in seen:
            words += " (resumed)"
        elif first["start_ns"] < start_ns:
            words += " (begun earlier)"
        seen |= {each["command"] for each in commands if each.get("purpose") != _HELD}
        place, who = _place(commands, dies), _who(first)
        yield _Step(start_ns, commands[-1]["end_ns"], place, words, first["own"], who)


def _as_one(stretch: Sequence[_Step]) -> _Step:
    times_ns: Counter[str] = Counter()
    for step in stretch:
        times_ns[step.who] += step.end_ns - step.start_ns
    shares = (f"{who} {ns / times_ns.total():.0%}" for who, ns in times_ns.most_common())
    words = f"{len(stretch):,} shorter steps: {', '.join(shares)}"
    return _Step(stretch[0].start_ns, stretch[-1].end_ns, "…", words)


def _weightiest(steps: Sequence[_Step]) -> Iterator[_Step]:
    """The request's own and the longest, with one step for each stretch of the others."""
    ranked = sorted(steps, key=lambda step: (not step.is_own, step.start_ns - step.end_ns))
    for is_shown, group in itertools.groupby(steps, set(ranked[:_MOST_STEPS]).__contains__):
        stretch = list(group)
        yield from stretch if is_shown or len(stretch) == 1 else [_as_one(stretch)]


def _chain(request: dict[str, Any], dies: Dies) -> list[str]:
    arrival_ns = request["arrival_ns"]
    steps = list(_weightiest(list(_steps(request, dies))))
    if request["is_cut_short"]:
        until_ns = steps[0].start_ns if steps else arrival_ns + request["latency_ns"]
        words = "earlier waits, which are not traced"
        if request["follows_recovery"]:
            words = "recovery after a power cut"
        steps.insert(0, _Step(arrival_ns, until_ns, "…", words))
    if not steps:
        return ["It waited for no flash operation."]
    rows = [
        [
            f"+{units.duration(step.start_ns - arrival_ns)}",
            f"for {units.duration(step.end_ns - step.start_ns)}",
            step.place,
            step.words,
        ]
        for step in steps
    ]
    return ["What it waited for, in order:", table.render(rows, text_columns=4, indent="  ")]


def plural(kind: str) -> str:
    return _PLURALS.get(kind, f"{kind}s")


def of_request(request: dict[str, Any], details: dict[str, Any], label: str = "") -> str:
    request = request | {name: details.get(name, False) for name in ("is_zoned", "has_commits")}
    extent = f" of {units.size(request['size_bytes'])} at offset {request['offset_bytes']:,}"
    whose = f", of the flow {request['flow']}," if "flow" in request else ""
    heading = (
        f"{label}A {request['op']}{extent if request['size_bytes'] else ''}{whose} arrived at "
        f"{request['arrival_ns'] / 1e9:.6f} s and took {units.duration(request['latency_ns'])}:"
    )
    fault = request.get("fault", {"spec": "", "added_ns": 0})
    causes_ns = request["causes_ns"] | {"fault": fault["added_ns"]}
    waking = request.get("waking", {"state": 0, "ns": 0})
    causes_ns["waking"] = waking["ns"]
    causes_ns["controller"] -= fault["added_ns"] + waking["ns"]
    ranked = sorted(causes_ns.items(), key=lambda cause: -cause[1])
    causes = _CAUSES | (_ZONED_CAUSES if request["is_zoned"] else {})
    causes["fault"] = f"added by the fault {faults.name_of(fault['spec'])}"
    causes["waking"] = f"waking the drive from power state {waking['state']}"
    if details.get("has_caps"):
        causes["controller"] += ", or held by it to keep to a power cap or a temperature"
    causes |= _COMMIT_CAUSES if request["has_commits"] else {}
    spent = [[units.duration(ns), causes.get(cause, cause)] for cause, ns in ranked if ns]
    body = [table.render(spent, text_columns=2, indent="  ")] if spent else []
    if fault["spec"] and not fault["added_ns"]:
        body.append(f"The fault {faults.name_of(fault['spec'])} struck it.")
    body += [*request.get("owners", ()), *_chain(request, details["dies"])]
    return textwrap.fill(heading, _WIDTH) + "\n" + textwrap.indent("\n".join(body), "   ")


def _sections(
    slowest: list[dict[str, Any]], details: dict[str, Any], count: int, where: str
) -> Iterator[str]:
    for kind in dict.fromkeys(request["op"] for request in slowest):
        requests = [request for request in slowest if request["op"] == kind][:count]
        yield f"The slowest {plural(kind) if len(requests) > 1 else kind}{where}"
        yield from (of_request(each, details, f"{rank}. ") for rank, each in enumerate(requests, 1))


def render(details: dict[str, Any], count: int) -> str:
    """The `count` slowest of each kind: of the whole run, and then of each phase."""
    sections = [*_sections(details["slowest"], details, count, "")]
    for phase in details.get("phases", ()):
        where = f" of the phase {phase['name']}"
        sections += _sections(phase["slowest"] or [], details, count, where)
    return "\n\n".join(sections) or "The drive served no requests."
