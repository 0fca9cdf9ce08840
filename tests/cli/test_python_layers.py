# SPDX-License-Identifier: MIT
"""The package without its command line: it prints nothing, and installs nothing."""

import ast

import pytest
from cli_support import CHECKOUT

from nvme_ftl.support import packages
from nvme_ftl.support.errors import RunFailed

PACKAGE = CHECKOUT / "cli/nvme_ftl"
COMMAND_LINES_OWN = {
    "print",
    "argparse",
    "tqdm",
    ".commands",
    "sys.stdout",
    "sys.stderr",
    "sys.argv",
}


def test_a_missing_package_is_named_and_not_installed(monkeypatch):
    monkeypatch.setattr(packages, "missing", list)
    with pytest.raises(RunFailed, match="gcc: a reason"):
        packages.ensure({"gcc": "a reason"})


def names_in(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name | ast.Attribute):
            yield ast.unparse(node)
        elif isinstance(node, ast.alias):
            yield node.name
        elif isinstance(node, ast.ImportFrom):
            yield "." * bool(node.level) + (node.module or "").partition(".")[0]


def test_only_the_command_line_prints_or_parses_flags():
    command_line = {PACKAGE / "__main__.py", *(PACKAGE / "commands").rglob("*.py")}
    used = {
        path: COMMAND_LINES_OWN & {*names_in(path.read_text())} for path in PACKAGE.rglob("*.py")
    }
    used[PACKAGE / "searches/worker.py"] -= {
        "print",
        "sys.stdout",
        "sys.stderr",
        "sys.argv",
    }  # a program
    assert set().union(*(used[path] for path in command_line)) == COMMAND_LINES_OWN
    assert {path: names for path, names in used.items() if names and path not in command_line} == {}


def test_a_folder_imports_only_those_before_it():
    order = [
        "support",
        "building",
        "drive",
        "results",
        "load",
        "guest",
        "searches",
        "api",
        "commands",
    ]
    for path in PACKAGE.glob("*/**/*.py"):
        parts = path.relative_to(PACKAGE).parts
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.ImportFrom) and node.level == len(parts):
                imported = (node.module or node.names[0].name).partition(".")[0]
                assert imported in order[: order.index(parts[0])], path
