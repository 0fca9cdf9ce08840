# SPDX-License-Identifier: MIT
"""The manual keeps up with the product."""

import re
import runpy

import pytest
from cli_support import CHECKOUT, replay

DOCS = CHECKOUT / "docs"
REFERENCE = runpy.run_path(str(DOCS / "make_reference.py"))
SOURCE_SUFFIXES = (".c", ".h", ".py", ".sh", ".ini", ".toml", ".build", ".fio")


@pytest.mark.parametrize("name", REFERENCE["PAGES"])
def test_a_generated_page_is_current(name):
    assert REFERENCE["text_of"](name) == (DOCS / f"reference/{name}.md").read_text(), (
        "run /usr/bin/python3 docs/make_reference.py"
    )


def names(tree):
    for name, value in tree.items():
        yield name
        if isinstance(value, dict) and name != "drive":
            yield from names(value)


def test_every_field_of_a_result_is_described():
    text = (DOCS / "reference/results.md").read_text() + (DOCS / "model/timing.md").read_text()
    described = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))
    assert set(names(replay("--workload=rw=write,number_ios=1"))) - described == set()


def prose(page):
    """Without its examples, whose comments look like titles."""
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def test_every_link_leads_somewhere():
    for page in [*CHECKOUT.glob("*.md"), *DOCS.rglob("*.md")]:
        for target, anchor in links(page):
            assert target.exists(), (page, target)
            assert not anchor or anchor in anchors(target), (page, anchor)


def test_every_page_is_in_a_folder_and_in_the_index():
    index = DOCS / "README.md"
    pages = set(DOCS.rglob("*.md")) - {index}
    assert pages - {target for target, _ in links(index)} == set()
    assert all(page.parent != DOCS for page in pages)


def test_every_page_that_the_code_names_exists():
    tops = [top for top in CHECKOUT.iterdir() if top.name != "build" and top.name[0] != "."]
    files = [path for top in tops for path in top.rglob("*") if path.suffix in SOURCE_SUFFIXES]
    named = {name for path in files for name in re.findall(r"docs/[\w/-]+\.md", path.read_text())}
    assert named
    assert [name for name in named if not (CHECKOUT / name).exists()] == []
