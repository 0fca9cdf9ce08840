# SPDX-License-Identifier: MIT
"""Values of flags as a user writes them. Each parser suits argparse's `type`."""

import argparse
import re
from collections.abc import Callable

from . import units

_MOST = 2**62 - 1


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (re.fullmatch("[0-9]{1,30}", text) and least <= int(text) <= most):
            raise argparse.ArgumentTypeError(
                f"'{text}' is not a whole number from {least} to {most}"
            )
        return int(text)

    return parse


count = whole_number(1, _MOST)
seed = whole_number(0, 2**63 - 1)


def time_ns(text: str) -> int:
    """Exact, and above 0."""
    if parts := re.fullmatch(r"(\d{1,30})(?:\.(\d{1,30}))? ?(ns|us|ms|s)", text, re.ASCII):
        fraction = parts[2] or ""
        scaled = int(parts[1] + fraction) * units.TIME_UNITS_NS[parts[3]]
        whole_ns, rest = divmod(scaled, 10 ** len(fraction))
        if not rest and 1 <= whole_ns <= _MOST:
            return int(whole_ns)
    raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 1.5ms, in whole nanoseconds")


def window_ns(text: str) -> list[int]:
    times = [time.strip() for time in text.split(",")]
    ends_ns = [
        0 if re.fullmatch(r"0+(\.0+)? ?([mun]?s)?", time) else time_ns(time) for time in times
    ]
    if len(ends_ns) != 2 or ends_ns[0] >= ends_ns[1]:
        raise argparse.ArgumentTypeError(f"'{text}' is not two rising times, such as 1.5s,1510ms")
    return ends_ns


def power_cut(text: str) -> str:
    """As the device's `power-cut` property wants it."""
    if ":" not in text:
        return f"{time_ns(text)}ns"
    parts = re.fullmatch(r"(write|flush):(\d{1,30})", text, re.ASCII)
    if not (parts and 1 <= int(parts[2]) <= _MOST):
        raise argparse.ArgumentTypeError(f"'{text}' is not write:N or flush:N, with N from 1")
    return f"{parts[1]}:{int(parts[2])}"
