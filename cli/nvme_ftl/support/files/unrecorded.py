# SPDX-License-Identifier: MIT
"""Finds our files in a folder from before there were manifests, by what they start with.

Nothing shows whether the user has since changed them, so they are set aside and never removed.
"""

import glob
import re
from collections.abc import Iterator
from pathlib import Path

_START_BYTES = 600
_JSON = rb'\{\s*"format": 1,\s*"%s":'
# A file, how it starts, and the names that came with it and have no mark of their own.
_MARKED = (
    ("result.json", _JSON % b"drive", ("details.json", "timeline.json")),
    ("compare.json", _JSON % b"baseline", ("compare.csv",)),
    ("figures.json", _JSON % b"study", ("figures.csv", "figures.md")),
    ("crash-test.json", rb'\{\s*"format": 1,', ("work", "uncut", "cut-*ns*")),
    ("recording.txt", rb"nvme-ftl-record ", ()),
    ("report.html", rb"<!DOCTYPE html>.*<title>nvme-ftl: ", ()),
    ("[123]-*.fio", rb"# .*THIS DESTROYS ALL DATA ON THE DRIVE. It names none", ()),
    ("*.ini", rb"# .*, fitted to fio's measurements by `nvme-ftl calibrate`", ()),
)
_OF_A_GUEST = (
    "console.log", "guest", "fio.json", "cpus.json", "lateness.json", "owners.json", "nvme[1-9]",
    "nvme[12][0-9]",
)  # fmt: skip
_PLOT_SUFFIXES = (".svg", ".csv", ".png", ".pdf")


def _starts_with(path: Path, mark: bytes) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(mark, file.read(_START_BYTES), re.DOTALL))


def _plots(folder: Path, marked: Path) -> Iterator[str]:
    """The stems of those that came with the file."""
    if marked.name == "report.html":
        links = re.findall(r'<a download="([\w-]+)\.csv"', marked.read_text(errors="replace"))
        yield from (f"plots/{name}" for name in links)
    elif marked.name == "figures.json":
        yield from (path.stem for path in folder.glob("*.svg") if _has_every_form(path))
    elif marked.suffix == ".ini":
        yield marked.stem


def _has_every_form(plot: Path) -> bool:
    return all(plot.with_suffix(suffix).exists() for suffix in _PLOT_SUFFIXES)


def names_in(folder: Path) -> list[str]:
    """Returns shell patterns for the files that a command may have left there."""
    names = []
    for pattern, mark, companions in _MARKED:
        for path in (each for each in folder.glob(pattern) if _starts_with(each, mark)):
            names += [glob.escape(path.name), *companions]
            plots = (stem + suffix for stem in _plots(folder, path) for suffix in _PLOT_SUFFIXES)
            names += map(glob.escape, plots)
    if "result.json" in names and (folder / "console.log").exists():
        names += _OF_A_GUEST
    return names
