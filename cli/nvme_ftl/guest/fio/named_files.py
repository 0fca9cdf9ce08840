# SPDX-License-Identifier: MIT
"""The host's files that a job reads, and the logs that it writes."""

import os
import posixpath
import re
import sys
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from ...building.tree import DATA, Node, host_file
from ...support import text
from ...support.errors import BadInput
from .. import copies, inputs
from .reading import JobFile, Option

_READ = "/job/read"
_LOGS = re.compile(r"write_\w+_log|write_iolog|merge_blktrace_file")
_PATTERN_FILE = re.compile(r"'([^']+)'")
_ENTRY = re.compile(rb"[ \t](read|write|trim)[ \t]+(\d+)[ \t]+(\d+)")


def split_names(value: str) -> list[str]:
    """fio separates them by colons, and a colon in a name is written \\:."""
    return [name.replace("\\:", ":") for name in re.split(r"(?<!\\):", value) if name]


def join_names(names: list[str]) -> str:
    return ":".join(name.replace(":", "\\:") for name in names)


def _find(name: str, option: str, job_file: JobFile) -> Path:
    """Finds a file among --copy and --share, then where fio would look, then beside the job."""
    place = PurePosixPath(copies.HOME, name)
    brought = [
        Path(origin, place.relative_to(destination))
        for given in (*job_file.guest.copies, *job_file.guest.shares)
        for origin, destination in [copies.split("--copy", given)]
        if place.is_relative_to(destination)
    ]
    for path in (*brought, Path(name), job_file.path.parent / name):
        if path.is_file():
            return path
    raise BadInput(
        f"--fio: {option} names {name}, which is not a file here or in {job_file.path.parent}"
    )


def _is_text_iolog(path: Path) -> bool:
    with path.open("rb") as file:
        return text.decode(file.read(32), "replace").startswith("fio version")


def _read_log(path: Path, option: str) -> bytes:
    """A log is a regular file, so it is read whole, with no limit on its length."""
    return inputs.read_text(path, option, path.stat().st_size)


def iolog_targets(value: str, job_file: JobFile) -> list[str] | None:
    """The files and devices in these logs. None if one is a blktrace, which has only numbers."""
    names: list[bytes] = []
    for path in (_find(name, "read_iolog", job_file) for name in split_names(value)):
        if not _is_text_iolog(path):
            return None
        names += re.findall(rb"(\S+) add[ \t]*\n", _read_log(path, "read_iolog"))
    return [*map(os.fsdecode, dict.fromkeys(names))]


def unwritten_reads(value: str, job_file: JobFile) -> range | None:
    """From the first to the last byte that the logs read before they write it. None if unknown."""
    written: set[bytes] = set()
    start, end = sys.maxsize, 0
    for path in (_find(name, "read_iolog", job_file) for name in split_names(value)):
        if not _is_text_iolog(path):
            return None
        for entry in _ENTRY.finditer(_read_log(path, "read_iolog")):
            action, offset, size = entry.groups()
            if action != b"read":
                written.add(offset)
            elif offset not in written:
                start, end = min(start, int(offset)), max(end, int(offset) + int(size))
    return range(start, end)


class NamedFiles:
    """Rewrites options to the files' places in the guest, and gathers those that must come."""

    def __init__(self, job_file: JobFile) -> None:
        self.for_guest: dict[str, Node] = {}
        self.origins: list[Path] = []
        self.log_folders: list[str] = []  # under the job's working folder
        self._job_file = job_file

    def _bring(self, name: str, option: str) -> str:
        path = _find(name, option, self._job_file)
        self.origins.append(path)
        node = host_file(path)
        if _is_text_iolog(path):
            node = Node(DATA, _read_log(path, option))
        self.for_guest[place := f"{_READ}/{len(self.for_guest)}"] = node
        return place

    def _log(self, name: str) -> str:
        """Only what is written under the working folder comes back."""
        inside = posixpath.normpath(f"/{name}").lstrip("/") + "/" * name.endswith("/")
        self.log_folders.append(posixpath.dirname(inside) or ".")
        return inside

    def rewrite(self, option: Option) -> Option:
        name, value, _ = option
        if value and name == "read_iolog":
            value = join_names([self._bring(each, name) for each in split_names(value)])
        elif value and name.endswith("_pattern"):
            value = _PATTERN_FILE.sub(lambda file: f"'{self._bring(file[1], name)}'", value)
        elif value and (name == "dp_scheme" or value.startswith("external:")):
            kind = "external:" * (name == "ioengine")
            value = kind + self._bring(value.removeprefix(kind), name)
        elif value and _LOGS.fullmatch(name):
            value = self._log(value)
        elif name == "verify_state_load" and option.number:
            self.for_guest |= dict(_verify_states())
        return option._replace(value=value)


def _verify_states() -> Iterator[tuple[str, Node]]:
    for path in sorted(Path().glob("*-verify.state")):
        yield f"{copies.HOME}/{path.name}", host_file(path)
