# SPDX-License-Identifier: MIT
"""`profiles`: the built-in profiles, and the keys that a profile may hold."""

import json
import textwrap
from typing import Annotated, Any, NamedTuple

from ..drive import replayer
from ..support import table
from ..support.option import Option

_WIDTH = 100


class _Listing(NamedTuple):
    """What to list."""

    keys: Annotated[bool, Option("", "list every key, with range and help")] = False
    json: Annotated[bool, Option("", "print profiles and keys as JSON")] = False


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


def run(listing: _Listing) -> int:
    text = replayer.call("catalog")
    catalog = json.loads(text)
    if listing.json:
        print(text.rstrip())
    elif listing.keys:
        print("Each key, with the value that it has where a profile leaves it out.\n")
        print("\n".join(map(_key, catalog["options"])))
    else:
        print(
            table.render([[p["name"], p["summary"]] for p in catalog["profiles"]], text_columns=2)
        )
    return 0
