# SPDX-License-Identifier: MIT
"""The pages on the code name files that exist, and their program prints what they say."""

import re
import subprocess

import pytest
from cli_support import CHECKOUT

from nvme_ftl.building import core

DOCS = CHECKOUT / "docs"


@pytest.mark.parametrize("name", ["architecture", "write-path", "gc-bound", "new-scheme"])
def test_every_file_that_a_page_names_exists(name):
    text = (DOCS / f"internals/{name}.md").read_text()
    paths = re.findall(r"`([\w-]+/[\w./-]*)`", text)
    assert paths
    tops = (CHECKOUT, CHECKOUT / "ftl-core")
    assert [path for path in paths if not any((top / path).exists() for top in tops)] == []


def test_the_c_librarys_first_program_prints_what_its_page_shows(tmp_path):
    page = (DOCS / "guides/c-library.md").read_text()
    program, shown = re.findall(r"^```\w*\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    (tmp_path / "first.c").write_text(program)
    build = core.build()
    flags = [f"-I{CHECKOUT}/ftl-core/include", build.library, f"-Wl,-rpath,{build.library_dir}"]
    subprocess.run(["cc", "-Wall", "-Werror", "first.c", *flags], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "a.out"], text=True) == shown
