# SPDX-License-Identifier: MIT
"""clang-tidy on the C that Meson does not build. The device needs QEMU's generated headers."""

import json
import os
import re
import shlex
import subprocess

import pytest
from guest.support import CHECKOUT

from nvme_ftl.building import qemu_build
from nvme_ftl.support import cache


def tidy(sources, flags, cwd=None):
    nodes = os.environ.get("NVME_FTL_ANALYZER_NODES", "15000")  # see tests/run
    flags += ["-Xclang", "-analyzer-config", "-Xclang", f"max-nodes={nodes}"]
    command = ["clang-tidy", "--quiet", *sources, "--", *flags]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize(
    "folder",
    [
        *(f"guest-scripts/{name}" for name in ("init", "tools", "host")),
        "tests/guest/programs",
        "examples/crash-test",
    ],
)
def test_the_guests_programs_are_clean(folder):
    flags = ["-std=gnu11", "-D_GNU_SOURCE=", "-Wall", f"-I{CHECKOUT}/hw-nvme-ftl"]
    tidy((CHECKOUT / folder).glob("*.c"), flags)


def test_the_device_is_clean():
    build = qemu_build.work_tree() / "build"
    if not build.exists():
        pytest.skip("the cache has QEMU, but no longer the tree that it was built in")
    entries = json.loads((build / "compile_commands.json").read_text())
    command = next(e["command"] for e in entries if e["file"].endswith("nvme-ftl/device.c"))
    command = re.sub(r"-iquote |-isystem | -I", " -isystem", command)  # QEMU is not ours to lint
    flags = [flag for flag in shlex.split(command) if flag.startswith(("-isystem", "-D", "-std"))]
    with cache.lock("qemu", "building QEMU"):
        qemu_build.update_sources(build.parent)
        tidy((CHECKOUT / "hw-nvme-ftl").glob("*.c"), [*flags, "-Wall"], cwd=build)
