# SPDX-License-Identifier: MIT
"""Environments of conda-forge's packages, made by micromamba, which is fetched if it is missing."""

import shutil
import sys
import tempfile
from pathlib import Path

from nvme_ftl.building.products import call, product
from nvme_ftl.support import digests, packages

_CHANNEL = "conda-forge"
# Neither Debian 12 nor PyPI has micromamba. PyPI has the conda project's library, which can get it.
_CLIENT, _MICROMAMBA = "py-rattler>=0.28,<0.31", "micromamba>=2,<3"
_FETCH = """
import asyncio, sys, rattler
channel, wanted, prefix = sys.argv[1:]
async def fetch():
    records = await rattler.solve(
        [channel], [wanted], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=False)
asyncio.run(fetch())
"""


def _fetch(folder: Path) -> None:
    packages.ensure({"python3-venv": "holds the client that fetches micromamba"})
    with tempfile.TemporaryDirectory() as scratch:
        call(sys.executable, "-m", "venv", scratch)
        python = (f"{scratch}/bin/python", "-I")
        call(*python, "-m", "pip", "install", "--only-binary=:all:", _CLIENT)
        call(*python, "-c", _FETCH, _CHANNEL, _MICROMAMBA, f"{scratch}/conda")
        shutil.copy(f"{scratch}/conda/bin/micromamba", folder)


def _micromamba() -> Path:
    if own := shutil.which("micromamba"):
        return Path(own)
    key = digests.key(_MICROMAMBA)
    return product("micromamba", key, "fetching micromamba", _fetch) / "micromamba"


def create(prefix: Path, *arguments: str) -> None:
    """The arguments are packages, and more of micromamba's flags."""
    channel = ("--override-channels", f"--channel={_CHANNEL}")
    call(_micromamba(), "create", "--yes", f"--prefix={prefix}", *channel, *arguments)
