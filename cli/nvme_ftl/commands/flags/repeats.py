# SPDX-License-Identifier: MIT
"""A flag that is given twice never loses its first value in silence."""

import argparse
from typing import Any

from ...support.progress import warn

# These name work to do or to check, so leaving one out would give figures of something else.
_ONLY_ONCE = ("--fio", "--script", "--check", "--baseline")


class _Store(argparse._StoreAction):
    """The last value wins, so that a script can override its own defaults."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: Any, value: Any, flag: Any = None
    ) -> None:
        given = vars(args).setdefault("given_flags", set())
        earlier = getattr(args, self.dest)  # --next-drive puts the default back
        if flag in given and earlier not in (None, value):
            if flag in _ONLY_ONCE:
                parser.error(f"{flag} is given twice, as '{earlier}' and '{value}'. Give it once")
            warn(f"{flag} is given twice; only the last one counts")
        given.add(flag)
        super().__call__(parser, args, value, flag)


class _Append(argparse._AppendAction):
    def __call__(
        self, parser: argparse.ArgumentParser, args: Any, value: Any, flag: Any = None
    ) -> None:
        for earlier in getattr(args, self.dest) if flag == "--set" else ():
            if earlier != value and _name(earlier) == _name(value):
                warn(f"{flag} {earlier} is overridden by {flag} {value}")
        super().__call__(parser, args, value, flag)


def _name(assignment: object) -> str:
    return str(assignment).partition("=")[0].strip()


def watch(parser: argparse.ArgumentParser) -> None:
    """Call it before adding the flags."""
    for name, action in ((None, _Store), ("store", _Store), ("append", _Append)):
        parser.register("action", name, action)
