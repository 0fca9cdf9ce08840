# SPDX-License-Identifier: MIT
"""What a replay feeds the drive: a trace or a generated workload."""

from typing import NamedTuple

from . import units, values
from .errors import BadInput

_MOST_QUEUE_DEPTH = 2**20
_MOST_TIME_SCALE = 1e12


class Load(NamedTuple):
    """Exactly one of `trace` and `workload` is set. The fields are named after the flags."""

    trace: str | None = None
    workload: str | None = None
    queue_depth: int | None = None
    format: str | None = None
    time_unit: str | None = None
    time_scale: float | None = None
    device: str | None = None
    overlay: bool = False
    wrap: bool = False
    no_place: bool = False
    loop: int | None = None
    until_settled: bool = False
    trace_name: str | None = None  # for messages, where `trace` is a copy

    def given(self) -> list[str]:
        return [
            name for name, unset in self._field_defaults.items() if getattr(self, name) is not unset
        ]

    def check(self) -> None:
        """Refuses flags that contradict each other, or that would have no effect."""
        if (self.trace is None) == (self.workload is None):
            raise BadInput("give either a trace or --workload, such as --workload rw=randwrite")
        stray = [name for name in self.given() if name not in ("workload", "queue_depth")]
        if self.workload is not None and stray:
            raise BadInput(f"{flag(stray[0])} applies to a trace, not to --workload")
        if self.queue_depth and self.time_scale is not None:
            raise BadInput("--queue-depth ignores arrival times, so --time-scale would do nothing")

    def replayer_arguments(self) -> list[str]:
        arguments = []
        for name in self.given():
            value = getattr(self, name)
            if name == "time_unit":
                arguments.append(f"--time-unit-ns={units.TIME_UNITS_NS[value]}")
            else:
                arguments.append(flag(name) if value is True else f"{flag(name)}={value}")
        return arguments


def flag(field: str) -> str:
    return "--" + field.replace("_", "-")


parse_queue_depth = values.whole_number(1, _MOST_QUEUE_DEPTH)


def parse_time_scale(text: str) -> float:
    try:
        if 0 < float(text) <= _MOST_TIME_SCALE:
            return float(text)
    except ValueError:
        pass
    raise BadInput(f"'{text}' is not a factor above 0, such as 0.5")
