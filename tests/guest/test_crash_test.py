# SPDX-License-Identifier: MIT
"""crash-test finds what a cut may lose, shows it, and raises no false alarm."""

import json
import re
import signal
import subprocess
from xml.etree import ElementTree

import pytest
from guest.support import (
    CHECKOUT,
    LAUNCHER,
    SMALL,
    TEXTBOOK,
    nvme_ftl,
    run,
    run_script,
    sets,
    wait_until,
    write,
)

EXAMPLES = CHECKOUT / "examples/crash-test"
CACHE = sets("buffer.size=256KiB")
BUFFERED = (*SMALL, *CACHE)
full = pytest.mark.full


def scripts(folder, work, check):
    """Each is an example's name, or a script's text."""
    work, check = (
        EXAMPLES / each if each.endswith(".sh") else write(folder, name, f"set -e\n{each}")
        for name, each in (("work", work), ("check", check))
    )
    return "--script", work, "--check", check, "--out", folder / "out"


def crash_test(folder, work, check, *arguments, status=0):
    done = nvme_ftl("crash-test", *scripts(folder, work, check), *arguments)
    assert done.returncode == status, done.stdout + done.stderr
    return done


def findings(folder):
    return json.loads((folder / "out/crash-test.json").read_text())


def failure(folder):
    (failed,) = (cut for cut in findings(folder)["cuts"] if not cut["passed"])
    return failed


def compiled(folder, source, *flags):
    subprocess.run(
        ["gcc", "-w", "-D_GNU_SOURCE=", *flags, source, "-o", folder / source.stem], check=True
    )
    return "--copy", folder / source.stem


def missing_barrier(folder, *arguments, flags=(), status=0):
    program = compiled(folder, CHECKOUT / "tests/guest/programs/missing_barrier.c", *flags)
    return crash_test(
        folder, "missing_barrier", "missing_barrier check", *program, *arguments, status=status
    )


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=full) for seed in range(2, 21))])
def test_a_missing_barrier_is_caught_and_shrunk_to_the_data_block(tmp_path, seed):
    done = missing_barrier(tmp_path, f"--seed={seed}", "--junit", tmp_path / "junit.xml", status=1)
    commit = int(re.search(r"commit (\d+), data 0", done.stdout)[1])
    (lost,) = failure(tmp_path)["lost"]
    assert (lost["number"], lost["offset_bytes"]) == (2 * commit - 1, commit * 64 * 4096)
    assert ElementTree.parse(tmp_path / "junit.xml").getroot().get("failures") == "1"


@full
def test_a_cluster_finds_the_same_failure(tmp_path, cluster):
    address, start_worker = cluster
    start_worker()
    flags = ("--cuts=2", "--states=allowed")
    missing_barrier(tmp_path, *flags, status=1)
    here = failure(tmp_path)
    missing_barrier(tmp_path, *flags, f"--scheduler={address}", status=1)
    assert failure(tmp_path) == here


@pytest.mark.parametrize("cuts", [2, pytest.param(500, marks=full)])
@pytest.mark.parametrize(
    ("flags", "keys"),
    [(["-DCORRECT"], ()), ((), sets("buffer.protected=on"))],
    ids=["barrier", "protected"],
)
def test_a_barrier_or_protection_passes(tmp_path, flags, keys, cuts):
    done = missing_barrier(tmp_path, *keys, f"--cuts={cuts}", flags=flags)
    assert done.stdout.endswith(f"Power cuts: {cuts} passed, 0 failed\n")
    assert findings(tmp_path)["intervals"] == 400 + 1
    assert "image" not in done.stderr  # the user gave none


@pytest.mark.parametrize("states", ["drive", pytest.param("allowed", marks=full)])
def test_a_missing_flush_is_caught_and_the_printed_command_repeats_it(tmp_path, states):
    flags = (
        *compiled(tmp_path, EXAMPLES / "append.c"),
        *BUFFERED,
        f"--states={states}",
        "--cuts=5",
    )
    found = crash_test(
        tmp_path, "append-no-flush.sh", "append-check.sh", *flags, "--jobs=1", status=1
    )
    command = found.stdout.partition("To repeat it:\n")[2].splitlines()[0]
    repeated = subprocess.run(command, shell=True, capture_output=True, text=True, check=False)
    assert repeated.returncode == 1
    pattern = r"cut at [\d,]+ ns|record \d+ was acknowledged, and is lost|Lost, 1 of"
    assert re.findall(pattern, repeated.stdout) == re.findall(pattern, found.stdout)
    assert len(re.findall(pattern, found.stdout)) == 3
    (kept,) = tmp_path.glob("out/cut-*ns")
    assert re.search(r"record (\d+)", found.stdout)[1] in (kept / "printed.txt").read_text().split()

    evidence = (kept / "drive.img").read_bytes()
    command = found.stdout.partition("leave it as it is:\n")[2].splitlines()[0]
    script = "type append && echo x | dd of=/dev/nvme0n1 conv=fsync"
    subprocess.run(command, shell=True, input=script, text=True, check=True)
    assert (kept / "drive.img").read_bytes() == evidence


