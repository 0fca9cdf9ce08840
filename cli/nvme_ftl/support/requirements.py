# SPDX-License-Identifier: MIT
"""What each Debian package that we need amounts to on a system without dpkg."""

import importlib.util
import shutil
import subprocess
from collections.abc import Iterable
from typing import NamedTuple


class Requirement(NamedTuple):
    kind: str  # how to look for it: "program", "library", "header" or "module"
    name: str
    fedora: str
    arch: str


KNOWN = {
    "gcc": Requirement("program", "gcc", "gcc", "gcc"),
    "libc6-dev": Requirement("header", "stdio.h", "glibc-devel glibc-static", "glibc"),
    "meson": Requirement("program", "meson", "meson", "meson"),
    "ninja-build": Requirement("program", "ninja", "ninja-build", "ninja"),
    "pkg-config": Requirement("program", "pkg-config", "pkgconf-pkg-config", "pkgconf"),
    "make": Requirement("program", "make", "make", "make"),
    "patch": Requirement("program", "patch", "patch", "patch"),
    "patchelf": Requirement("program", "patchelf", "patchelf", "patchelf"),
    "xz-utils": Requirement("program", "xz", "xz", "xz"),
    "util-linux": Requirement("program", "setpriv", "util-linux", "util-linux"),
    "libinih-dev": Requirement("library", "inih", "inih-devel", "libinih"),
    "libjansson-dev": Requirement("library", "jansson", "jansson-devel", "jansson"),
    "libarchive-dev": Requirement("library", "libarchive", "libarchive-devel", "libarchive"),
    "libzstd-dev": Requirement("library", "libzstd", "libzstd-devel", "zstd"),
    "zlib1g-dev": Requirement("library", "zlib", "zlib-devel", "zlib"),
    "liburing-dev": Requirement("library", "liburing", "liburing-devel", "liburing"),
    "libxxhash-dev": Requirement("library", "libxxhash", "xxhash-devel", "xxhash"),
    "libglib2.0-dev": Requirement("library", "glib-2.0", "glib2-devel", "glib2-devel"),
    "libslirp-dev": Requirement("library", "slirp", "libslirp-devel", "libslirp"),
    "libpixman-1-dev": Requirement("library", "pixman-1", "pixman-devel", "pixman"),
    "libattr1-dev": Requirement("library", "libattr", "libattr-devel", "attr"),
    "python3-venv": Requirement("module", "ensurepip", "python3", "python"),
    "python3-scipy": Requirement("module", "scipy", "python3-scipy", "python-scipy"),
    "python3-tqdm": Requirement("module", "tqdm", "python3-tqdm", "python-tqdm"),
    "python3-distributed": Requirement(
        "module", "distributed", "python3-distributed", "python-distributed"
    ),
    "python3-matplotlib": Requirement(
        "module", "matplotlib", "python3-matplotlib", "python-matplotlib"
    ),
}


def _succeeds(*command: str) -> bool:
    if not shutil.which(command[0]):
        return False
    return subprocess.run(command, input=b"", capture_output=True, check=False).returncode == 0


def is_absent(package: str) -> bool:
    """A package that this module cannot test for counts as present."""
    match KNOWN.get(package):
        case ("program", name, _, _):
            return shutil.which(name) is None
        case ("library", name, _, _):
            return not _succeeds("pkg-config", "--exists", name)
        case ("header", name, _, _):
            return not _succeeds("gcc", "-E", "-include", name, "-")
        case ("module", name, _, _):
            return importlib.util.find_spec(name) is None
    return False


def remedy(packages: Iterable[str]) -> str:
    """How to install them here."""
    if shutil.which("apt-get"):
        return f"As root, run: apt-get install {' '.join(packages)}"
    wanted = [KNOWN[package] for package in packages]
    if shutil.which("dnf"):
        return f"As root, run: dnf install {' '.join(each.fedora for each in wanted)}"
    if shutil.which("pacman"):
        return f"As root, run: pacman -S {' '.join(each.arch for each in wanted)}"
    words = {"library": "development files of", "module": "Python module"}
    things = (f"the {words.get(each.kind, each.kind)} {each.name}" for each in wanted)
    return f"Install {', '.join(things)}"
