# SPDX-License-Identifier: MIT
"""A drive outlives its guest, and no way of stopping one costs the last saved state."""

import json
import os
import random
import shutil
import signal
import subprocess
import time

import pytest
from guest.support import FIO, LAUNCHER, SMALL, nvme_ftl, run_script, sets, wait_until, write

from nvme_ftl.building import qemu_build
from nvme_ftl.drive import steady_cache
from nvme_ftl.guest import inputs, job
from nvme_ftl.guest.options import GuestOptions

BUFFERED = (*SMALL, *sets("buffer.size=256KiB"))
HEALTH = """
    nvme smart-log /dev/nvme0 -o json > smart.json
    nvme ocp smart-add-log /dev/nvme0 -o json > ocp.json
"""


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    """It leaves the file system mounted and its files unsynced, for the power-off to deal with."""
    folder = tmp_path_factory.mktemp("written") / "a b,c"
    script = f"""
        {FIO} --rw=randwrite --bs=16k --norandommap --io_size=72m --iodepth=8 > /dev/null
        mkfs.ext4 -q /dev/nvme0n1
        mount /dev/nvme0n1 /mnt
        sleep 1
        {HEALTH}
        for name in a b c; do head -c 300000 /dev/urandom > /mnt/$name; done
        md5sum /mnt/? > sums
    """
    return run_script(folder, script, *BUFFERED, "--image", folder / "drive.img")


@pytest.fixture
def image(written, tmp_path):
    return shutil.copy(written.folder.parent / "drive.img", tmp_path / "drive.img")


@pytest.fixture(scope="module")
def read_back(written, tmp_path_factory):
    """A throw-away run, which ruins the drive once it has looked."""
    script = f"""
        {HEALTH}
        mount /dev/nvme0n1 /mnt
        md5sum /mnt/? > sums
        umount /mnt
        dd if=/dev/urandom of=/dev/nvme0n1 bs=1M count=8 oflag=direct
    """
    base = written.folder.parent / "drive.img"
    before = base.read_bytes()
    done = run_script(tmp_path_factory.mktemp("read"), script, "--image", base, "--throw-away")
    return done, base.read_bytes() == before


def test_another_run_reads_the_files_back(written, read_back):
    assert read_back[0].text("sums") == written.text("sums")
    assert read_back[0].result["drive"] == written.result["drive"]


def test_wear_and_smart_carry_over(written, read_back):
    before, after = written.json("smart.json"), read_back[0].json("smart.json")
    assert (int(before["power_cycles"]), int(after["power_cycles"])) == (1, 2)
    assert int(after["unsafe_shutdowns"]) == 0
    assert int(after["data_units_written"]) > int(before["data_units_written"]) > 72 * 2
    most_erases = read_back[0].json("ocp.json")["Max User data erase counts"]
    assert most_erases == written.result["wear"]["max"] >= 2


def test_a_throw_away_run_leaves_the_image_alone(read_back):
    assert read_back[1]


def test_one_image_serves_a_sweep(image):
    before = image.read_bytes()
    load = ("--workload", "rw=write,number_ios=50", "--vary", "nand.program_time=500us,800us")
    done = nvme_ftl("compare", "--image", image, *load)
    assert done.returncode == 0, done.stderr
    assert image.read_bytes() == before