@pytest.mark.parametrize("cuts", [2, pytest.param(200, marks=full)])
def test_ext4_passes_fsck_after_cuts(tmp_path, cuts):
    drive = (*BUFFERED, "--set=ftl.allocation=F", "--precondition=steady")
    done = crash_test(tmp_path, "ext4-work.sh", "ext4-check.sh", *drive, f"--cuts={cuts}", "--json")
    assert [cut["passed"] for cut in json.loads(done.stdout)["cuts"]] == [True] * cuts


def ext4_example(part, **changes):
    text = (EXAMPLES / f"ext4-{part}.sh").read_text()
    for old, new in changes.items():
        text = text.replace(
            {"mkfs": "mkfs.ext4", "fsck": "e2fsck -fn", "mount": "mount /dev"}[old], new
        )
    return text


@full
@pytest.mark.parametrize(
    ("name", "fsck", "keys"),
    [
        ("xfs", "xfs_repair -n", ()),
        ("f2fs", "fsck.f2fs --dry-run", ()),
        # Its superblock has one checksum for 4 KiB, and is overwritten in place.
        ("btrfs", "btrfs check", sets("host.atomic_write_size=4KiB")),
    ],
)
def test_other_file_systems_pass(tmp_path, name, fsck, keys):
    work, check = ext4_example("work", mkfs=f"mkfs.{name}"), ext4_example("check", fsck=fsck)
    crash_test(tmp_path, work, check, *keys, f"--module={name}", "--cuts=200")


@full
def test_ext4_without_barriers_is_caught(tmp_path):
    work = ext4_example("work", mount="mount -o barrier=0 /dev")
    crash_test(tmp_path, work, "ext4-check.sh", *BUFFERED, "--cuts=100", status=1)
    assert failure(tmp_path)["lost"]


@full
def test_a_rename_with_no_fsync_is_caught(tmp_path):
    work = """
        mkfs.ext4 -q /dev/nvme0n1; mount -o noauto_da_alloc /dev/nvme0n1 /mnt
        echo old >/mnt/settings; sync; ftl-stats --reset
        echo new >/mnt/draft; mv /mnt/draft /mnt/settings; sleep 10
    """
    check = "mount /dev/nvme0n1 /mnt; grep -E '^(old|new)$' /mnt/settings"
    crash_test(tmp_path, work, check, *BUFFERED, "--cuts=100", status=1)


def test_a_lost_write_is_named_by_its_file(tmp_path):
    work = """
        mkfs.ext4 -q /dev/nvme0n1; mount /dev/nvme0n1 /mnt
        head -c 4096 /dev/zero >/mnt/page; sync; ftl-stats --reset
        yes | dd of=/mnt/page bs=4k count=1 iflag=fullblock oflag=direct conv=notrunc status=none
        echo written
    """
    check = 'mount /dev/nvme0n1 /mnt; [ ! -s "$PRINTED" ] || grep -q y /mnt/page'
    assert "the file /mnt/page" in crash_test(tmp_path, work, check, *BUFFERED, status=1).stdout


PAGES = """
    for letter in a b c; do
        head -c 16k /dev/zero | tr '\\0' $letter >page
        dd if=page of=/dev/nvme0n1 bs=16k oflag=direct conv=fsync status=none
    done
"""
IS_WHOLE = "[ $(head -c 16k /dev/nvme0n1 | tr '\\0' z | tr -s a-z | wc -c) = 1 ]"


