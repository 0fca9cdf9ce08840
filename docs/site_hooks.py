# SPDX-License-Identifier: MIT
"""Adapts the manual, which is written to be read in a checkout, to the site that MkDocs builds."""

import re
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parent
_LINK = re.compile(r"\[([^\]]+)\]\((?!http)([^)#]+)[^)]*\)")


def on_config(config: Any) -> None:
    """Takes the site's menu from the tables of the index."""
    config.nav = [{"Contents": "README.md"}]
    for part in (DOCS / "README.md").read_text().split("\n## ")[1:]:
        rows = re.findall(r"^\| \[(.+?)\]\((.+?)\)", part, re.MULTILINE)
        if rows:
            config.nav.append({part.partition("\n")[0]: [{title: path} for title, path in rows]})


def on_page_markdown(markdown: str, page: Any, **_: Any) -> str:
    """Makes each link to a file outside the manual into that file's path in the checkout."""

    def replace(link: re.Match[str]) -> str:
        target = (Path(page.file.abs_src_path).parent / link[2]).resolve()
        if target.is_relative_to(DOCS) or not target.exists():  # MkDocs reports a missing one
            return link[0]
        path = f"`{target.relative_to(DOCS.parent)}`"
        return path if link[1].strip("`") in path else f"{link[1]} ({path})"

    # In a table, GitHub needs a backslash before a bar in code, and MkDocs would show it.
    markdown = re.sub(r"`[^`\n]*`", lambda code: code[0].replace("\\|", "|"), markdown)
    return _LINK.sub(replace, markdown)
