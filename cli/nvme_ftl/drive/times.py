# SPDX-License-Identifier: MIT
"""Times in options. The library reads them, so they are written as a profile's are."""

import re

from ..support import values
from ..support.errors import BadInput
from ..support.option import Option
from . import replayer


def instant_ns(text: str) -> int:
    time_ns: int = replayer.ask("time", [f"--time={text}"])["time_ns"]
    return time_ns


def span_ns(text: str) -> int:
    if not (time_ns := instant_ns(text)):
        raise BadInput(f"'{text}' is not a time above 0, such as 1.5ms")
    return time_ns


def _window_ns(text: str) -> list[int]:
    ends = [end.strip() for end in text.split(",")]
    if len(ends) == 2 and (ends_ns := [*map(instant_ns, ends)])[0] < ends_ns[1]:
        return ends_ns
    raise BadInput(f"'{text}' is not two rising times, such as 1.5s,1510ms")


def window(help_text: str) -> Option:
    """Declares an option FROM,TO, whose value is the two times in nanoseconds."""
    spell = "{0[0]}ns,{0[1]}ns".format
    return Option("FROM,TO", help_text, _window_ns, spell=spell, has_parts=True, unit="ns")


def wall_seconds(text: str) -> float:
    """Reads a time, also as timeout(1) does: a bare number is seconds, and `m` is minutes."""
    return span_ns(text + ("s" if text[-1:].isdigit() else "in" * text.endswith("m"))) / 1e9


def power_cut(text: str) -> str:
    """Checks the value of --power-cut, and spells it for the device's property."""
    kind, is_a_command, number = text.partition(":")
    if not is_a_command:
        return f"{span_ns(text)}ns"
    if kind not in ("write", "flush") or not re.fullmatch("0*[1-9][0-9]*", number):
        raise BadInput(f"'{text}' is not write:N or flush:N, with N from 1")
    return f"{kind}:{values.count(number)}"
