# SPDX-License-Identifier: MIT
"""--package and --module: more of Debian, and kernel modules, on their way into the guest."""

import lzma
import os
import re
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePosixPath

from .. import digests
from ..errors import BadInput, RunFailed
from ..progress import note
from . import building, cpio, debian
from .guest_build import Guest, without_links

_HEADERS = "linux-headers"  # stands for those of the guest's own kernel
_NAME = re.compile(r"[a-z0-9][a-z0-9+.-]+")  # Debian Policy, 5.6.7
_LEFT_OUT = tuple(
    f"/usr/share/{name}" for name in ("doc", "man", "info", "locale", "lintian", "bug")
)


def _add_tree(archive: cpio.Writer, root: Path) -> None:
    for origin in sorted(root.rglob("*")):
        name = PurePosixPath("/", origin.relative_to(root))
        if any(map(name.is_relative_to, _LEFT_OUT)):
            continue
        name = without_links(name)
        if origin.is_symlink():
            target = os.readlink(origin)
            # A link from sbin to bin would point to itself, as the guest has one folder for both.
            if without_links(PurePosixPath(os.path.normpath(name.parent / target))) != name:
                archive.add_link(name, target)
        elif origin.is_dir():
            archive.add_folder(name)
        else:
            archive.add_file(name, origin)


def _pack(names: Sequence[str], guest: Guest, folder: Path) -> None:
    note(f"fetching {', '.join(names)} for the guest, from Debian")
    headers = guest.kernel_package.replace("linux-image", _HEADERS)
    with tempfile.TemporaryDirectory(dir=folder) as unpacked:
        with debian.archive() as archive:
            if _HEADERS in names and not archive.has(headers):
                raise RunFailed(
                    f"--package: Debian no longer has {headers}. Delete {guest.kernel.parent} "
                    "to get a guest with today's kernel."
                )
            wanted = [headers if name == _HEADERS else name for name in names]
            if unknown := [name for name in wanted if not archive.has(name)]:
                raise BadInput(
                    f"--package: Debian {debian.RELEASE} (main) has no package {', '.join(unknown)}"
                )
            archive.unpack_with_dependencies(wanted, guest.kernel_package, Path(unpacked))
        with (folder / "packages.cpio").open("wb") as stream:
            writer = cpio.Writer(stream)
            _add_tree(writer, Path(unpacked))
            writer.finish()


def package_names(texts: Iterable[str]) -> list[str]:
    """Checked, sorted, and each once. A text may list several, with commas."""
    names = sorted({name.strip() for text in texts for name in text.split(",")})
    for name in names:
        if not _NAME.fullmatch(name):
            raise BadInput(f"--package: '{name}' is not the name of a Debian package")
    return names


def packages(names: Sequence[str], guest: Guest) -> Path:
    """An initramfs of the packages and what they depend on, fetched once."""
    inputs_key = digests.key(guest.kernel_package, Path(__file__), *names)
    folder = building.product(
        "guest-packages", inputs_key, "fetching packages", lambda draft: _pack(names, guest, draft)
    )
    return folder / "packages.cpio"


def _read_module(path: Path) -> bytes:
    try:
        data = path.read_bytes()
        data = lzma.decompress(data) if path.suffix == ".xz" else data
    except (OSError, lzma.LZMAError) as error:
        raise BadInput(f"--module: cannot read {path}: {error}") from error
    if not data.startswith(b"\x7fELF") or b"vermagic=" not in data:
        raise BadInput(f"--module: {path} is not a kernel module")
    return data


def _module_name(file_name: str) -> str:
    return file_name.partition(".")[0].replace("-", "_")


def modules(wanted: Sequence[str], guest: Guest, own_kernel: bool) -> dict[str, bytes]:
    """Each module by name, after those that it needs. `wanted` holds names and files."""
    files = {_module_name(Path(text).name): Path(text) for text in wanted if ".ko" in text}
    known = {} if own_kernel else {_module_name(p.name): p for p in guest.modules.glob("*.ko*")}
    known |= files
    listing = "" if own_kernel else (guest.modules / "modules.builtin").read_text()
    built_in = {_module_name(Path(line).name) for line in listing.split()} - set(files)
    ordered: dict[str, bytes] = {}

    def visit(name: str, needed_by: tuple[str, ...]) -> None:
        if name in ordered or name in built_in or name in needed_by:
            return
        if name not in known:
            whose = f", which {needed_by[-1]} needs" if needed_by else ""
            if own_kernel:
                raise BadInput(f"--module: with --kernel, give the .ko file of {name}{whose}")
            raise BadInput(f"--module: the guest's kernel has no module {name}{whose}")
        data = _read_module(known[name])
        needs = re.search(rb"\0depends=([\w,-]*)\0", data)
        for need in filter(None, needs[1].decode().split(",") if needs else ()):
            visit(_module_name(need), (*needed_by, name))
        ordered[name] = data

    for text in wanted:
        visit(_module_name(Path(text).name), ())
    return ordered
