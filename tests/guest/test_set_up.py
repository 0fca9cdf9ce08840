# SPDX-License-Identifier: MIT
"""--setup, and the guests of a crash test, which start from a saved one too."""

import json
import os
import stat
import uuid
from pathlib import Path

import pytest
from guest.installed import call
from guest.support import CHECKOUT, SMALL, nvme_ftl, run_fio, run_script, write

from nvme_ftl.guest import inputs
from nvme_ftl.guest.options import GuestOptions
from nvme_ftl.guest.saved_state import SavedState
from nvme_ftl.searches.trials.check import Check, PostCut
from nvme_ftl.support import cache

MADE = "running the set-up once"
LOAD = """
    set -e
    mkfs.ext4 -q /dev/nvme0n1; mount /dev/nvme0n1 /mnt
    echo "on the drive $NAMED" >/mnt/file; env | grep -c '^UNN' >/tmp/leaked || :
    while :; do echo beat >>/tmp/beats; sleep 1; done &
"""
WORK = """
    echo 3 >/proc/sys/vm/drop_caches; cat /mnt/file /tmp/leaked >seen
    before=$(wc -l </tmp/beats); sleep 5; echo $(($(wc -l </tmp/beats) - before)) $UNNAMED >>seen
    head -c 50000 /dev/urandom >/mnt/more; sync; md5sum /mnt/more >random
"""


def set_up(folder, text):
    """Returns its flag, and a function that finds it in the cache. It has never been run."""
    mark = uuid.uuid4().hex

    def saved():
        logs = (cache.root() / "setups").glob("*[!t]/console.log")
        return [log.parent for log in logs if mark in log.read_text()]

    return f"--setup={write(folder, 'set-up.sh', f'echo {mark}{os.linesep}{text}')}", saved


def files_of(done):
    return {at.name: at.read_bytes() for at in done.folder.rglob("[!.]*") if at.is_file()}


def test_the_work_goes_on_from_a_set_up_that_is_made_reused_and_mended(tmp_path):
    flag, saved = set_up(tmp_path, LOAD)
    flags = (*SMALL, flag, "--cpus=2", "--env=NAMED=yes", "--env=UNNAMED=too")
    made, reused = (run_script(tmp_path / name, WORK, *flags) for name in ("made", "reused"))
    assert (MADE in made.process.stderr, MADE in reused.process.stderr) == (True, False)
    assert made.text("seen") == "on the drive yes\n0\n5 too\n"
    assert 50_000 < made.result["host"]["write"]["bytes"] < 150_000  # and none of mkfs's
    assert files_of(made) == files_of(reused)

    (folder,) = saved()
    assert {stat.S_IMODE(at.stat().st_mode) & 0o77 for at in (folder, *folder.iterdir())} == {0}
    for name in ("state", "0.img"):
        os.truncate(folder / name, 5000)
        mended = run_script(tmp_path / name, WORK, *flags)
        assert MADE in mended.process.stderr
        assert files_of(mended) == files_of(made)


def test_a_sweep_shares_a_set_up_between_the_rows_that_it_cannot_tell_apart(tmp_path):
    flag, saved = set_up(tmp_path, "echo $NAMED >/tmp/named")
    work = write(tmp_path, "work", 'echo "{\\"n\\": $(cat /tmp/named)$OTHER}" >$OUT/metrics.json')
    varied = ("--vary=env.NAMED=1,2", "--vary=env.OTHER=3,4")
    done = nvme_ftl("compare", *SMALL, flag, "--script", work, *varied, "--json")
    assert [row["result"]["metrics"]["n"] for row in json.loads(done.stdout)["runs"]] == [
        13,
        14,
        23,
        24,
    ]
    assert len(saved()) == 2


@pytest.mark.full
def test_a_commands_set_up_is_made_again_when_a_file_that_it_saw_changes(tmp_path):
    flag, _ = set_up(tmp_path, 'cat inputs/* >"$DRIVE/loaded"')
    write(tmp_path / "inputs", "a", "1")

    def loaded():
        done = nvme_ftl("exec", *SMALL, flag, "--", "sh", "-c", 'cat "$DRIVE/loaded"', cwd=tmp_path)
        return done.stdout, MADE in done.stderr

    assert loaded() == ("1", True)
    write(tmp_path, "unseen", "")
    assert loaded() == ("1", False)
    write(tmp_path / "inputs", "a", "2")
    assert loaded() == ("2", True)
    write(tmp_path / "inputs", "b", "3")
    assert loaded() == ("23", True)


def test_fio_verifies_what_a_set_up_wrote(tmp_path):
    flag, _ = set_up(tmp_path, "tr '\\0' Z </dev/zero | head -c 1M >/dev/nvme0n1")
    job_text = "[j]\nrw=read\ndirect=1\nsize=1m\nverify=pattern\nverify_pattern=0x5a\n"
    assert run_fio(tmp_path, job_text, *SMALL, flag).result["host"]["read"]["bytes"] == 2**20


def test_a_set_up_that_fails_or_cannot_be_saved_says_why(tmp_path):
    flag, saved = set_up(tmp_path, "echo no table; exit 5")
    said = run_script(tmp_path, "true", *SMALL, flag, status=1).process.stderr
    assert ("the set-up exited with status 5" in said, "no table" in said, saved()) == (
        True,
        True,
        [],
    )
    for more, reason in (
        ("--clock=real", "cannot be done with --clock real"),
        (f"--image={tmp_path}/image", "needs --throw-away"),
        ("--record", "--record cannot go with --setup"),
    ):
        assert reason in run_script(tmp_path, "true", flag, more, status=2).process.stderr


