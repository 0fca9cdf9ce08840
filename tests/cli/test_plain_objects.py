# SPDX-License-Identifier: MIT
"""The package without its command line: it prints nothing, and installs nothing."""

import ast

import pytest
from cli_support import CHECKOUT, WRITE_NS

from nvme_ftl.drive.drive import Drive
from nvme_ftl.load.load import Load
from nvme_ftl.load.replaying import claim, replay
from nvme_ftl.support import packages
from nvme_ftl.support.errors import BadInput, RunFailed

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


def test_a_load_on_a_drive_gives_a_result_by_field(capfd, tmp_path):
    trace = tmp_path / "trace"
    trace.write_text("a title, which earns a note\n0 0 0 8 0\n")
    with claim(tmp_path / "out") as out:
        result = replay(Drive("textbook"), Load(trace=str(trace)), out)
    assert (result["host.write.latency_ns.max"], result["trace.requests"]) == (WRITE_NS, 1)
    assert (tmp_path / "out/result.json").read_text() == result.text
    assert capfd.readouterr() == ("", "")


def test_bad_input_is_an_exception():
    with pytest.raises(BadInput, match=r"nand\.channels"):
        replay(Drive(settings=["nand.chanels=2"]), Load(workload="rw=write"))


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
    command_line = {
        PACKAGE / "main.py",
        PACKAGE / "__main__.py",
        *(PACKAGE / "commands").rglob("*.py"),
    }
    used = {
        path: COMMAND_LINES_OWN & {*names_in(path.read_text())} for path in PACKAGE.rglob("*.py")
    }
    # The package's calls read their keywords as flags, and run the commands short of printing.
    for path in (PACKAGE / "api").glob("*.py"):
        used[path] -= {"argparse", ".commands"}
    assert set().union(*(used[path] for path in command_line)) == COMMAND_LINES_OWN
    assert {path: names for path, names in used.items() if names and path not in command_line} == {}
