# SPDX-License-Identifier: MIT
"""Reads keywords as a command reads its flags, so that the two can never differ."""

import argparse
import os
from collections.abc import Callable, Iterator, Mapping
from typing import Any, NoReturn

from ..load.load import flag
from ..support.errors import BadInput
from . import keywords

_IN_NANOSECONDS = ("at", "power_cut", "timeline", "window")
_ONE_LIST = ("timeline", "window", "pareto", "relative_to")  # whose parts go between commas


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(message)


def _is_list(value: object) -> bool:
    return hasattr(value, "__iter__") and not isinstance(value, str | bytes | Mapping)


def _text(value: Any, name: str) -> str:
    if isinstance(value, bool):
        return ("off", "on")[value] if name in ("set", "vary") else str(int(value))
    if _is_list(value):
        return ",".join(_text(each, name) for each in value)
    if isinstance(value, int) and name in _IN_NANOSECONDS:
        return f"{value}ns"
    return os.fsdecode(value) if isinstance(value, os.PathLike | bytes) else str(value)


def _values(name: str, value: Any) -> list[str]:
    if isinstance(value, Mapping):
        parts = [f"{key}={_text(each, name)}" for key, each in value.items()]
    elif _is_list(value):
        parts = [part for each in value for part in _values(name, each)]
    else:
        parts = [_text(value, name)]
    is_one = name in _ONE_LIST or (name == "workload" and isinstance(value, Mapping))
    return [",".join(parts)] if is_one else parts


def _words(given: Mapping[str, Any], known: Any) -> Iterator[str]:
    if unknown := given.keys() - known.__optional_keys__:
        raise TypeError(f"unexpected keyword argument '{min(unknown)}'")
    for name, value in given.items():
        if value is True:
            yield flag(name)
        elif value is not None and value is not False and name not in ("trace", "next_drive"):
            yield from (f"{flag(name)}={each}" for each in _values(name, value))
    more = given.get("next_drive") or ()
    for drive in [more] if isinstance(more, Mapping) else more:
        yield from ("--next-drive", *_words(drive, keywords.Drive))
    if given.get("trace"):
        yield from ("--", *_values("trace", given["trace"]))


def parse(
    add_arguments: Callable[[argparse.ArgumentParser], None], given: Mapping[str, Any], known: Any
) -> argparse.Namespace:
    """`known` is the call's class in `keywords`. Another keyword raises TypeError."""
    parser = _Parser(allow_abbrev=False)
    add_arguments(parser)
    words = list(_words(given, known))
    for name, value in given.items():
        if (
            name not in ("trace", "next_drive")
            and _is_list(value)
            and len(_values(name, value)) > 1
            and not isinstance(parser._option_string_actions[flag(name)], argparse._AppendAction)
        ):
            raise BadInput(f"{name} takes one value, and not a list")
    return parser.parse_args(words)
