# SPDX-License-Identifier: MIT
"""Makes an operation's options into flags, and the parsed flags into its arguments."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, NamedTuple

from ..support import option
from ..support.option import Option
from ..support.progress import warn


class Printing(NamedTuple):
    """Printing."""

    json: Annotated[bool, Option("", "print the result alone, as JSON", is_common=True)] = False


def folder(help_text: str) -> Option:
    """Declares an operand DIR, which must be given."""
    return Option("DIR", help_text, Path, is_operand=True, is_required=True)


class _Store(argparse._StoreAction):
    """A repeated flag warns, and its last value wins, so a script can override its defaults."""

    is_once = False  # as in Option: a second value is refused

    def __call__(
        self, parser: argparse.ArgumentParser, args: Any, value: Any, flag: Any = None
    ) -> None:
        earlier = getattr(args, self.dest)
        if earlier not in (None, value):
            if self.is_once:
                parser.error(f"{flag} is given twice, as '{earlier}' and '{value}'. Give it once")
            warn(f"{flag} is given twice; only the last one counts")
        super().__call__(parser, args, value, flag)


class _StoreOnce(_Store):
    is_once = True


class _Append(argparse._AppendAction):
    """Gathers a flag's values, and warns if --set gives one key two of them."""

    def __call__(
        self, parser: argparse.ArgumentParser, args: Any, value: Any, flag: Any = None
    ) -> None:
        key = value.partition("=")[0].strip()
        for earlier in (getattr(args, self.dest) or ()) if flag == "--set" else ():
            if earlier != value and earlier.partition("=")[0].strip() == key:
                warn(f"{flag} {earlier} is overridden by {flag} {value}")
        super().__call__(parser, args, value, flag)


class _NextDrive(argparse.Action):
    """Sets the drive's flags so far aside, so that those that follow start afresh."""

    def __call__(self, _parser: object, args: argparse.Namespace, *_: object) -> None:
        args.earlier_drives = [*args.earlier_drives, _texts_by_keyword(args, self.const)]
        for each in self.const:
            setattr(args, each.keyword, None)


def _argparse_keywords(each: Option) -> dict[str, Any]:
    """Returns add_argument()'s keywords. Values stay text, and one that is not given is None."""
    settings: dict[str, Any] = {"help": each.help.replace("%", "%%"), "default": None}
    if not each.metavar:  # a switch
        return settings | {"action": "store_const", "const": "on"}
    settings |= {"choices": each.choices} if each.choices else {"metavar": each.metavar}
    if each.is_operand:
        return settings | {"nargs": "*" if each.gather else None if each.is_required else "?"}
    settings |= {} if each.bare is None else {"nargs": "?", "const": each.bare}
    action = _Append if each.gather else _StoreOnce if each.is_once else _Store
    return settings | {"action": action, "required": each.is_required}


def add_one(parser: argparse._ActionsContainer, each: Option) -> None:
    parser.add_argument(each.keyword if each.is_operand else each.flag, **_argparse_keywords(each))


def add(parser: argparse.ArgumentParser, operation: Callable[..., Any]) -> None:
    """Adds a flag for each option. A group's heading is the first line of its docstring."""
    added: set[str] = set()  # two groups may share an option
    for parameter in option.parameters(operation):
        group = parser.add_argument_group(parameter.group.__doc__.splitlines()[0].rstrip("."))
        for each in (each for each in parameter.options if each.keyword not in added):
            added.add(each.keyword)
            if each.is_command:  # argparse would mix its words up with other operands
                group.description = f"{each.metavar}: {each.help}"
                parser.set_defaults(**{each.keyword: None})
                continue
            add_one(group, each)
        if parameter.is_list:
            group.add_argument(
                "--next-drive",
                action=_NextDrive,
                nargs=0,
                const=parameter.options,
                dest="earlier_drives",
                default=[],
                help="the drive flags after this describe another drive: /dev/nvme1n1, and so on",
            )


def _texts_by_keyword(args: argparse.Namespace, options: list[Option]) -> dict[str, list[str]]:
    values = {each.keyword: getattr(args, each.keyword) for each in options}
    return {
        keyword: value if isinstance(value, list) else [] if value is None else [value]
        for keyword, value in values.items()
    }


def arguments(args: argparse.Namespace, operation: Callable[..., Any]) -> dict[str, Any]:
    """Builds the operation's groups. `args` holds the last drive's flags, after --next-drive."""
    given = _texts_by_keyword(args, [*option.by_keyword(operation).values()])
    drives: list[dict[str, list[str]]] = [*vars(args).get("earlier_drives", []), given]
    return option.arguments(operation, given | drives[0], drives[1:])
