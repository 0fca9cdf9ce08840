# SPDX-License-Identifier: MIT
"""Values as a user writes them, in flags, sweeps and studies. Each parser raises BadInput."""

import os
import re
from collections.abc import Callable

from . import units
from .errors import BadInput

_MOST = 2**62 - 1
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_TIME_UNITS_NS = {**units.WRITTEN["time"], "min": 60 * 10**9, "h": 3600 * 10**9, "d": 86400 * 10**9}


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (re.fullmatch("[0-9]{1,30}", text) and least <= int(text) <= most):
            raise BadInput(f"'{text}' is not a whole number from {least} to {most}")
        return int(text)

    return parse


count = whole_number(1, _MOST)
seed = whole_number(0, 2**63 - 1)


def _instant_ns(text: str, least: int) -> int:
    is_zero = units.parse(text, {"": 1}) == 0  # which alone needs no unit
    value = 0 if is_zero else units.parse(text, _TIME_UNITS_NS)
    if value is None or value.denominator != 1 or value < least:
        raise BadInput(f"'{text}' is not a time such as 1.5ms, in whole nanoseconds")
    if value > _MOST:
        raise BadInput(f"'{text}' is beyond the drive's clock, of 146 years")
    return int(value)


def time_ns(text: str) -> int:
    """Exact, and above 0."""
    return _instant_ns(text, least=1)


def window_ns(text: str) -> list[int]:
    ends_ns = [_instant_ns(time.strip(), least=0) for time in text.split(",")]
    if len(ends_ns) != 2 or ends_ns[0] >= ends_ns[1]:
        raise BadInput(f"'{text}' is not two rising times, such as 1.5s,1510ms")
    return ends_ns


def power_cut(text: str) -> str:
    """As the device's `power-cut` property wants it."""
    if ":" not in text:
        return f"{time_ns(text)}ns"
    parts = re.fullmatch(r"(write|flush):(\d{1,30})", text, re.ASCII)
    if not (parts and 1 <= int(parts[2]) <= _MOST):
        raise BadInput(f"'{text}' is not write:N or flush:N, with N from 1")
    return f"{parts[1]}:{int(parts[2])}"


def variable(text: str, flag: str = "--env") -> tuple[str, str]:
    """The name and the value of "NAME=VALUE", or of our own NAME."""
    name, has_value, value = text.partition("=")
    if not _VARIABLE.fullmatch(name):
        raise BadInput(f"{flag}: '{name}' is not a variable's name: use letters, digits and _")
    if name == "OUT":
        raise BadInput(f"{flag}: the guest sets OUT itself; --out says where its files go")
    if not has_value and name not in os.environ:
        raise BadInput(f"{flag}: {name} is not set here. Set it, or write {name}=VALUE.")
    return name, value if has_value else os.environ[name]