@pytest.mark.parametrize(
    ("damage", "flags", "message"),
    [
        (lambda data: data[: len(data) // 2], (), "drive.img"),
        (lambda data: bytes(len(data)), (), "drive.img"),
        (lambda data: data, (*BUFFERED, "--set=nand.pages=32"), "nand.pages"),
        (lambda data: data, ("--precondition=steady",), "would overwrite"),
    ],
    ids=["truncated", "zeroed", "contradicted", "aged-again"],
)
def test_a_wrong_image_is_refused_before_boot_and_left_alone(
    tmp_path, image, damage, flags, message
):
    path = tmp_path / "drive.img"
    path.write_bytes(data := damage(path.read_bytes()))
    done = run_script(tmp_path, "true", "--image", image, *flags, status=2)
    assert message in done.process.stderr
    assert path.read_bytes() == data


@pytest.mark.full
def test_a_reboot_makes_buffered_data_safe_from_a_later_cut(tmp_path):
    script = b"""
        if [ "$(head -c 1 /dev/nvme0n1)" = y ]; then ftl-stats --power-cut; fi
        yes | dd of=/dev/nvme0n1 bs=4k count=1 iflag=fullblock oflag=direct
        reboot -nf
    """
    image = tmp_path / "drive.img"
    arguments = ["-action", "reboot=reset", "-device", f"nvme-ftl,image={image}"]
    rebooted = job.boot(
        inputs.Job("script", script), arguments, GuestOptions(timeout_s=120), tmp_path
    )
    assert rebooted.cut_ns is not None
    done = run_script(tmp_path, "head -c 4096 /dev/nvme0n1 > first", "--image", image)
    assert done.text("first") == "y\n" * 2048


@pytest.mark.full
def test_a_cached_steady_state_gives_a_guest_the_same_result(tmp_path):
    drive = ("--precondition=steady", *sets("ftl.capacity=4GiB"), f"--seed={os.getpid()}")
    kept_before = set(steady_cache.folder().iterdir())
    script = f"{FIO} --rw=randrw --iodepth=16 --number_ios=5000"
    first = run_script(tmp_path / "first", script, *drive)
    (kept,) = set(steady_cache.folder().iterdir()) - kept_before
    made = kept.stat()
    second = run_script(tmp_path / "second", script, *drive)
    assert kept.stat().st_ino == made.st_ino
    assert kept.stat().st_atime_ns > made.st_atime_ns  # marked as used
    kept.unlink()
    assert first.result == second.result


def start_qemu(device):
    """With no guest: it opens the drive, and saves it when told to quit."""
    qemu = qemu_build.ensure()
    machine = ["-M", "q35", "-nodefaults", "-display", "none", "-S", "-qmp", "stdio"]
    process = subprocess.Popen(
        [qemu.program, *machine, "-device", f"nvme-ftl,{device}"],
        env=qemu.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    )
    process.stdin.write(b'{"execute": "qmp_capabilities"}\n')
    assert b"QMP" in process.stdout.readline()
    assert b"return" in process.stdout.readline()
    return process


def test_an_image_in_use_is_refused(tmp_path, image):
    with start_qemu(f"image={image}") as holder:
        try:
            assert (
                "in use" in run_script(tmp_path, "true", "--image", image, status=2).process.stderr
            )
        finally:
            holder.kill()


def opens(image):
    load = ("--workload", "rw=read,bs=64k,number_ios=8", "--json")
    done = nvme_ftl("replay", "--image", image, "--throw-away", *load)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.full
def test_qemu_killed_at_100_moments_of_a_save_leaves_an_image_that_opens(tmp_path):
    image = tmp_path / "drive.img"

    def quit_and_kill(device, after_s):
        with start_qemu(device) as process:
            process.stdin.write(b'{"execute": "quit"}\n')
            started_s = time.monotonic()
            if after_s is not None:
                time.sleep(after_s)
                process.kill()
        return process.returncode, time.monotonic() - started_s

    assert quit_and_kill(f"precondition=fill,image={image}", None)[0] == 0
    save_s = min(quit_and_kill(f"image={image}", None)[1] for _ in range(3))
    generator = random.Random(1)
    statuses = []
    for _ in range(100):
        statuses.append(quit_and_kill(f"image={image}", generator.uniform(0, save_s))[0])
        assert opens(image)["host"]["read"]["unmapped"] == 0
    assert -signal.SIGKILL in statuses


def test_qemu_killed_under_writes_leaves_the_last_saved_state(tmp_path, written, image):
    script = "while :; do dd if=/dev/urandom of=/dev/nvme0n1 bs=1M count=24 oflag=direct; done"
    command = [LAUNCHER, "run", "--image", image, "--script", write(tmp_path, "ruin", script)]
    with subprocess.Popen([*command, "--out", tmp_path / "ruined"], stdout=subprocess.PIPE) as run:
        try:
            for _ in range(2):
                while b"records out" not in (line := run.stdout.readline()):
                    assert line
        finally:
            run.kill()  # QEMU gets the same signal
    wait_until(lambda: nvme_ftl("describe", "--image", image).returncode == 0, timeout_s=10)
    done = run_script(tmp_path, "mount /dev/nvme0n1 /mnt; md5sum /mnt/? > sums", "--image", image)
    assert done.text("sums") == written.text("sums")
