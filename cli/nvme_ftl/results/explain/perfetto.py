# SPDX-License-Identifier: MIT
"""The timeline in the Trace Event Format's JSON, which Perfetto and chrome://tracing open."""

import json
from collections.abc import Iterator
from typing import Any

_BUS_TRACK = 0


def _name(kind: str, process: int, track: int, name: str) -> dict[str, Any]:
    """Puts the name in brackets, as Perfetto prints a number after each name."""
    label = {"name": f"[{name}]"}
    return {"ph": "M", "name": f"{kind}_name", "pid": process, "tid": track, "args": label}


def _events(details: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """A channel is a process, and its bus and its dies are that process's threads."""
    dies = details["dies"]
    channels = sorted({die["channel"] for die in dies})
    for channel in channels:
        yield _name("process", channel + 1, _BUS_TRACK, f"channel {channel}")
        yield _name("thread", channel + 1, channel + 1, "bus")
    # Thread numbers are unique over all processes, as in a real system.
    tracks = [len(channels) + 1 + index for index in range(len(dies))]
    for die, track in zip(dies, tracks, strict=True):
        yield _name("thread", die["channel"] + 1, track, f"way {die['way']} die {die['die']}")
    for phase in details["timeline"]["phases"]:
        die = dies[phase["die"]]
        process = die["channel"] + 1
        is_held = phase.get("purpose") == "power cap"
        yield {
            "ph": "X",
            "name": f"{phase['class']} {phase['kind']}" + ", waiting for power" * is_held,
            "cat": phase["class"],
            "pid": process,
            "tid": process if phase["phase"] == "bus" else tracks[phase["die"]],
            "ts": phase["start_ns"] / 1000,
            "dur": (phase["end_ns"] - phase["start_ns"]) / 1000,
            "args": {"way": die["way"], "die": die["die"]}
            | {name: phase[name] for name in ("block", "page", "planes")},
        }


def render(details: dict[str, Any]) -> str:
    lines = ",\n".join(map(json.dumps, _events(details)))
    return f'{{"displayTimeUnit": "ns", "traceEvents": [\n{lines}\n]}}\n'
