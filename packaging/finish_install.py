# SPDX-License-Identifier: MIT
"""The end of `meson install`: links, the manual page, completion, and QEMU with its guest.

Links are relative, so the tree works under DESTDIR and wherever it is moved to.
"""

import argparse
import compileall
import json
import os
import shutil
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "cli"))

import manuals

from nvme_ftl.building import guest_build, products, qemu_build
from nvme_ftl.commands import terminal
from nvme_ftl.drive import replayer
from nvme_ftl.load import load
from nvme_ftl.support import packages
from nvme_ftl.support.errors import Failure


def _destination(folder: str) -> Path:
    path = Path(os.environ["MESON_INSTALL_PREFIX"], folder)
    return Path(os.environ.get("DESTDIR") or "/", path.relative_to("/"))


def _link(name: Path, target: Path) -> None:
    name.parent.mkdir(parents=True, exist_ok=True)
    name.unlink(missing_ok=True)
    name.symlink_to(os.path.relpath(target.resolve(), name.parent.resolve()))


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)


def _copy_guest(programs: Path) -> None:
    packages.ensure({"patchelf": "points the installed QEMU to the installed library"})
    qemu = qemu_build.ensure().program
    folders = {
        "qemu": qemu.parents[1],
        "guest": guest_build.ensure().folder,
        "guest-tools": guest_build.tools(),
    }
    for kind, folder in folders.items():
        shutil.copytree(folder, programs / kind)
    copy = programs / "qemu/bin" / qemu.name
    products.call("strip", copy)
    products.call("patchelf", "--set-rpath", "$ORIGIN/../../..", copy)
    for path in programs.rglob("*"):  # whatever the umask of the cache was
        path.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)


def main() -> None:
    terminal.attach()
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("bindir", "libdir", "datadir", "mandir"):
        parser.add_argument(f"--{name}", type=_destination, required=True)
    parser.add_argument("--guest", action=argparse.BooleanOptionalAction)
    args = parser.parse_args()
    os.environ["NVME_FTL_BUILD"] = os.environ["MESON_BUILD_ROOT"]
    os.umask(0o022)

    share, programs = args.datadir / "nvme-ftl", args.libdir / "nvme-ftl"
    _link(args.bindir / "nvme-ftl", share / "nvme-ftl")
    _link(share / "programs", programs)
    for stale in list(share.rglob("__pycache__")):
        shutil.rmtree(stale)
    if not os.environ.get("DESTDIR"):  # a package compiles on its user's machine
        compileall.compile_dir(share / "cli", quiet=1)
    _write(args.mandir / "man1/nvme-ftl.1", manuals.page())
    catalog, jobs = json.loads(replayer.call("catalog")), list(load.ready_made_jobs())
    _write(args.datadir / "bash-completion/completions/nvme-ftl", manuals.completion(catalog, jobs))
    for kind in ("qemu", "guest", "guest-tools"):
        shutil.rmtree(programs / kind, ignore_errors=True)
    if args.guest:
        _copy_guest(programs)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        sys.exit(f"nvme-ftl: error: {failure}")
