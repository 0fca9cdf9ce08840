# SPDX-License-Identifier: MIT
"""Debian's packages and kernel modules in the guest: the manual's worked examples."""

import json
import re
from contextlib import nullcontext
from pathlib import Path

import pytest
from guest.support import CHECKOUT, SMALL, cpu_hogs, nvme_ftl, run, run_script

from nvme_ftl.building import guest_apt, guest_build

EXAMPLES = CHECKOUT / "examples"


def test_packages_are_configured_and_give_sqlite_on_xfs(tmp_path):
    """tcpdump's package makes a user, and nano's an alternative."""
    script = """
        id -un tcpdump > configured
        readlink -f /usr/bin/editor >> configured
        mkfs.xfs -q /dev/nvme0n1
        mount /dev/nvme0n1 /mnt
        sqlite3 /mnt/db 'CREATE TABLE t AS SELECT 6 * 7; SELECT * FROM t' > answer
        grep nvme0n1 /proc/mounts > mounted
    """
    done = run_script(tmp_path, script, "--package=sqlite3,nano,tcpdump", "--module=xfs")
    assert done.text("configured") == "tcpdump\n/usr/bin/nano\n"
    assert "could not configure" not in done.process.stderr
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
    assert done.result["host"]["flush"]["requests"] >= 2 * 3000  # for the journal, and for the file


@pytest.mark.full
@pytest.mark.parametrize(
    ("script", "package", "metric", "kind", "least"),
    [
        # Four clients can share a flush, and 1,000 transactions commit.
        ("postgresql/pgbench.sh", "postgresql", "tps", "flush", 1000 / 4),
        # The cache holds a twentieth of the data, and 63% of the keys exist.
        ("rocksdb/db-bench.sh", "rocksdb-tools", "reads_per_s", "read", 5000 * 0.63 * 0.9),
    ],
)
def test_a_database_runs_on_the_drive_and_repeats(tmp_path, script, package, metric, kind, least):
    flags = ("--precondition=steady", f"--package={package}", "--script", EXAMPLES / script)
    flags += ("--env=TRANSACTIONS=250",)
    first, second = (run(tmp_path / name, *flags) for name in ("first", "second"))
    assert first.result == second.result
    assert first.result["metrics"][metric] > 0
    assert first.result["host"][kind]["requests"] >= least


@pytest.mark.full
def test_rocksdb_has_two_phases_and_a_table_behind_its_slowest_read(tmp_path):
    script = ("--script", EXAMPLES / "rocksdb/db-bench.sh")
    done = run(tmp_path, "--precondition=steady", "--package=rocksdb-tools", *script)
    load, read = (done.result["phases"][name]["host"] for name in ("load", "read"))
    assert load["write"]["bytes"] >= 50_000 * 400 > 10 * read["write"]["bytes"]
    assert read["read"]["requests"] >= 5000 * 0.63 * 0.9
    said = nvme_ftl("explain", done.folder, "--count=1").stdout
    slowest_read = said[said.rindex("1. A read") :].partition("\n\n")[0]
    assert re.search(r"Its blocks are in the file /mnt/db/\d+\.sst\.", slowest_read)


@pytest.mark.full
def test_pgbench_repeats_on_four_cpus(tmp_path):
    flags = ("--package=postgresql", "--cpus=4", "--script", EXAMPLES / "postgresql/pgbench.sh")
    flags += ("--env=TRANSACTIONS=250",)
    outputs = set()
    for index in range(3):
        with cpu_hogs() if index == 1 else nullcontext():
            done = run(tmp_path / str(index), "--precondition=steady", *flags)
        outputs.add((done.text("pgbench.txt"), (done.folder / "result.json").read_text()))
    assert len(outputs) == 1
    assert "number of clients: 4" in done.text("pgbench.txt")


@pytest.mark.full
def test_four_file_systems_flush_each_commit():
    job = ("--fio", EXAMPLES / "file-systems/commits.fio")
    done = nvme_ftl("compare", "--precondition=steady", *job, "--vary=filesystem=all", "--json")
    assert done.returncode == 0, done.stderr
    results = [each["result"] for each in json.loads(done.stdout)["runs"]]
    assert all(result["host"]["flush"]["requests"] >= 13_999 for result in results)
    assert len({result["host"]["write"]["bytes"] for result in results}) == 4


@pytest.mark.full
def test_the_hosts_apt_log_is_left_alone():
    def age():
        return [path.stat().st_mtime_ns for path in Path("/var/log/apt").glob("eipp.log*")]

    before = age()
    with guest_apt.today(guest_build.ensure().host_programs) as archive:
        assert ("Inst", "sqlite3") in archive.plan(["sqlite3"])
    assert age() == before


def test_an_unknown_package_is_refused_by_name(tmp_path):
    done = run_script(tmp_path, "true", "--package=sqlite3", "--package=sqlite.", status=2)
    assert "has no package sqlite.\n" in done.process.stderr


@pytest.mark.full
def test_a_users_module_is_built_in_one_guest_and_loaded_in_another(tmp_path):
    drive = (*SMALL, "--precondition=fill")
    tools = ("--package=linux-headers,make", "--copy", EXAMPLES / "module")
    built = run(tmp_path / "build", *drive, *tools, "--script", EXAMPLES / "module/build.sh")
    assert "could not configure" not in built.process.stderr
    module = built.folder / "guest/first_block.ko"
    loaded = run_script(tmp_path, "dmesg", *drive, "--module", module)
    assert re.search(r"first_block: read in 6[0-3] us", built.process.stdout)
    assert re.search(r"first_block: read in [6-9]\d us", loaded.process.stdout)  # at boot's speed
