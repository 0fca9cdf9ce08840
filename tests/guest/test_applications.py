# SPDX-License-Identifier: MIT
"""Debian's packages and kernel modules in the guest: the manual's worked examples."""

import re

import pytest
from guest.support import CHECKOUT, SMALL, run, run_script

EXAMPLES = CHECKOUT / "examples"


def test_packages_and_a_module_give_sqlite_on_xfs(tmp_path):
    script = """
        mkfs.xfs -q /dev/nvme0n1
        mount /dev/nvme0n1 /mnt
        sqlite3 /mnt/db 'CREATE TABLE t AS SELECT 6 * 7; SELECT * FROM t' > answer
        grep nvme0n1 /proc/mounts > mounted
    """
    done = run_script(tmp_path, script, "--package=sqlite3,xfsprogs", "--module=xfs")
    assert done.text("answer") == "42\n"
    assert done.text("mounted").split()[1:3] == ["/mnt", "xfs"]


@pytest.mark.full
def test_sqlite_runs_on_ext4_and_on_xfs(tmp_path):
    done = run(
        tmp_path,
        *("--precondition=steady", "--next-drive", "--precondition=steady"),
        *("--package=sqlite3,xfsprogs", "--module=xfs", "--script", EXAMPLES / "sqlite/commits.sh"),
    )
    rows = {name: figures for name, *figures in map(str.split, done.text("table.txt").splitlines())}
    for file_system in ("ext4", "xfs"):
        _, kib_a_commit, amplification, _ = map(float, rows[file_system])
        assert kib_a_commit >= 4 * 4  # the changed page and the header, in the journal and the file
        assert amplification > 1
    assert done.result["host"]["flush"]["requests"] >= 2 * 1000  # for the journal, and for the file


def test_an_unknown_package_is_refused_by_name(tmp_path):
    done = run_script(tmp_path, "true", "--package=sqlite3", "--package=sqlite.", status=2)
    assert "has no package sqlite.\n" in done.process.stderr


@pytest.mark.full
def test_a_users_module_is_built_in_one_guest_and_loaded_in_another(tmp_path):
    drive = (*SMALL, "--precondition=fill")
    tools = ("--package=linux-headers,make", "--copy", EXAMPLES / "module")
    built = run(tmp_path / "build", *drive, *tools, "--script", EXAMPLES / "module/build.sh")
    module = built.folder / "guest/first_block.ko"
    loaded = run_script(tmp_path, "dmesg", *drive, "--module", module)
    assert re.search(r"first_block: read in 6[0-3] us", built.process.stdout)
    assert re.search(r"first_block: read in [6-9]\d us", loaded.process.stdout)  # at boot's speed
