# SPDX-License-Identifier: MIT
"""Prints the page of keys: /usr/bin/python3 docs/make_keys.py >docs/reference/keys.md"""

import itertools
import json
import subprocess
from pathlib import Path
from typing import Any

_LAUNCHER = Path(__file__).resolve().parents[1] / "nvme-ftl"
_OPENING = """# Keys

Each key of a [profile](../guides/profiles.md), with the value that it has where a profile leaves it out.
A key marked *fixed* cannot be changed on an [image](../guides/images.md). `./nvme-ftl profiles --keys` gives
the ranges too. `docs/make_keys.py` writes this page from the option table."""


def _row(option: dict[str, Any]) -> str:
    text = option["help"]
    if 0 < len(option.get("choices", ())) < 20:
        text += " One of " + ", ".join(f"`{name}`" for name in option["choices"]) + "."
    if "applies" in option:
        text += f" Applies {option['applies']}."
    if option["fixed"]:
        text += " *Fixed.*"
    return f"| `{option['key']}` | `{option['default']}` | {text} |"


def main() -> None:
    catalog = json.loads(subprocess.check_output([_LAUNCHER, "profiles", "--json"]))
    print(_OPENING)
    for section, options in itertools.groupby(
        catalog["options"], lambda option: option["key"].partition(".")[0]
    ):
        print(f"\n## {section}\n\n| Key | Value | Meaning |\n|---|---|---|")
        print("\n".join(map(_row, options)))


if __name__ == "__main__":
    main()
