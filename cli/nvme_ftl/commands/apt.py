# SPDX-License-Identifier: MIT
"""Installs Debian packages on the host."""

import os
import shutil
import subprocess
from collections.abc import Mapping

from ..support import cache, packages, requirements
from ..support.errors import RunFailed
from ..support.progress import note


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


def install(reasons: Mapping[str, str]) -> bool:
    """Returns False on a system without apt."""
    if not shutil.which("apt-get"):
        return False
    with cache.lock("apt", "installing packages"):
        if names := packages.missing(reasons):  # another run may have been first
            note("installing" + "".join(f"\n  {name}: {reasons[name]}" for name in names))
            _install(names)
    return True
