# SPDX-License-Identifier: MIT
"""Fetches from one Debian release, through an apt state of our own: no root, nothing installed.

apt verifies every file against Debian's keyring. The mirror is the one that the machine uses.
"""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ..support import cache, packages
from ..support.errors import RunFailed
from .products import call

RELEASE = "trixie"  # Debian 13, which keeps to QEMU 10.0.x and Linux 6.12.x

_KEYRING = "/usr/share/keyrings/debian-archive-keyring.gpg"
HOST_PACKAGES = {"debian-archive-keyring": "verifies the packages of QEMU and the guest"}
_HOST_SUITES = ("bullseye", "bookworm", "trixie", "forky", "oldstable", "stable", "testing", "sid")

# The machine's proxies and certificates apply, but not its hooks, pins and extra indexes.
_CONFIGURATION = """\
#clear APT::Update;
#clear APT::Default-Release;
#clear APT::Architectures;
#clear Acquire::IndexTargets::deb::DEP-11;
APT::Architecture "amd64";
Acquire::Languages "none";
Acquire::Retries "3";
"""


def _mirror() -> str:
    if chosen := os.environ.get("NVME_FTL_DEBIAN_MIRROR"):
        return chosen
    fields = "--format=$(RELEASE) $(COMPONENT) $(REPO_URI)"
    listing = call("apt-get", "indextargets", "--no-release-info", fields)
    sources = [line.split() for line in listing.splitlines()]
    mirrors = [s[2] for s in sources if len(s) == 3 and s[0] in _HOST_SUITES and s[1] == "main"]
    if not mirrors:
        raise RunFailed(
            "apt has no Debian mirror here. Set NVME_FTL_DEBIAN_MIRROR to the address of one."
        )
    # Other vendors name their suites after Debian's too.
    return max(mirrors, key=lambda mirror: mirror.rstrip("/").endswith("/debian"))


class Archive:
    def __init__(self, state: Path) -> None:
        self._state = state
        settings = {
            "Dir::Etc::SourceList": state / "sources.list",
            "Dir::Etc::SourceParts": state / "empty",
            "Dir::Etc::Preferences": state / "empty/none",
            "Dir::Etc::PreferencesParts": state / "empty",
            "Dir::State::Lists": state / "lists",
            "Dir::State::status": state / "status",
            "Dir::Log": state / "log",
            "Dir::Cache": state / "cache",
            "Dir::Cache::pkgcache": "pkgcache.bin",
        }
        self._options = [f"--config-file={state / 'apt.conf'}", "--quiet"]
        self._options += [f"--option={name}={value}" for name, value in settings.items()]

    def _apt(self, tool: str, *arguments: str, cwd: Path | None = None) -> str:
        return call(tool, *self._options, *arguments, cwd=cwd, env={**os.environ, "LC_ALL": "C"})

    def update(self) -> None:
        for name in ("empty", "log", "lists/partial", "cache/archives/partial"):
            (self._state / name).mkdir(parents=True, exist_ok=True)
        (self._state / "status").touch()
        (self._state / "apt.conf").write_text(_CONFIGURATION)
        source = f"[signed-by={_KEYRING}] {_mirror()} {RELEASE} main\n"
        (self._state / "sources.list").write_text(f"deb {source}deb-src {source}")
        self._apt("apt-get", "update", "--error-on=any")

    def first_dependency(self, package: str) -> str:
        """Returns the package that a metapackage stands for."""
        listing = self._apt("apt-cache", "depends", package)
        return str(re.findall(r"^ *Depends: (\S+)", listing, re.MULTILINE)[0])

    def download(self, names: Iterable[str], folder: Path) -> dict[str, Path]:
        """Downloads the packages, without their dependencies, into an empty folder."""
        self._apt("apt-get", "download", *names, cwd=folder)
        return {file.name.partition("_")[0]: file for file in sorted(folder.iterdir())}

    def unpack(self, names: Iterable[str], destination: Path) -> None:
        """The files of these packages alone, without their dependencies or scripts."""
        with tempfile.TemporaryDirectory(dir=self._state) as downloads:
            for package in self.download(names, Path(downloads)).values():
                call("dpkg-deb", "--extract", package, destination)

    def has(self, name: str) -> bool:
        try:
            return f"Package: {name}" in self._apt("apt-cache", "show", name).splitlines()
        except RunFailed:
            return False

    def plan(self, names: Iterable[str], dpkg_status: bytes = b"") -> list[tuple[str, str]]:
        """How apt would install them on such a system: "Inst", "Conf" or "Remv", and a package."""
        with tempfile.TemporaryDirectory(dir=self._state) as scratch:
            status = Path(scratch, "status")
            status.write_bytes(dpkg_status)
            steps = self._apt(
                "apt-get",
                f"--option=Dir::State::status={status}",
                f"--option=Dir::State::extended_states={scratch}/extended_states",
                f"--option=Dir::Cache={scratch}",
                *("install", "--simulate", "--no-install-recommends", *names),
            )
        return re.findall(r"^(Inst|Conf|Remv) ([^\s:]+)", steps, re.MULTILINE)

    def upstream_tarball(self, source_package: str, destination: Path) -> Path:
        self._apt("apt-get", "source", "--download-only", source_package, cwd=destination)
        return next(destination.glob("*.orig.tar.xz"))


def write_tar(package: Path, part: str, path: Path) -> Path:
    """A package's "fsys" or "ctrl" archive, uncompressed."""
    with path.open("wb") as file:
        if subprocess.run(["dpkg-deb", f"--{part}-tarfile", package], stdout=file).returncode:
            raise RunFailed(f"dpkg-deb cannot read {package}")
    return path


def is_reachable() -> bool:
    return shutil.which("apt-get") is not None


@functools.cache
def _updated_archive() -> Archive:
    opened = Archive(cache.folder("debian", RELEASE))
    opened.update()
    return opened


@contextmanager
def archive() -> Iterator[Archive]:
    """The release as it is today."""
    if not is_reachable():
        raise RunFailed(
            "this needs Debian's packages, and there is no apt-get. "
            "`nvme-ftl doctor` says how to supply QEMU's source and a guest."
        )
    packages.ensure(HOST_PACKAGES)
    with cache.lock("debian", "downloading from Debian"):
        yield _updated_archive()
