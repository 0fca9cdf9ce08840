# SPDX-License-Identifier: MIT
"""Installs the Debian packages that a step needs."""

import importlib.util
import os
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from typing import Any

from . import cache, requirements
from .errors import RunFailed
from .progress import note


def missing(names: Iterable[str]) -> list[str]:
    """Those not installed."""
    wanted = list(names)
    if not wanted or not shutil.which("dpkg-query"):
        return list(filter(requirements.is_absent, wanted))
    listing = subprocess.run(
        ["dpkg-query", "--show", "--showformat=${Package} ${db:Status-Status}\n", *wanted],
        capture_output=True,
        text=True,
        check=False,
    ).stdout.splitlines()
    return [name for name in wanted if f"{name} installed" not in listing]


def ensure(reasons: Mapping[str, str]) -> None:
    """Installs whichever of {package: why it is needed} is missing."""
    if not (names := missing(reasons)):
        return
    if not shutil.which("apt-get"):
        needs = "".join(f"\n  {name}: {reasons[name]}" for name in names)
        raise RunFailed(f"this step needs, by Debian's names:{needs}\n{requirements.remedy(names)}")
    with cache.lock("apt", "installing packages"):
        if names := missing(reasons):
            note("installing" + "".join(f"\n  {name}: {reasons[name]}" for name in names))
            _install(names)


def import_module(name: str, reasons: Mapping[str, str]) -> Any:
    """Installs its package first, if need be."""
    if not importlib.util.find_spec(name.partition(".")[0]):
        ensure(reasons)
        importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise RunFailed(
            f"this needs Python's {name}: {error}. {requirements.remedy(reasons)}"
        ) from error


def _install(names: list[str]) -> None:
    remedy = requirements.remedy(names)
    sudo = [] if os.geteuid() == 0 else ["sudo"]
    if sudo and not shutil.which("sudo"):
        raise RunFailed(f"installing packages needs root, and there is no sudo. {remedy}")
    apt = [*sudo, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
    apt += ["-o", "DPkg::Lock::Timeout=300"]
    # A failed update matters only if the lists at hand are not enough, which the install shows.
    for step in (["update"], ["install", "--no-install-recommends", *names]):
        done = subprocess.run(
            apt + step, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False
        )
    if done.returncode:
        raise RunFailed(f"could not install packages:\n{done.stderr.strip()}\n{remedy}")
