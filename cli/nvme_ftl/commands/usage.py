# SPDX-License-Identifier: MIT
"""A command's usage line, its --help, which is abridged if it would be long, and its --help-all."""

import argparse

from ..support import option
from . import flags

HELP_FLAGS = ("--help", "--help-all")
_MOST_UNABRIDGED = 16  # options, which take about 35 lines


def line(command: argparse.ArgumentParser) -> str:
    """Returns a usage line with only the operands and required flags. The help has the rest."""
    formatter = argparse.HelpFormatter("%(prog)s [FLAG ...]", width=1000)
    needed = [each for each in command._actions if each.required or not each.option_strings]
    formatter.add_usage(None, needed, [], prefix="")
    return formatter.format_help().strip()


def _short_help(command: argparse.ArgumentParser) -> str:
    """Lists the operands and the common flags. Headings would take a third of the lines."""
    operations = command.get_default("operations")
    options = [each for one in operations for each in option.by_keyword(one).values()]
    if len(options) <= _MOST_UNABRIDGED:
        return command.format_help()
    short = argparse.ArgumentParser(
        command.prog, command.usage, command.description, command.epilog, add_help=False
    )
    group = short.add_argument_group("What most runs need")
    for each in options:
        if each.is_command:
            group.description = f"{each.metavar}: {each.help}"
        elif each.is_common or each.is_operand or each.is_required:
            flags.add_one(group, each)
    left_out = {*command._option_string_actions} - {
        *short._option_string_actions,
        "-h",
        *HELP_FLAGS,
    }
    return f"{short.format_help()}\n--help-all lists {len(left_out)} more flags.\n"


class _ShortHelp(argparse._HelpAction):
    def __call__(self, parser: argparse.ArgumentParser, *_: object) -> None:
        print(_short_help(parser), end="")
        parser.exit()


def add_help_flags(command: argparse.ArgumentParser) -> None:
    short, whole = HELP_FLAGS
    command.add_argument("-h", short, action=_ShortHelp, help="list the flags that most runs need")
    command.add_argument(whole, action="help", help="list every flag")
