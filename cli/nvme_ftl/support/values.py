# SPDX-License-Identifier: MIT
"""Values as a user writes them, in flags, sweeps and studies. Each parser raises BadInput."""

import os
import re
from collections.abc import Callable, Iterable

from .errors import BadInput

_MOST = 2**62 - 1
_VARIABLE = re.compile(r"[A-Za-z_]\w*", re.ASCII)


def whole_number(least: int, most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not (re.fullmatch("[0-9]{1,30}", text) and least <= int(text) <= most):
            raise BadInput(f"'{text}' is not a whole number from {least} to {most}")
        return int(text)

    return parse


count = whole_number(1, _MOST)
seed = whole_number(0, 2**63 - 1)


def variable(text: str) -> str:
    """ "NAME=VALUE", from that or from the NAME of one of our own."""
    name, has_value, _ = text.partition("=")
    if not _VARIABLE.fullmatch(name):
        raise BadInput(f"'{name}' is not a variable's name: use letters, digits and _")
    if name == "OUT":
        raise BadInput("the guest sets OUT itself; --out says where its files go")
    if not has_value and name not in os.environ:
        raise BadInput(f"{name} is not set here. Set it, or write {name}=VALUE.")
    return text if has_value else f"{name}={os.environ[name]}"


def variables(assignments: Iterable[str]) -> dict[str, str]:
    """Refuses two values for one name."""
    chosen: dict[str, str] = {}
    for name, _, value in (each.partition("=") for each in assignments):
        if chosen.setdefault(name, value) != value:
            raise BadInput(f"--env gives {name} two values")
    return chosen
