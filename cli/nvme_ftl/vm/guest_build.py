# SPDX-License-Identifier: MIT
"""Builds the guest, a kernel and an initramfs, from one Debian release's packages."""

import os
import platform
import struct
import tempfile
from pathlib import Path, PurePosixPath
from typing import NamedTuple

from .. import core, digests, packages
from ..errors import BadInput, RunFailed
from ..progress import note
from . import building, cpio, debian, elf
from .building import call

SCRIPTS = core.CHECKOUT / "guest-scripts"
JOBS = SCRIPTS / "jobs"
LIBRARY_FOLDER = PurePosixPath("/usr/lib/x86_64-linux-gnu")
# The guest has one folder of programs and one of libraries.
LINKS = {"/bin": "usr/bin", "/sbin": "usr/bin", "/usr/sbin": "bin", "/lib": "usr/lib"}

_ABI = core.CHECKOUT / "hw-nvme-ftl/guest-abi.h"
HOST_PACKAGES = {"binutils": "finds the guest's libraries", "zstd": "unpacks the guest's kernel"}
_KERNEL_PACKAGE = "linux-image-cloud-amd64"

# The files that the guest takes from each package. Programs bring the libraries that they need.
_CONTENTS = {
    "busybox": ["usr/bin/busybox"],
    "bash": ["usr/bin/bash"],
    "fio": ["usr/bin/fio"],
    "nvme-cli": ["usr/sbin/nvme"],
    "e2fsprogs": ["etc/mke2fs.conf"]
    + [f"usr/sbin/{name}" for name in ("mke2fs", "e2fsck", "mkfs.ext4", "fsck.ext4")]
    + [f"usr/sbin/{name}" for name in ("dumpe2fs", "tune2fs", "filefrag")],
    # For users' programs: the C library's parts must all come from one release.
    "libc6": [
        f"usr/lib/x86_64-linux-gnu/{name}"
        for name in ("libpthread.so.0", "libdl.so.2", "librt.so.1", "libutil.so.1", "libmvec.so.1")
    ],
    "libgcc-s1": ["usr/lib/x86_64-linux-gnu/libgcc_s.so.1"],
}
_LIBRARY_PACKAGES = """
    libaio1t64 libblkid1 libcom-err2 libext2fs2t64 libjson-c5 libkeyutils1 libnuma1 libnvme1t64
    libssl3t64 libtinfo6 libuuid1 libzstd1 zlib1g
"""
# fio's network engines would bring 60 libraries, and add seconds to every boot. These stand in
# for them: each library, and the prefix of its functions.
STUBS = {
    "libgfapi.so.0": "glfs_",
    "libibverbs.so.1": "ibv_",
    "libnbd.so.0": "nbd_",
    "libnfs.so.14": "nfs_",
    "libpmem.so.1": "pmem_",
    "librados.so.2": "rados_",
    "librbd.so.1": "rbd_",
    "librdmacm.so.1": "rdma_",
}
_LOADER = "ld-linux-x86-64.so.2"


class Guest(NamedTuple):
    kernel: Path
    initramfs: Path
    libraries: frozenset[str]  # the real ones, by name
    modules: Path  # a folder of the kernel's
    kernel_package: str


def without_links(name: PurePosixPath) -> PurePosixPath:
    """Where a path of the guest leads. In an archive, a folder would replace the link."""
    for link, target in LINKS.items():
        if name.is_relative_to(link):
            name = PurePosixPath(link).parent / target / name.relative_to(link)
    return name


def _compile_tools(folder: Path) -> None:
    if platform.machine() != "x86_64":
        raise RunFailed(f"a guest needs an x86-64 host, and this is {platform.machine()}")
    packages.ensure({name: core.BUILD_PACKAGES[name] for name in ("gcc", "libc6-dev")})
    for source in sorted((SCRIPTS / "tools").glob("*.c")):
        flags = ("-std=gnu11", "-O2", "-Wall", "-static", "-s", f"-I{_ABI.parent}")
        call("gcc", *flags, source, "-o", folder / source.stem)


def tools() -> Path:
    """The folder of ftl-stats and ftl-port, which are static and so run in any guest."""
    inputs_key = digests.key(SCRIPTS / "tools", _ABI)
    return building.product("guest-tools", inputs_key, "building ftl-stats", _compile_tools)


def _extract_kernel(image: Path, kernel: Path) -> None:
    """QEMU boots an uncompressed kernel directly, which saves seconds of emulated unpacking."""
    data = image.read_bytes()
    setup_sectors = data[0x1F1]  # the offsets are from Linux's x86 boot protocol
    offset, size_bytes = struct.unpack_from("<II", data, 0x248)
    start = (setup_sectors + 1) * 512 + offset
    packed = kernel.with_suffix(".zst")
    packed.write_bytes(data[start : start + size_bytes - 4])  # the unpacked size follows
    call("zstd", "--decompress", "--rm", packed)


