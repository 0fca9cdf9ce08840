# SPDX-License-Identifier: MIT
"""The manual's commands run as they are written, and print what their pages show."""

import pytest
from cli_support import CHECKOUT
from manual_examples import PAGES, Block, blocks, follow, missing_line


def name_of(page):
    return page.relative_to(CHECKOUT).as_posix().removeprefix("docs/")


def pages(is_full):
    return [
        pytest.param(page, id=name_of(page))
        for page in PAGES
        if any(
            block.runs(is_full) and is_full != ("quick" in block.marks) for block in blocks(page)
        )
    ]


@pytest.mark.parametrize("page", pages(is_full=False))
def test_a_pages_quick_commands_print_what_it_shows(page, tmp_path):
    follow(page, tmp_path, is_full=False)


@pytest.mark.full
@pytest.mark.parametrize("page", pages(is_full=True))
def test_all_of_a_pages_commands_print_what_it_shows(page, tmp_path):
    follow(page, tmp_path, is_full=True)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_no_page_shows_output_that_goes_unchecked(page):
    is_checked = False
    for block in blocks(page):
        if block.is_command:
            is_checked = block.runs(is_full=True)
        assert block.language or is_checked, block.text


def test_shown_lines_must_be_printed_whole_and_in_order():
    shown = Block({}, "", "took 5 ms\n...\nin ... steps\n")
    assert missing_line(shown, "took 5 ms\nmore\nin two steps\n") is None
    assert missing_line(shown, "took 6 ms\nin two steps\n") == "took 5 ms"
    assert missing_line(shown, "in two steps\ntook 5 ms\n") == "in ... steps"
    varying = shown._replace(marks={"varies": ""})
    assert missing_line(varying, "took 1,600 us\nin two steps\n") is None
    assert missing_line(varying, "lost 5 ms\nin two steps\n") == "took 5 ms"


def test_a_command_that_fails_unexpectedly_fails_its_page(tmp_path):
    page = tmp_path / "page.md"
    page.write_text("```sh\nfalse\ntrue\n```\n")
    with pytest.raises(AssertionError, match="false"):
        follow(page, tmp_path, is_full=True)
