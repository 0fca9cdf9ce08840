# SPDX-License-Identifier: MIT
"""The guest's own fio and kmod, run on the host, so that their answers hold for the guest.

They run under the guest's loader and libraries, which a folder of the built guest holds.
"""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..support.errors import RunFailed
from . import elf
from .products import call
from .tree import Tree

_LOADER = "ld-linux-x86-64.so.2"
_PROGRAMS = ("fio", "kmod", "busybox")
_OPENED_LATER = ("liblzma.so.5", "libzstd.so.1", "libz.so.1")  # by kmod, with dlopen()
_PRELOAD = "preload.so"


class HostPrograms(NamedTuple):
    folder: Path

    def write(self, system: Tree, sources: Path) -> None:
        """`sources` holds preload.c, and `applet`, which stands for the tools that fio calls."""
        (self.folder / "bin").mkdir(parents=True)
        waiting = [*_PROGRAMS, *_OPENED_LATER, _LOADER]
        while waiting:
            copy = self.folder / waiting.pop()
            if copy.exists():
                continue
            places = (f"{f}/{copy.name}" for f in ("/usr/bin", elf.LIBRARY_FOLDER, "/usr/lib"))
            node = next(filter(None, map(system.find, map(system.resolve, places))), None)
            if not node:
                raise RunFailed(f"the guest needs {copy.name}, which no package gave")
            with copy.open("wb") as file:
                node.copy_to(file)
            copy.chmod(0o755)
            waiting += elf.needed_libraries(copy)
        flags = ("-std=gnu11", "-O2", "-Wall", "-shared", "-fPIC", "-s")
        call("gcc", *flags, sources / "preload.c", "-o", self.folder / _PRELOAD)
        for name in ("bc", "which"):
            (self.folder / "bin" / name).write_bytes((sources / "applet").read_bytes())
            (self.folder / "bin" / name).chmod(0o755)

    def run(
        self, name: str, arguments: Sequence[str | Path], env: Mapping[str, str] | None = None
    ) -> "subprocess.CompletedProcess[str]":
        """`name` is fio, busybox, or one of kmod's, such as depmod."""
        # The loader splits its lists at spaces and colons, which the cache's path may hold.
        folder = os.open(self.folder, os.O_PATH)
        here = f"/proc/self/fd/{folder}"
        loading = ["--inhibit-cache", "--library-path", here, "--argv0", name]
        loading += ["--preload", f"{here}/{_PRELOAD}"] if name == "fio" else []
        loading.append(f"{here}/{name if name in _PROGRAMS else 'kmod'}")
        variables = {key: value for key, value in (env or {}).items() if key[:3] != "LD_"}
        try:
            return subprocess.run(
                [self.folder / _LOADER, *loading, *arguments],
                env=variables | {"PATH": f"{here}/bin"},
                pass_fds=[folder],
                stdin=subprocess.DEVNULL,
                capture_output=True,
                encoding="utf-8",
                errors="surrogateescape",
                check=False,
            )
        finally:
            os.close(folder)
