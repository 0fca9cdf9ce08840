# SPDX-License-Identifier: MIT
"""Installs what tests/run needs beyond the product's own packages."""

import shutil
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT / "cli"))

from nvme_ftl.building import host_packages  # noqa: E402
from nvme_ftl.commands import terminal  # noqa: E402
from nvme_ftl.results import charts  # noqa: E402
from nvme_ftl.searches.sweep import cluster, seeds  # noqa: E402
from nvme_ftl.support import packages  # noqa: E402
from nvme_ftl.support.errors import Failure  # noqa: E402

PACKAGES = {
    "git": "lists the files to lint",
    "libcunit1-dev": "runs the C tests",
    "python3-pytest": "runs the other tests",
    "python3-pytest-xdist": "runs them on every core",
    "python3-venv": "holds ruff, mypy and MkDocs",
    "clang-format": "checks the layout of C",
    "clang-tidy": "lints C",
    "shellcheck": "lints shell scripts",
    "gpg": "signs a test's mirror",
    "gpg-agent": "signs a test's mirror",
    "zstd": "packs test traces",
    "lz4": "packs test traces",
    "python3-pandas": "views tables in a test",
    "chromium": "shows the report in a test",
}


def install_python_tools() -> None:
    """Debian 12 has no ruff, and the tools are pinned so that a new release fails no old code."""
    wanted = CHECKOUT / "tests/requirements.txt"
    tools = CHECKOUT / "build/tools"
    installed = tools / wanted.name
    if installed.exists() and installed.read_text() == wanted.read_text():
        return
    subprocess.run([sys.executable, "-m", "venv", "--clear", tools], check=True)
    subprocess.run([tools / "bin/pip", "install", "--quiet", "-r", wanted], check=True)
    shutil.copy(wanted, installed)


terminal.attach()
try:
    packages.ensure(
        host_packages.EVERYTHING | charts.PACKAGES | cluster.PACKAGES | seeds.PACKAGES | PACKAGES
    )
    install_python_tools()
except (Failure, subprocess.CalledProcessError) as failure:
    sys.exit(f"tests/run: {failure}")
