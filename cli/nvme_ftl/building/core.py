# SPDX-License-Identifier: MIT
"""Keeps the C parts (the library and the replayer) built, in the cache.

NVME_FTL_BUILD names a Meson build folder to use as it is instead, such as a sanitizer build.
"""

import functools
import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from ..support import cache
from ..support.errors import BadInput
from ..support.progress import note

_PACKAGE = Path(__file__).resolve().parents[1]
IS_FROM_PIP = (_PACKAGE / "tree").is_dir()  # which holds the sources, as pyproject.toml lists them
CHECKOUT = _PACKAGE / "tree" if IS_FROM_PIP else _PACKAGE.parents[1]  # or PREFIX/share/nvme-ftl

_SOURCES = (
    "VERSION",
    "meson.build",
    "meson_options.txt",
    "nand-model",
    "ftl-core",
    "profiles",
    "replayer",
    "packaging/meson.build",
)
_REPLAYER = "replayer/nvme-ftl-replayer"
CANNOT_LOAD = 127  # the exit status of a program that lacks a library


class Build:
    def __init__(self, folder: Path, is_installed: bool = False) -> None:
        self.folder = folder
        self.library_dir = folder.parent if is_installed else folder / "ftl-core"
        self.library = self.library_dir / "libnvme-ftl.so.0"
        self.replayer = folder / (os.path.basename(_REPLAYER) if is_installed else _REPLAYER)


def version() -> str:
    return (CHECKOUT / "VERSION").read_text().strip()


def command_name() -> str:
    """How the user would start this copy of nvme-ftl."""
    if installed_programs() or IS_FROM_PIP:
        return "nvme-ftl"
    return "./nvme-ftl" if Path.cwd() == CHECKOUT else str(CHECKOUT / "nvme-ftl")


def installed_programs() -> Path | None:
    """LIBDIR/nvme-ftl, which has the replayer, and maybe QEMU and a guest. None in a checkout."""
    link = CHECKOUT / "programs"  # in a wheel, the folder itself
    return link.resolve() if link.is_dir() else None


def _files(path: str) -> Iterator[str]:
    if os.path.isdir(path):
        for name in sorted(os.listdir(path)):
            yield from _files(f"{path}/{name}")
    elif os.path.exists(path):
        yield path


def _fingerprint() -> bytes:
    """Changes whenever a source does. Far cheaper than asking Ninja."""
    lines = []
    for source in _SOURCES:
        for path in _files(f"{CHECKOUT}/{source}"):
            status = os.stat(path)
            lines.append(f"{path} {status.st_mtime_ns} {status.st_size}")
    return os.fsencode("\n".join(lines))


def _compile(folder: Path) -> None:
    import shutil

    from . import host_packages, products

    host_packages.ensure(host_packages.MODEL)
    note("building the drive model")
    if not (folder / "build.ninja").exists():
        shutil.rmtree(folder, ignore_errors=True)  # what an interrupted set-up left
        products.call("meson", "setup", "--buildtype=release", folder, CHECKOUT)
    products.call("ninja", "-C", folder)


def restore_libraries() -> bool:
    """Installs the libraries that a cache from another machine lacks. Returns whether it did."""
    from ..support import packages
    from . import host_packages

    if installed_programs() or not packages.missing(host_packages.MODEL):
        return False
    host_packages.ensure(host_packages.MODEL)
    return True


@functools.cache
def build() -> Build:
    """Rebuilds what is stale, and says where the products are."""
    if given := os.environ.get("NVME_FTL_BUILD"):
        ready = Build(Path(given).absolute())
        if not ready.replayer.exists():
            raise BadInput(f"NVME_FTL_BUILD is {given}, which holds no {_REPLAYER}")
        return ready
    if installed := installed_programs():
        return Build(installed, is_installed=True)

    name = f"core-{zlib.crc32(bytes(CHECKOUT)):08x}"
    ours = Build(cache.root() / name)
    stamp = ours.folder / "sources.stamp"
    fingerprint = _fingerprint()

    def is_fresh() -> bool:
        return ours.replayer.exists() and stamp.exists() and stamp.read_bytes() == fingerprint

    if not is_fresh():
        with cache.lock(name, "building the drive model"):
            if not is_fresh():
                stamp.unlink(missing_ok=True)
                _compile(ours.folder)
                stamp.write_bytes(fingerprint)
    return ours
