# SPDX-License-Identifier: MIT
"""Tests marked `full` run only when NVME_FTL_FULL=1, as `tests/run --full` sets."""

import os

from released.kept import interface, release, stored  # noqa: F401


def pytest_collection_modifyitems(config, items):
    if os.environ.get("NVME_FTL_FULL") != "1":
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]