def _libraries_of(programs: list[Path], folder: Path) -> set[str]:
    found: set[str] = set()
    waiting = list(programs)
    while waiting:
        program = waiting.pop()
        for name in set(elf.needed_libraries(program)) - found:
            if not (folder / name).exists():
                raise RunFailed(f"the guest's {program.name} needs {name}, which no package gave")
            found.add(name)
            waiting.append(folder / name)
    return found


def _write_system(archive: cpio.Writer, root: Path) -> set[str]:
    """Adds the packages' files, and returns the names of the real libraries among them."""
    library_folder = root / LIBRARY_FOLDER.relative_to("/")
    for name, prefix in STUBS.items():
        complaint = f"fio: this engine needs {name}, which the guest leaves out"
        elf.write_stub(library_folder / name, root / "usr/bin/fio", prefix, complaint)

    names = [name for names in _CONTENTS.values() for name in names]
    programs = [root / name for name in names if elf.is_program(root / name)]
    libraries = _libraries_of(programs, library_folder)
    libraries |= {program.name for program in programs if program.parent == library_folder}
    for name in sorted({*names, *(f"{LIBRARY_FOLDER}/{name}"[1:] for name in libraries)}):
        destination = PurePosixPath("/", name.replace("usr/sbin/", "usr/bin/"))
        if (root / name).is_symlink() and destination.parent != LIBRARY_FOLDER:
            archive.add_link(destination, (root / name).readlink().name)
        else:
            archive.add_file(destination, root / name)
    archive.add_link(PurePosixPath("/lib64", _LOADER), str(LIBRARY_FOLDER / _LOADER))
    for name, target in LINKS.items():
        archive.add_link(PurePosixPath(name), target)
    return libraries - set(STUBS)


def _build_system(folder: Path) -> None:
    packages.ensure(HOST_PACKAGES)
    note("building the guest from Debian's packages")
    with tempfile.TemporaryDirectory(dir=folder) as unpacked:
        root = Path(unpacked)
        with debian.archive() as archive:
            kernel_package = archive.first_dependency(_KERNEL_PACKAGE)
            archive.unpack([kernel_package, *_CONTENTS, *_LIBRARY_PACKAGES.split()], root)
        _extract_kernel(next(root.glob("boot/vmlinuz-*")), folder / "vmlinux")
        (folder / "modules").mkdir()
        for pattern in ("**/*.ko*", "*/modules.builtin"):
            for module in list((root / "usr/lib/modules").glob(pattern)):
                module.rename(folder / "modules" / module.name)
        with (folder / "system.cpio").open("wb") as stream:
            writer = cpio.Writer(stream)
            libraries = _write_system(writer, root)
            writer.finish()
    (folder / "libraries.txt").write_text("\n".join(sorted(libraries)))
    (folder / "kernel-package.txt").write_text(kernel_package)


def _inputs_key() -> str:
    recipe = [Path(module.__file__ or "") for module in (cpio, elf)]
    return digests.key(debian.RELEASE, Path(__file__), *recipe)


def existing() -> Path | None:
    """The guest's folder, if nothing needs building."""
    if not (named := os.environ.get("NVME_FTL_GUEST")):
        return building.existing("guest", _inputs_key())
    for name in ("vmlinux", "system.cpio", "libraries.txt", "kernel-package.txt", "modules"):
        if not Path(named, name).exists():
            raise BadInput(
                f"NVME_FTL_GUEST: {named} holds no {name}. "
                "It must be a copy of the folder that `nvme-ftl qemu --path guest` prints."
            )
    return Path(named).absolute()


def ensure() -> Guest:
    """Builds Debian's part of the guest if the cache lacks it."""
    folder = existing() or building.product(
        "guest", _inputs_key(), "building the guest", _build_system
    )
    return Guest(
        kernel=folder / "vmlinux",
        initramfs=folder / "system.cpio",
        libraries=frozenset((folder / "libraries.txt").read_text().split()),
        modules=folder / "modules",
        kernel_package=(folder / "kernel-package.txt").read_text(),
    )


def add_our_files(archive: cpio.Writer) -> None:
    """The project's own part, which is small enough to pack for each run."""
    archive.add_bytes(PurePosixPath("/init"), (SCRIPTS / "init").read_bytes())
    archive.add_folder(PurePosixPath("/root"))
    for tool in sorted(tools().iterdir()):
        archive.add_file(PurePosixPath("/usr/bin", tool.name), tool)
    for job in sorted(JOBS.glob("*.fio")):
        archive.add_file(PurePosixPath("/usr/share/nvme-ftl/jobs", job.name), job)