def test_a_page_is_torn_unless_the_drive_is_atomic(tmp_path):
    crash_test(tmp_path, PAGES, IS_WHOLE, status=1)
    assert failure(tmp_path)["lost"][0]["is_torn"]
    done = crash_test(
        tmp_path, PAGES, IS_WHOLE, *sets("host.atomic_write_size=16KiB"), "--states=allowed"
    )
    assert "Distinct states: 3," in done.stdout  # nothing, a and b; c is the uncut run's
    assert "no other state turned up" in done.stdout


@full
def test_a_write_beyond_one_atomic_unit_tears_at_sectors(tmp_path):
    work = "tr '\\0' a </dev/zero | dd of=/dev/nvme0n1 bs=64k count=1 iflag=fullblock oflag=direct"
    check = """
        for page in 0 1 2 3; do
            dd if=/dev/nvme0n1 bs=16k skip=$page count=1 | tr '\\0' z | tr -s az | grep -qx .
        done
    """
    atomic = sets("nand.page_size=16KiB", "host.atomic_write_size=16KiB")
    done = crash_test(tmp_path, work, check, *BUFFERED, *atomic, status=1)
    assert failure(tmp_path)["lost"][0]["size_bytes"] % 16384
    assert "atomic_write_size=4KiB" not in done.stdout  # which would not help


WRITE = "yes | dd of=/dev/nvme0n1 bs=4k count=1 iflag=fullblock oflag=direct status=none"
REBIND = """
    cd /sys/bus/pci/drivers/nvme; drive=$(echo 0000:*)
    echo $drive >unbind; echo committed; sleep 0.2; echo $drive >bind; sleep 0.1
"""
COMMITS = {
    "fua-read": "nvme read /dev/nvme0n1 -c 7 -z 4096 -f -d /tmp/read; echo committed",
    "shutdown": REBIND,
}


@full
@pytest.mark.parametrize("name", COMMITS)
def test_a_read_with_fua_and_a_shutdown_commit_a_write(tmp_path, name):
    work = f"{WRITE}\n{COMMITS[name]}\n{WRITE} seek=9"
    check = '! grep -q committed "$PRINTED" || cmp <(yes) /dev/nvme0n1 -n 4096'
    done = crash_test(tmp_path, work, check, *BUFFERED, "--cuts=3")
    assert "The verdict holds for this file system" in done.stdout
    assert findings(tmp_path)["intervals"] == 2
    # The drive's own cuts: while the controller is down, and at the work's last instant.
    *_, end_ns = sorted(cut["time_ns"] for cut in findings(tmp_path)["cuts"])
    for time_ns in (end_ns - 205_000_000,) * (name == "shutdown") + (end_ns - 1,):
        crash_test(
            tmp_path, work, f"grep committed $PRINTED; {check}", *BUFFERED, f"--at={time_ns}ns"
        )


def test_linux_takes_the_drives_atomic_writes(tmp_path):
    script = """
        cat /sys/block/nvme0n1/queue/atomic_write_unit_max_bytes >most
        fio --name=job --filename=/dev/nvme0n1 --direct=1 --ioengine=pvsync2 --atomic=1 \\
            --rw=write --bs=16k --size=32k
    """
    done = run_script(tmp_path, script, *sets("host.atomic_write_size=16KiB"))
    assert (done.text("most"), done.result["host"]["write"]["requests"]) == ("16384\n", 2)


@pytest.mark.parametrize("states", ["allowed", pytest.param("drive", marks=full)])
def test_two_drives_are_cut_at_one_instant(tmp_path, states):
    """The log on one drive vouches for data on the other, which only $FLUSH makes safe."""
    work = """
        for n in 1 2 3; do
            printf %-4096s $n >block
            dd if=block of=/dev/nvme1n1 bs=4k oflag=direct $FLUSH status=none
            dd if=block of=/dev/nvme0n1 bs=4k oflag=direct conv=fsync status=none
        done
    """
    check = """
        first() { head -c 1 $1 | tr '\\0' 0; }
        [ $(first /dev/nvme1n1) -ge $(first /dev/nvme0n1) ]
    """
    flags = (*BUFFERED, "--next-drive", *BUFFERED, f"--states={states}")
    crash_test(tmp_path, work, check, *flags, "--env=FLUSH=conv=fsync", "--cuts=2")
    crash_test(tmp_path, work, check, *flags, "--cuts=4", status=1)
    assert {lost["drive"] for lost in failure(tmp_path)["lost"]} == {1}


STAMP = "echo $(date +%s) $$ $(cat /proc/sys/kernel/random/boot_id)"


