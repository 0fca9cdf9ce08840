# SPDX-License-Identifier: MIT
"""docs/new-scheme.md, followed in a copy of the checkout."""

import re
import shutil
import subprocess

from cli_support import CHECKOUT

PAGE = (CHECKOUT / "docs/new-scheme.md").read_text()
# The first block adds the scheme and tests it, and the second plants the bug.
ADD, PLANT = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)[:2]


def shell(script, folder):
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, capture_output=True, text=True, check=False
    )


def test_the_tutorials_scheme_conforms_and_a_planted_bug_does_not(tmp_path):
    assert len((CHECKOUT / "examples/scheme/radix.c").read_text().splitlines()) < 200
    copy = tmp_path / "checkout"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns("build", ".*", "__pycache__"))

    added = shell(ADD, copy)
    assert added.returncode == 0, added.stdout + added.stderr
    assert re.search(r"tests\s+2\s+2\s+2\s+0", added.stdout)

    planted = shell(PLANT, copy)
    assert planted.returncode != 0
    assert re.search(r"with seed \d+ and .*ftl.scheme=radix", planted.stderr), planted.stderr
