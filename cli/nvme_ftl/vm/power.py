# SPDX-License-Identifier: MIT
"""When to cut the power, as a user writes it."""

import argparse
import re
from fractions import Fraction

from .. import units

_MAX_NUMBER = 2**62 - 1


def parse_time(text: str) -> int:
    """In nanoseconds."""
    if parts := re.fullmatch(r"(\d+(?:\.\d+)?) ?(ns|us|ms|s)", text, re.ASCII):
        time_ns = Fraction(parts[1]) * units.TIME_UNITS_NS[parts[2]]
        if time_ns.denominator == 1 and 1 <= time_ns <= _MAX_NUMBER:
            return int(time_ns)
    raise argparse.ArgumentTypeError(f"'{text}' is not a time such as 1.5ms, in whole nanoseconds")


def parse_cut(text: str) -> str:
    """As the device's `power-cut` property wants it."""
    if ":" not in text:
        return f"{parse_time(text)}ns"
    parts = re.fullmatch(r"(write|flush):(\d+)", text, re.ASCII)
    if not (parts and 1 <= int(parts[2]) <= _MAX_NUMBER):
        raise argparse.ArgumentTypeError(f"'{text}' is not write:N or flush:N, with N from 1")
    return f"{parts[1]}:{int(parts[2])}"
