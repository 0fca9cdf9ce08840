# SPDX-License-Identifier: MIT
"""docs/internals/new-scheme.md, followed in a copy of the checkout."""

import json
import re
import shutil
import subprocess

from cli_support import CHECKOUT

PAGE = (CHECKOUT / "docs/internals/new-scheme.md").read_text()
ADD, PLANT, ADD_POLICY, USE = re.findall(r"```sh\n(.*?)```", PAGE, re.DOTALL)


def shell(script, folder):
    return subprocess.run(
        ["sh", "-ec", script], cwd=folder, capture_output=True, text=True, check=False
    )


def test_the_tutorials_scheme_and_policy_conform_and_a_planted_bug_does_not(tmp_path):
    assert len((CHECKOUT / "examples/scheme/radix.c").read_text().splitlines()) < 200
    copy = tmp_path / "checkout"
    shutil.copytree(CHECKOUT, copy, ignore=shutil.ignore_patterns("build", ".*", "__pycache__"))

    added = shell(ADD, copy)
    assert added.returncode == 0, added.stdout + added.stderr
    assert re.search(r"tests\s+2\s+2\s+2\s+0", added.stdout)

    planted = shell(PLANT, copy)
    assert planted.returncode != 0
    assert re.search(r"with seed \d+ and .*ftl.scheme=radix", planted.stderr), planted.stderr

    with_policy = shell(ADD_POLICY, copy)
    assert with_policy.returncode == 0, with_policy.stdout + with_policy.stderr

    # The suite's own build stands in for the optimised one, which takes far longer to link.
    prepare = "ninja -C build/conform >&2; export NVME_FTL_BUILD=build/conform\n"
    used = shell(f"{prepare}{USE.rstrip()} --json", copy)
    assert used.returncode == 0, used.stderr
    narrow, wide = (run["result"] for run in json.loads(used.stdout)["runs"])
    assert (wide["drive"]["gc.window"], wide["drive"]["radix.leaf_entries"]) == (64, 256)
    for window, result in ((1, narrow), (64, wide)):
        # Each of the four planes may have chosen a victim that it has not erased yet.
        assert 0 <= result["gc"]["blocks_compared"] / window - result["gc"]["runs"] <= 4
        assert result["gc"]["runs"] > 4

    spread = "./nvme-ftl replay --set ftl.scheme=radix --set radix.leaf_entries=16 --json"
    counted = shell(f"{prepare}{spread} --workload rw=write,bs=4k,size=1m,fsync=1", copy)
    assert json.loads(counted.stdout)["radix"]["leaves_made"] == 256 / 16
