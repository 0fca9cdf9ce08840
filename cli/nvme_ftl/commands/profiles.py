# SPDX-License-Identifier: MIT
"""`profiles`: the built-in profiles, and the keys that a profile may hold."""

import argparse
import json
import textwrap
from typing import Any

from ..drive import replayer
from ..support import table

_WIDTH = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--keys", action="store_true", help="list every key, with range and help")
    parser.add_argument("--json", action="store_true", help="print profiles and keys as JSON")


def _key(option: dict[str, Any]) -> str:
    if "choices" in option:
        values = ", ".join(option["choices"])
    elif "min" in option:
        values = f"{option['min']} to {option['max']}"
    else:
        values = "on, off"
    text = f"{option['help']} Values: {values}."
    if "applies" in option:
        text += f" Applies {option['applies']}."
    body = textwrap.fill(text, _WIDTH, initial_indent=" " * 4, subsequent_indent=" " * 4)
    return f"{option['key']} = {option['default']}\n{body}"


def run(args: argparse.Namespace) -> int:
    text = replayer.call("catalog")
    catalog = json.loads(text)
    if args.json:
        print(text.rstrip())
    elif args.keys:
        print("Each key, with the value that it has where a profile leaves it out.\n")
        print("\n".join(map(_key, catalog["options"])))
    else:
        print(
            table.render([[p["name"], p["summary"]] for p in catalog["profiles"]], text_columns=2)
        )
    return 0
