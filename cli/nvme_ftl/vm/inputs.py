# SPDX-License-Identifier: MIT
"""Turns the user's script or fio job into what the guest runs."""

import codecs
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..errors import BadInput
from .guest_build import JOBS

_UTF16_MARKS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)
_NAMES_FILES = re.compile(rb"\s*(filename|filename_format|opendir)\s*=")


class Job(NamedTuple):
    kind: str  # guest-scripts/start-KIND runs it
    input: bytes
    files: tuple[tuple[str, bytes], ...] = ()  # more for the guest's /job, by name


def _read_text(path: Path, flag: str) -> bytes:
    """As the guest's tools expect it, whatever editor saved it."""
    try:
        data = path.read_bytes()
        if data.startswith(_UTF16_MARKS):
            data = data.decode("utf-16").encode()
    except OSError as error:
        raise BadInput(f"{flag}: cannot read {path}: {error.strerror}") from error
    except UnicodeError as error:
        raise BadInput(f"{flag}: {path} is damaged UTF-16") from error
    if b"\0" in data:
        raise BadInput(f"{flag}: {path} is not text. Bring a program with --copy.")
    data = data.removeprefix(codecs.BOM_UTF8).replace(b"\r\n", b"\n")
    if b"\n" not in data:
        data = data.replace(b"\r", b"\n")
    return data.rstrip(b"\n") + b"\n"


def script(path: Path, flag: str = "--script") -> Job:
    return Job("script", _read_text(path, flag))


def shell() -> Job:
    columns, rows = shutil.get_terminal_size()
    return Job("shell", f"{rows} {columns}\n".encode())


def ready_made_fio_jobs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(JOBS.glob("*.fio"))}


def _fio_lines(path: Path, including: tuple[Path, ...] = ()) -> Iterator[bytes]:
    """With included files in place, since the guest cannot see them."""
    if path.resolve() in including:
        raise BadInput(f"--fio: {path} includes itself")
    for line in _read_text(path, "--fio").splitlines(keepends=True):
        if included := re.match(rb"\s*include\s+([^#;]*[^#;\s])", line):
            name = included[1].decode(errors="surrogateescape")
            yield from _fio_lines(path.parent / name, (*including, path.resolve()))
        else:
            yield line


def _aim_at_drive(path: Path) -> bytes:
    """Only jobs that name no file get the drive: fio would add it to those that do."""
    sections: list[list[bytes]] = [[]]
    for line in _fio_lines(path):
        if line.lstrip().startswith(b"["):
            sections.append([])
        sections[-1].append(line)

    has_job = named_globally = False
    for section in sections[1:]:
        is_named = named_globally or any(map(_NAMES_FILES.match, section))
        if section[0].lstrip().lower().startswith(b"[global]"):
            named_globally = is_named
        else:
            has_job = True
            if not is_named:
                section.insert(1, b"filename=/dev/nvme0n1\n")
    if not has_job:
        raise BadInput(f"--fio: {path} defines no job: it needs a section such as [job]")
    return b"".join(line for section in sections for line in section)


def fio(name_or_path: str) -> Job:
    path = Path(name_or_path)
    if not path.exists() or path.is_dir():
        ready_made = ready_made_fio_jobs()
        if name_or_path not in ready_made:
            raise BadInput(
                f"--fio: {name_or_path} is neither a file nor a ready-made job "
                f"({', '.join(ready_made)})"
            )
        path = ready_made[name_or_path]
    return Job("fio", _aim_at_drive(path))
