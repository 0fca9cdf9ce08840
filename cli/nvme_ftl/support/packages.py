# SPDX-License-Identifier: MIT
"""The Debian packages that a step needs."""

import importlib.util
import shutil
import subprocess
import sys
from collections.abc import Iterable, Mapping
from typing import Any

from . import client, requirements
from .errors import RunFailed


def missing(names: Iterable[str]) -> list[str]:
    """Returns those of the packages that are not installed."""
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
    """Has the client install whichever of {package: why it is needed} is missing, or fails."""
    if not (names := missing(reasons)):
        return
    if not client.current.get().install({name: reasons[name] for name in names}):
        needs = "".join(f"\n  {name}: {reasons[name]}" for name in names)
        raise RunFailed(f"this step needs, by Debian's names:{needs}\n{requirements.remedy(names)}")


def import_module(name: str, reasons: Mapping[str, str]) -> Any:
    """Ensures its package first, if need be."""
    top = name.partition(".")[0]
    if not importlib.util.find_spec(top):
        if sys.prefix != sys.base_prefix:  # a virtual environment does not see the system's
            raise RunFailed(
                f"this needs Python's {top}. Run: {sys.executable} -m pip install {top}"
            )
        ensure(reasons)
        importlib.invalidate_caches()
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise RunFailed(
            f"this needs Python's {name}: {error}. {requirements.remedy(reasons)}"
        ) from error
