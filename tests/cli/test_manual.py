# SPDX-License-Identifier: MIT
"""The manual keeps up with the product."""

import re
import subprocess
import sys

import pytest
from cli_support import CHECKOUT, LAUNCHER, replay

DOCS = CHECKOUT / "docs"


def test_the_page_of_keys_is_current():
    made = subprocess.check_output([sys.executable, DOCS / "make_keys.py"], text=True)
    assert made == (DOCS / "reference/keys.md").read_text(), "run docs/make_keys.py >docs/reference/keys.md"


def names(tree):
    for name, value in tree.items():
        yield name
        if isinstance(value, dict) and name != "drive":
            yield from names(value)


def test_every_field_of_a_result_is_described():
    text = (DOCS / "reference/results.md").read_text() + (DOCS / "model/timing.md").read_text()
    described = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))
    assert set(names(replay("--workload=rw=write,number_ios=1"))) - described == set()


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_every_link_leads_somewhere_and_every_page_is_in_the_readme():
    readme = CHECKOUT / "README.md"
    for page in [readme, *DOCS.rglob("*.md")]:
        assert page == readme or str(page.relative_to(CHECKOUT)) in readme.read_text()
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            assert not anchor or anchor in anchors(target), (page.name, anchor)


@pytest.mark.parametrize("name", ["guides/compare.md", "guides/report.md"])
def test_a_pages_first_example_prints_what_the_page_shows(name, tmp_path):
    blocks = re.findall(r"^```(\w*)\n(.*?)^```", (DOCS / name).read_text(), re.M | re.S)
    script, shown = (next(text for kind, text in blocks if kind == each) for each in ("sh", ""))
    (tmp_path / "nvme-ftl").symlink_to(LAUNCHER)
    assert shown in subprocess.check_output(["sh", "-ec", script], cwd=tmp_path, text=True)
