# SPDX-License-Identifier: MIT
"""Fixtures that give a test each release in turn."""

import json
import subprocess
from pathlib import Path

import pytest

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/interface.json"))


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
