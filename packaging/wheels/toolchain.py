# SPDX-License-Identifier: MIT
"""The tools that build wheels, with conda-forge's compilers, which target an old glibc."""

import os
import platform
import shutil
from pathlib import Path
from typing import NamedTuple

from nvme_ftl.building.products import call
from nvme_ftl.support import cache, digests
from nvme_ftl.support.progress import note

from . import conda

GLIBC = "2.28"
PLATFORMS = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}  # by machine, conda's name

_GCC = "14.3"
_FROM_CONDA = ("python=3.12", "pip", "cmake<4", "meson>=1.4")
_FROM_PYPI = ("auditwheel>=6.3", "build", "patchelf", "wheel")


class Toolchain(NamedTuple):
    folder: Path
    machine: str  # for which it compiles

    def prefix(self, machine: str = "") -> str:
        """What the names of the compiler and binutils start with."""
        return f"{self.folder}/bin/{machine or self.machine}-conda-linux-gnu-"

    def environment(self, libraries: Path) -> dict[str, str]:
        """A build in it finds only the libraries of that prefix, and links them statically."""
        unwanted = ("CFLAGS", "CPPFLAGS", "LDFLAGS", "PKG_CONFIG_PATH", "PYTHONPATH")
        return {name: value for name, value in os.environ.items() if name not in unwanted} | {
            "PATH": f"{self.folder}/bin:{os.environ['PATH']}",
            "PKG_CONFIG": str(self.folder / "bin/static-pkg-config"),
            "PKG_CONFIG_LIBDIR": f"{libraries}/lib/pkgconfig:{libraries}/glib/meson-uninstalled",
        }

    def write_cross_file(self, path: Path) -> Path:
        tools = {"c": "gcc", "ar": "gcc-ar", "strip": "strip"}
        binaries = "".join(f"{key} = '{self.prefix()}{name}'\n" for key, name in tools.items())
        path.write_text(
            f"[binaries]\n{binaries}pkg-config = '{self.folder}/bin/static-pkg-config'\n"
            f"[host_machine]\nsystem = 'linux'\nendian = 'little'\n"
            f"cpu_family = '{self.machine}'\ncpu = '{self.machine}'\n"
            "[properties]\n"  # what GLib would have to run a program to learn
            "have_c99_snprintf = true\nhave_c99_vsnprintf = true\nhave_unix98_printf = true\n"
        )
        return path


def ensure(machine: str) -> Toolchain:
    """The caller holds a lock. A conda environment cannot be moved, so it is made in place."""
    wanted = list(_FROM_CONDA)
    for name in sorted({PLATFORMS[machine], PLATFORMS[platform.machine()]}):
        wanted += [f"gcc_impl_{name}={_GCC}", f"sysroot_{name}={GLIBC}"]
    folder = cache.folder("wheel-tools") / digests.key(*wanted, *_FROM_PYPI)
    if not (last := folder / "bin/static-pkg-config").exists():
        note("fetching the compilers, from conda-forge")
        shutil.rmtree(folder, ignore_errors=True)
        conda.create(folder, *wanted)
        call(folder / "bin/python", "-I", "-m", "pip", "install", *_FROM_PYPI)
        last.write_text('#!/bin/sh\nexec pkg-config --static "$@"\n')
        last.chmod(0o755)
    return Toolchain(folder, machine)
