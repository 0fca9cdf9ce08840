# SPDX-License-Identifier: MIT
"""Fixtures that give a test each release in turn."""

import json
import subprocess
from pathlib import Path

import pytest

NAMES = ("fa91019", "0c433cd")  # oldest first
RELEASES = [Path(__file__).parent / name for name in NAMES]


def since(name):
    """Marks a test of something that the releases before this one lacked."""
    later = RELEASES[NAMES.index(name) :]
    return pytest.mark.parametrize("release", later, indirect=True, ids=lambda path: path.name)


@pytest.fixture(scope="module", params=RELEASES, ids=lambda path: path.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def interface(release):
    return json.loads((release / "interface.json").read_text())


@pytest.fixture(scope="module")
def stored(release, tmp_path_factory):
    folder = tmp_path_factory.mktemp(release.name)
    subprocess.run(["tar", "-xf", release / "stored.tar.xz", "-C", folder], check=True)
    return folder