def test_the_least_lately_used_go_once_the_cache_is_over_its_bound(tmp_path, monkeypatch):
    class Sized(SavedState):
        def make(self, draft, console):
            (draft / "state").write_bytes(b"x" * 2**20)

    monkeypatch.setenv("NVME_FTL_CACHE", str(tmp_path))
    for age, key in enumerate("abac"):
        (state := Sized("kind", key, 5 * 2**19)).ensure(tmp_path / "console")
        os.utime(state.folder, (age, age))
    assert sorted(os.listdir(tmp_path / "kind")) == ["a", "c"]


def test_a_crash_test_keeps_what_its_set_up_wrote(tmp_path):
    flag, _ = set_up(tmp_path, "echo base | dd of=/dev/nvme0n1 bs=4k seek=9 conv=sync")
    work = write(tmp_path, "work", "dd if=/dev/urandom of=/dev/nvme0n1 bs=4k count=8 oflag=direct")
    check = write(tmp_path, "check", "dd if=/dev/nvme0n1 bs=4k skip=9 count=1 | grep -a base")
    done = nvme_ftl("crash-test", *SMALL, flag, "--script", work, "--check", check, "--cuts=4")
    assert (done.returncode, "4 passed" in done.stdout) == (0, True), done.stdout + done.stderr


@pytest.mark.parametrize("cpus", [1, pytest.param(3, marks=pytest.mark.full)])
def test_a_state_is_checked_alike_alone_and_after_others(tmp_path, cpus):
    """The check leaves all that it can behind, and one state makes it panic the guest."""
    script = """
        ls /tmp /usr/bin/rm; lsmod; pgrep sleep; date +%N; head -c 16 /dev/urandom | md5sum
        touch /tmp/left; modprobe brd; sleep 99 & dd if=/dev/urandom of=/dev/nvme0n1 bs=64k count=3
        cat /bin/true >/usr/bin/md5sum; rm /usr/bin/rm; md5sum
        ! grep -q panic "$PRINTED" || echo c >/proc/sysrq-trigger
    """
    check = Check(inputs.script(write(tmp_path, "check", script)), GuestOptions(cpus=cpus), [()], 1)

    def state(name, printed=b""):
        (tmp_path / name).mkdir()
        image = f"--image={tmp_path / name}/drive.img"
        call(CHECKOUT / "nvme-ftl", "replay", *SMALL, "--workload=rw=write,number_ios=1", image)
        return PostCut(0, tmp_path / name, printed)

    def files(name):
        names = ("console.log", "result.json", "details.json", "cpus.json")
        return [(tmp_path / name / each).read_text() for each in names]

    with check.warm() as new:
        assert new.perform(state("alone")) is None
    with check.warm() as warm:
        assert "panicked" in warm.perform(state("first", b"panic\n"))
        assert [warm.perform(state(name)) for name in ("second", "third")] == [None, None]
    assert files("alone") == files("second") == files("third")


def test_own_latencies_are_drawn_and_explained_by_the_request_that_held_them(tmp_path):
    """Of the script's two operations, the slower is one write that takes 20 ms."""
    script = """
        timed() { s=${EPOCHREALTIME/./}; "$@"; echo "$s,$((${EPOCHREALTIME/./} - s)),<b>"; }
        { echo start_us,latency_us,name
          timed dd if=/dev/nvme1n1 of=/dev/null bs=4k count=1 iflag=direct status=none; sleep 1
          timed dd if=/dev/zero of=/dev/nvme0n1 bs=4k count=1 oflag=direct status=none
        } >latencies.csv
    """
    drives = (*SMALL, "--set=nand.program_time=20ms", "--next-drive", *SMALL)
    checks = ("--expect=nvme1.host.read.requests==1", "--expect=nvme1.host.write.requests>0")
    done = run_script(tmp_path, script, *drives, *checks, status=1)
    assert "1 of 2 checks passed" in done.process.stderr
    assert 20_010_000 < done.result["metrics"]["<b>.latency_ns.max"] < 22_000_000
    said = nvme_ftl("explain", done.folder).stdout.partition("\n2. ")[0]
    assert "of its time, this request was in the drive:\n   A write of 4 KiB at offset 0" in said
    page = Path(nvme_ftl("report", done.folder).stdout.strip()).read_text()
    assert ("own latencies" in page, "<b>" in page) == (True, False)


@pytest.mark.full
def test_debugfs_opens_an_exported_failure(tmp_path):
    work = "mkfs.ext4 -q /dev/nvme0n1; mount /dev/nvme0n1 /mnt; echo safe >/mnt/kept; umount /mnt\n"
    work += (
        "mount /dev/nvme0n1 /mnt; ftl-stats --reset; touch /mnt/lost; echo promised; sleep 1; sync"
    )
    check = 'mount /dev/nvme0n1 /mnt; ! grep -q promised "$PRINTED" || ls /mnt/lost'
    scripts = (
        "--script",
        write(tmp_path, "work", work),
        "--check",
        write(tmp_path, "check", check),
    )
    assert nvme_ftl("crash-test", *SMALL, *scripts, "--out", tmp_path / "out").returncode == 1
    call(CHECKOUT / "nvme-ftl", "export", *tmp_path.glob("out/cut-*/drive.img"), tmp_path / "disk")
    assert call("/usr/sbin/debugfs", "-R", "cat /kept", tmp_path / "disk") == "safe\n"
