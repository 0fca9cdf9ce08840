# SPDX-License-Identifier: MIT
"""Builds the guest from one Debian release's packages: a kernel, its modules and a system."""

import lzma
import os
import platform
import struct
import tempfile
from pathlib import Path
from typing import NamedTuple

from ..support import digests, packages
from ..support.errors import BadInput, RunFailed
from ..support.progress import note
from . import core, debian, products, system
from .host_programs import HostPrograms
from .kernel_modules import Modules
from .layer import Layer
from .products import call

SCRIPTS = core.CHECKOUT / "guest-scripts"
JOBS = SCRIPTS / "jobs"
HOST_PACKAGES = {"binutils": "finds the guest's libraries", "zstd": "unpacks the guest's kernel"}

_ABI = core.CHECKOUT / "hw-nvme-ftl/guest-abi.h"
_KERNEL_PACKAGE = "linux-image-amd64"
# Emulation takes up to seconds to decompress a module and verify its signature, so these are stored
# plain and unsigned. All would take 400 MB more.
_STORAGE_MODULES = "arch block crypto fs lib drivers/block drivers/md drivers/nvme"
_RECIPE = "debian elf erofs guest_build host_programs kernel_modules layer system tree"
_FOLDER_PARTS = ("vmlinux", "release.txt", "system", "modules", "host")


class Guest(NamedTuple):
    folder: Path

    @property
    def kernel(self) -> Path:
        return self.folder / "vmlinux"

    @property
    def release(self) -> str:
        return (self.folder / "release.txt").read_text()

    @property
    def system(self) -> Layer:
        return Layer(self.folder / "system")

    @property
    def modules(self) -> Modules:
        return Modules(Layer(self.folder / "modules"), self.release)

    @property
    def config(self) -> Path:
        return self.modules.layer.folder / "config"

    @property
    def host_programs(self) -> HostPrograms:
        return HostPrograms(self.folder / "host")


def _require_x86_64() -> None:
    if platform.machine() != "x86_64":
        raise RunFailed(f"a guest needs an x86-64 host, and this is {platform.machine()}")
    packages.ensure({name: core.BUILD_PACKAGES[name] for name in ("gcc", "libc6-dev")})


def _compile_tools(folder: Path) -> None:
    _require_x86_64()
    programs = {source.stem: [source] for source in sorted((SCRIPTS / "tools").glob("*.c"))}
    programs["ftl-boot"] = sorted((SCRIPTS / "init").glob("*.c"))
    for name, sources in programs.items():
        flags = ("-std=gnu11", "-D_GNU_SOURCE", "-O2", "-Wall", "-static", "-s", f"-I{_ABI.parent}")
        call("gcc", *flags, *sources, "-o", folder / name)


def tools() -> Path:
    """The folder of ftl-stats and our other programs, which are static and so run in any guest."""
    inputs_key = digests.key(SCRIPTS / "tools", SCRIPTS / "init", _ABI)
    return products.product("guest-tools", inputs_key, "building ftl-stats", _compile_tools)


def _extract_kernel(image: Path, kernel: Path) -> None:
    """QEMU boots an uncompressed kernel directly, which saves seconds of emulated unpacking."""
    data = image.read_bytes()
    setup_sectors = data[0x1F1]  # the offsets are from Linux's x86 boot protocol
    offset, size_bytes = struct.unpack_from("<II", data, 0x248)
    start = (setup_sectors + 1) * 512 + offset
    packed = kernel.with_suffix(".zst")
    packed.write_bytes(data[start : start + size_bytes - 4])  # the unpacked size follows
    call("zstd", "--decompress", "--rm", packed)


def _unsigned(module: bytes) -> bytes:
    """See Linux's module_signature.h: the signature, 12 bytes that end in its size, and a mark."""
    signed = module.removesuffix(b"~Module signature appended~\n")
    return module if signed == module else signed[: -12 - int.from_bytes(signed[-4:], "big")]


def _add_kernel(guest: Guest, package: Path, scratch: Path) -> None:
    call("dpkg-deb", "--extract", package, scratch)
    unpacked = next(scratch.glob("usr/lib/modules/*"))
    (guest.folder / "release.txt").write_text(unpacked.name)
    _extract_kernel(scratch / f"boot/vmlinuz-{unpacked.name}", guest.kernel)
    modules = guest.modules
    modules.folder.parent.mkdir(parents=True)
    unpacked.rename(modules.folder)
    for part in _STORAGE_MODULES.split():
        for packed in list((modules.folder / "kernel" / part).rglob("*.ko.xz")):
            packed.with_suffix("").write_bytes(_unsigned(lzma.decompress(packed.read_bytes())))
            packed.unlink()
    (scratch / f"boot/config-{unpacked.name}").rename(guest.config)
    modules.complete(guest.host_programs, {f"/boot/config-{unpacked.name}": guest.config})


def _build(folder: Path) -> None:
    _require_x86_64()
    packages.ensure(HOST_PACKAGES)
    note("building the guest from Debian's packages")
    guest = Guest(folder.absolute())
    with tempfile.TemporaryDirectory(dir=guest.folder) as temporary:
        scratch = Path(temporary)
        with debian.archive() as archive:
            kernel_name = archive.first_dependency(_KERNEL_PACKAGE)
            kernel = archive.download([kernel_name], scratch)[kernel_name]
            debs = system.download(archive, scratch / "packages")
        tree = system.assemble(debs, kernel, SCRIPTS / "system", scratch)
        guest.host_programs.write(tree, SCRIPTS / "host")
        system.link_programs(tree, guest.host_programs.run("busybox", ["--list"]).stdout.split())
        guest.system.write(tree, copy_contents=True)
        _add_kernel(guest, kernel, scratch / "kernel")


def _inputs_key() -> str:
    recipe = [Path(__file__).with_name(f"{name}.py") for name in _RECIPE.split()]
    return digests.key(debian.RELEASE, *recipe, SCRIPTS / "system", SCRIPTS / "host")


def existing() -> Path | None:
    """The guest's folder, if nothing needs building."""
    if not (named := os.environ.get("NVME_FTL_GUEST")):
        return products.existing("guest", _inputs_key())
    for name in _FOLDER_PARTS:
        if not Path(named, name).exists():
            raise BadInput(
                f"NVME_FTL_GUEST: {named} holds no {name}. It must be a copy of the folder "
                "that `nvme-ftl qemu --path guest` prints, in this version."
            )
    return Path(named).absolute()


def ensure() -> Guest:
    """Builds Debian's part of the guest if the cache lacks it."""
    return Guest(
        existing() or products.product("guest", _inputs_key(), "building the guest", _build)
    )