@full
def test_the_check_wakes_later_with_other_numbers_and_may_be_cut_itself(tmp_path):
    work = f"{STAMP} | dd of=/dev/nvme0n1 conv=fsync status=none; echo written; sleep 1"
    check = f"""
        read -r then process boot < <(head -c 100 /dev/nvme0n1 | tr -d '\\0')
        read -r now ours our_boot < <({STAMP})
        [ $now -gt $((then + 60)) -a $ours != $process -a $our_boot != $boot ]
        nvme smart-log /dev/nvme0 | grep unsafe_shutdowns
        [ $(nvme smart-log /dev/nvme0 -o json | tr -d ' "' | grep -c unsafe_shutdowns:2) = 0 ]
        echo x | dd of=/dev/nvme0n1 seek=100 conv=fsync status=none
    """
    crash_test(tmp_path, work, check, *SMALL, "--at=900ms")
    done = crash_test(tmp_path, work, check, *SMALL, "--at=900ms", "--cut-recovery", status=1)
    assert "after a second cut, at write:1 of the check" in done.stdout


@full
@pytest.mark.parametrize(
    ("name", "package", "unsafe"),
    [
        ("sqlite", "sqlite3", "SYNCHRONOUS=OFF"),
        ("postgresql", "postgresql", "FSYNC=off"),
        ("leveldb", "python3-plyvel", "SYNC=0"),
    ],
)
@pytest.mark.parametrize("is_safe", [True, False], ids=["safe", "unsafe"])
def test_a_database_passes_only_with_its_safe_setting(tmp_path, name, package, unsafe, is_safe):
    flags = ["--cuts=200"] if is_safe else ["--cuts=100", f"--env={unsafe}"]
    done = crash_test(
        tmp_path,
        f"{name}-work.sh",
        f"{name}-check.sh",
        *TEXTBOOK,
        *CACHE,
        f"--package={package}",
        *flags,
        status=not is_safe,
    )
    assert is_safe or "FAILED after a cut" in done.stdout


@full
def test_a_crash_test_leaves_the_same_images_as_a_real_cut(tmp_path):
    crash_test(tmp_path, "ext4-work.sh", "false", *BUFFERED, "--at=100ms", status=1)
    kept, real = tmp_path / "out/cut-100000000ns", tmp_path / "real.img"
    flags = ("--script", EXAMPLES / "ext4-work.sh", "--image", real, "--power-cut=100ms")
    console = run(tmp_path / "real", *BUFFERED, *flags).folder / "console.log"
    # A forked cut takes the console as it is at the drive's next event, and each line needs one.
    printed = (kept / "printed.txt").read_text().splitlines()
    assert console.read_text().splitlines() in (printed, printed[:-1])
    assert len(printed) > 1
    drives = ("--image", real, "--next-drive", "--image", kept / "drive.img")
    run_script(tmp_path / "compared", "cmp /dev/nvme0n1 /dev/nvme1n1", *drives)


@pytest.mark.parametrize(
    ("work", "check", "cause"),
    [
        ("echo broken; exit 3", "true", "with no cut, the work exited with status 3"),
        ("head -c 1 /dev/nvme0n1", "true", "the work writes nothing"),
        ("echo x >/dev/nvme0n1", "false", "the check fails with no cut"),
    ],
)
def test_what_is_no_crash_bug_is_told_as_what_it_is(tmp_path, work, check, cause):
    done = crash_test(tmp_path, work, check, *SMALL, status=1)
    assert cause in done.stderr
    assert done.stdout == ""


def test_an_interrupted_test_reports_what_it_tried(tmp_path):
    work = "dd if=/dev/urandom of=/dev/nvme0n1 bs=4k count=20 oflag=direct status=none"
    command = [
        LAUNCHER,
        "crash-test",
        *scripts(tmp_path, work, "true"),
        *BUFFERED,
        "--cuts=9999",
        "--jobs=1",
    ]
    with subprocess.Popen(
        command,
        stdout=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        wait_until(
            lambda: any(int(path.name[5:]) > 3 for path in tmp_path.glob("out/.post-cut/state*"))
        )
        process.send_signal(signal.SIGINT)
        assert "0 failed" in process.communicate(timeout=120)[0]
    assert (process.returncode, findings(tmp_path)["interrupted"]) == (130, True)
    assert findings(tmp_path)["cuts"] and not (tmp_path / "out/.post-cut").exists()
