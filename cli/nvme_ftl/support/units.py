# SPDX-License-Identifier: MIT
"""Quantities as people read and write them."""

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fractions import Fraction

TIME_UNITS_NS = {"ns": 1, "us": 10**3, "ms": 10**6, "s": 10**9}
SIZE_UNITS_BYTES = {"B": 1, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30, "TiB": 2**40}
# By dimension, the units that a user may write.
WRITTEN: dict[str | None, Mapping[str, int]] = {
    "time": TIME_UNITS_NS | {"\N{MICRO SIGN}s": 1000, "\N{GREEK SMALL LETTER MU}s": 1000},
    "size": SIZE_UNITS_BYTES | {"kB": 10**3, "MB": 10**6, "GB": 10**9, "TB": 10**12},
    None: {"k": 10**3, "M": 10**6},
}
_QUANTITY = r"([0-9]{1,99}(?:\.[0-9]{1,99})?(?:[eE][-+]?[0-9]{1,2})?)\s*(%|[^\W\d]*)"


def parse(text: str, scales: "Mapping[str, int | Fraction]") -> "Fraction | None":
    """Exactly what a number and one of these units come to; or None. "" is the bare number's."""
    from fractions import Fraction  # slow to import

    parts = re.fullmatch(_QUANTITY, text)
    return Fraction(parts[1]) * scales[parts[2]] if parts and parts[2] in scales else None


def amounts(labels: Sequence[str]) -> list[float] | None:
    """Returns the labels' values, if all are numbers, or all have one kind of unit."""
    fio_sizes = {"k": 2**10, "m": 2**20, "g": 2**30}
    for scales in (
        *WRITTEN.values(),
        {"%": 1},
        {"uW": 1, "mW": 10**3, "W": 10**6},
        {"C": 1},
        fio_sizes,
    ):
        found = [parse(label, {"": 1, **scales}) for label in labels]
        if None not in found:
            return [float(amount or 0) for amount in found]
    return None


def number(value: float) -> str:
    """Four significant digits, and never an exponent."""
    if abs(value) >= 1000:
        return f"{value:,.0f}"
    return f"{value:.4g}" if abs(value) >= 0.001 else f"{value:.9f}".rstrip("0").rstrip(".")


def change(ratio: float) -> str:
    """Spells a ratio as a change in percent, or from ten times on as a factor."""
    return f"x{number(ratio)}" if ratio >= 10 else f"{ratio - 1:+.1%}"


def _scaled(value: float, units: dict[str, int]) -> str:
    fitting = [unit for unit, scale in units.items() if abs(value) >= scale]
    unit = fitting[-1] if fitting else next(iter(units))
    return f"{number(value / units[unit])} {unit}"


def duration(value_ns: float) -> str:
    return _scaled(value_ns, TIME_UNITS_NS)


def size(value_bytes: float) -> str:
    return _scaled(value_bytes, SIZE_UNITS_BYTES)


def dimension(field: str) -> str | None:
    """Whether a result's field holds a "time" or a "size", going by its name."""
    field = re.sub(r"^nvme\d+\.", "", field)  # a further drive's
    if field.startswith("utilisation."):
        return None
    if field.startswith("metrics."):  # a user's "run_time" may be in any unit
        unit = "ns" if ".latency_ns." in field else field.rpartition("_")[2]
        return {"ns": "time", "bytes": "size"}.get(unit)
    parts = field.split(".")
    for part in parts[2:] if parts[0] in ("flows", "phases") else parts:  # a name says nothing
        if part == "ns" or part.rstrip("_234").endswith(("_ns", "_time")):
            return "time"
        if part.endswith(("bytes", "size", "capacity", "map_unit")):
            return "size"
    return None


def spell(field: str, value: object) -> str:
    """A field's value, in the unit that its name implies."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return {"time": duration, "size": size, None: number}[dimension(field)](value)
