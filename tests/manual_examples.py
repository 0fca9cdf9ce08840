# SPDX-License-Identifier: MIT
"""Reads the examples of a page of the manual, and runs them as a reader would.

A page's `sh` blocks run in order, in one folder. A block with no language shows lines that the
command before it prints, and `...` stands for what was cut. A comment on the line above a block,
such as <!-- test: quick, fails -->, may hold these marks:

    quick         the command also runs without --full
    fails         the command must exit with status 1
    guest         the commands are typed into a guest's shell
    file NAME     the reader saves the block under this name
    skip REASON   the command cannot run in a test
    varies        the output's numbers depend on the host's compiler or on Debian's packages
"""

import os
import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

from cli_support import CHECKOUT, LAUNCHER

PAGES = [
    page
    for page in (CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*/*.md")))
    if page.parent.name != "internals" and page.stem != "benchmarks"  # these are for maintainers
]
MARKS = {"quick", "fails", "guest", "file", "skip", "varies"}
_BLOCK = re.compile(r"^(?:<!-- test: ([^\n]*) -->\n)?```(\w*)\n(.*?)^```$", re.M | re.S)


class Block(NamedTuple):
    marks: dict[str, str]
    language: str
    text: str

    @property
    def is_command(self):
        return self.language == "sh" and "file" not in self.marks

    def runs(self, is_full):
        return self.is_command and "skip" not in self.marks and (is_full or "quick" in self.marks)


def blocks(page):
    for comment, language, text in _BLOCK.findall(page.read_text()):
        marks = dict(mark.partition(" ")[::2] for mark in comment.split(", ") if mark)
        assert marks.keys() <= MARKS, (page, comment)
        yield Block(marks, language, text)


def missing_line(shown, printed):
    """Returns the first of the shown lines that was not printed in its turn, or None."""

    def comparable(line):
        if "varies" in shown.marks:
            line = re.sub(r"[-+x]?\d[\d,.]*(%| ([num]?s|[KMG]i?B)\b)?", "0", line)
            line = " ".join(line.split())
        return line.rstrip()

    remaining = map(comparable, printed.splitlines())
    for line in shown.text.splitlines():
        if line.strip() not in ("", "..."):
            pattern = ".*".join(map(re.escape, comparable(line).split("...")))
            if not any(re.fullmatch(pattern, each) for each in remaining):
                return line
    return None


def prepare(folder: Path):
    """Makes the folder look like the top of a checkout."""
    (folder / "nvme-ftl").symlink_to(LAUNCHER)
    (folder / "examples").symlink_to(CHECKOUT / "examples")


def run(command, folder: Path):
    """Returns what the command printed, on either stream."""
    is_for_guest = "guest" in command.marks
    path = f"{folder}:{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        [LAUNCHER, "shell"] if is_for_guest else ["bash", "-eo", "pipefail", "-c", command.text],
        input=f"set -e\n{command.text}" if is_for_guest else "",
        cwd=folder,
        env=os.environ | {"PATH": path, "PYTHONPATH": str(CHECKOUT / "cli")},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=3600,
        check=False,
    )
    assert done.returncode == int("fails" in command.marks), command.text + done.stdout
    return done.stdout


def follow(page, folder: Path, is_full):
    prepare(folder)
    printed = None
    for block in blocks(page):
        if "file" in block.marks:
            (folder / block.marks["file"]).write_text(block.text)
        elif block.is_command:
            printed = run(block, folder) if block.runs(is_full) else None
        elif not block.language and printed is not None:
            assert missing_line(block, printed) is None, printed
