# SPDX-License-Identifier: MIT
"""`doctor`: what this machine has and lacks. It installs and builds nothing."""

import os
import platform
import sys
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ..building import core, debian, guest_build, qemu_build
from ..support import cache, packages, requirements
from ..support.errors import BadInput

_QEMU_RELEASE = "https://download.qemu.org/qemu-10.0.2.tar.xz"


class Finding(NamedTuple):
    subject: str
    state: str  # "ok", "missing", or "absent" for what is optional
    detail: str


def _packages(subject: str, reasons: Mapping[str, str], if_lacking: str = "missing") -> Finding:
    if not (names := packages.missing(reasons)):
        return Finding(subject, "ok", "installed")
    lines = [f"{name}: {reasons[name]}" for name in names]
    return Finding(subject, if_lacking, "\n".join([*lines, requirements.remedy(names)]))


def _host() -> Iterator[Finding]:
    is_fit = (platform.system(), platform.machine()) == ("Linux", "x86_64")
    detail = f"{platform.system()} on {platform.machine()}"
    yield Finding(
        "host", "ok" if is_fit else "missing", detail + ("" if is_fit else "; a guest needs x86-64")
    )
    yield Finding("Python", "ok", f"{platform.python_version()} at {sys.executable}")
    nearest = next(filter(os.path.exists, (cache.root(), *cache.root().parents)))
    if os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK):
        yield Finding("cache", "ok", str(cache.root()))
    else:
        yield Finding("cache", "missing", f"cannot write to {cache.root()}; set NVME_FTL_CACHE")
    yield _packages("process tools", {"util-linux": "setpriv ends QEMU when we are killed"})


def _model() -> Iterator[Finding]:
    if installed := core.installed_programs():
        yield Finding("drive model", "ok", str(installed))
    else:
        yield _packages("tools for the model", core.BUILD_PACKAGES)


def _qemu() -> Iterator[Finding]:
    if built := qemu_build.existing():
        yield Finding("QEMU", "ok", str(built))
        return
    if source := qemu_build.named_source():
        qemu_build.check_source(source)
    if source or debian.is_reachable():
        yield Finding("QEMU", "ok", f"to be built at first use, from {source or 'Debian'}")
    else:
        yield Finding(
            "QEMU",
            "missing",
            f"There is no apt to fetch its source. Download any 10.0.x, such as\n{_QEMU_RELEASE}, "
            "and set NVME_FTL_QEMU_SOURCE to the file.",
        )
    compilers = {name: core.BUILD_PACKAGES[name] for name in ("gcc", "ninja-build", "pkg-config")}
    yield _packages("tools for QEMU", compilers | qemu_build.HOST_PACKAGES)


def _guest() -> Iterator[Finding]:
    if built := guest_build.existing():
        yield Finding("guest", "ok", str(built))
    elif debian.is_reachable():
        yield Finding("guest", "ok", "to be built at first use, from Debian")
        yield _packages("tools for the guest", guest_build.HOST_PACKAGES | debian.HOST_PACKAGES)
    else:
        yield Finding(
            "guest",
            "missing",
            "There is no apt to fetch it. On any Debian machine or container, run\n"
            "`nvme-ftl qemu --path guest`. Copy that folder here, and set NVME_FTL_GUEST to it.",
        )


def _optional() -> Iterator[Finding]:
    yield _packages("plots", {"python3-matplotlib": "draws them"}, if_lacking="absent")
    if os.access("/dev/kvm", os.R_OK | os.W_OK):
        yield Finding("KVM", "ok", "/dev/kvm")
    else:
        yield Finding("KVM", "absent", "only --kvm needs it")


def run() -> int:
    """The exit status is 1 if anything that a guest needs is missing."""
    findings: list[Finding] = []
    for examine in (_host, _model, _qemu, _guest, _optional):
        try:
            findings += examine()
        except BadInput as error:
            findings.append(Finding("environment", "missing", str(error)))
    for subject, state, detail in findings:
        print(f"{state:8} {subject:20} " + detail.replace("\n", "\n" + " " * 30))
    return int(any(finding.state == "missing" for finding in findings))
