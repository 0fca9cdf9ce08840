# SPDX-License-Identifier: MIT
"""The guest is an ordinary Linux, and takes the user's variables, folders, kernel and debugger."""

import os
import re
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from guest.support import CASES, LAUNCHER, SMALL, nvme_ftl, run, run_script, wait_until, write

GIB = 2**30
AWKWARD = "a 'b' \"c\" $d `e` \\ é\nf"
SCRIPT = """
    printf %s "$AWKWARD$PASSED" > variables
    cat /sys/module/nvme_core/parameters/io_timeout > timeout
    grep -c '^CONFIG_F2FS_FS=m' /boot/config-$(uname -r) > config
    ping -c 1 localhost > ping
    su nobody -s /bin/sh -c 'touch /dev/shm/a /tmp/a /run/lock/a; id -un' > users
    sudo -u daemon sh -c 'id -un > $OUT/sudo'
    test -d /var/run/lock
    lsblk -dno SIZE /dev/nvme0n1 > size
    dd if=/dev/zero of=/dev/absent bs=1M count=1 2> absent || :

    tail -c 4 /data/huge > shared
    cat /data/many/299 /data/link >> shared
    ls /data/many | wc -l >> shared
    echo changed > /data/many/0

    pvcreate -q /dev/nvme0n1; vgcreate -q group /dev/nvme0n1; lvcreate -q -L 200M -n a group
    mkfs.f2fs -q /dev/group/a
    mount /dev/mapper/group-a /mnt
    grep /mnt /proc/mounts > mounted
"""


@pytest.fixture(scope="module")
def ordinary(tmp_path_factory):
    home = tmp_path_factory.mktemp("ordinary")
    for index in range(300):  # more than one block of a folder holds
        write(home / "data/many", str(index), f"{index}\n")
    (home / "data/link").symlink_to("many/7")
    with (home / "data/huge").open("wb") as huge:
        huge.seek(10 * GIB - 4)
        huge.write(b"end\n")
    os.environ["PASSED"] = "!"
    flags = (f"--env=AWKWARD={AWKWARD}", "--env=PASSED", "--append=nvme_core.io_timeout=7")
    return run_script(home, SCRIPT, *flags, f"--share={home}/data:/data", "--memory=256MiB")


def test_variables_and_kernel_arguments_arrive_as_they_were_given(ordinary):
    assert ordinary.text("variables") == AWKWARD + "!"
    assert ordinary.text("timeout") == "7\n"


def test_it_has_users_loopback_and_the_usual_tools(ordinary):
    assert (ordinary.text("users"), ordinary.text("sudo")) == ("nobody\n", "daemon\n")
    assert "1 packets received" in ordinary.text("ping")
    assert (ordinary.text("size").strip(), ordinary.text("config")) == ("1G", "1\n")


def test_lvm_and_f2fs_load_their_own_modules(ordinary):
    assert ordinary.text("mounted").startswith("/dev/mapper/group-a /mnt f2fs ")


def test_a_write_to_an_absent_device_fails(ordinary):
    assert "No space left" in ordinary.text("absent")


def test_a_share_of_forty_times_the_memory_is_read_and_never_changed(ordinary):
    assert ordinary.text("shared") == "end\n299\n7\n300\n"
    assert (ordinary.folder.parent / "data/many/0").read_text() == "0\n"


def test_a_script_with_sudo_reaches_the_drive(tmp_path):
    done = run(tmp_path, "--script", CASES / "sudo.sh")
    assert done.result["host"]["write"]["bytes"] >= 16 * 2**20
    assert "NEVER TOUCHED" not in done.process.stderr


def test_the_seed_decides_the_guests_random_numbers(tmp_path):
    script = write(tmp_path, "script", 'echo "{\\"random\\": $SRANDOM}" > $OUT/metrics.json\n')
    done = nvme_ftl("compare", *SMALL, "--script", script, "--vary=seed=1,2", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    assert len({path.read_text() for path in tmp_path.glob("runs/*/guest/metrics.json")}) == 2
    assert "NEVER TOUCHED THE DRIVE" in done.stdout


@pytest.mark.full
def test_an_oom_kill_is_named_and_an_untouched_drive_is_the_last_word(tmp_path):
    script = "sysctl -q vm.overcommit_memory=1; dd if=/dev/zero of=/dev/null bs=1G count=1 || :"
    done = run_script(tmp_path, script, *SMALL, "--memory=224MiB")
    *_, memory, last = done.process.stderr.splitlines()
    assert "memory ran out" in memory
    assert "--memory" in memory
    assert "NEVER TOUCHED THE DRIVE" in last


@pytest.fixture(scope="module")
def other_kernel(tmp_path_factory, paths):
    """The guest's own under another release's name, which stands for a kernel of the user's."""
    home = tmp_path_factory.mktemp("kernel")
    ours = next(Path(paths["guest"]).glob("modules/lib/modules/*"))
    theirs = "9" + ours.name[1:]

    def rename(origin, path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(origin.read_bytes().replace(ours.name.encode(), theirs.encode()))

    rename(Path(paths["kernel"]), home / "vmlinux")
    names = "nvme nvme-core nvme-auth virtio_blk erofs overlay libcrc32c crc32c_generic brd"
    for name in names.split():
        rename(next(ours.rglob(f"{name}.ko")), home / f"lib/modules/{theirs}/kernel/{name}.ko")
    shutil.copy(ours / "modules.builtin", home / f"lib/modules/{theirs}")
    return home


def test_a_users_kernel_takes_its_modules_from_a_folder(tmp_path, other_kernel):
    script = "modprobe brd; uname -r > release; test -b /dev/ram0; cat /s/note > note"
    share = write(tmp_path / "shared", "note", "read\n").parent
    kernel = ("--kernel", other_kernel / "vmlinux", "--modules-dir", other_kernel)
    done = run_script(tmp_path, script, *SMALL, *kernel, f"--share={share}:/s")
    assert (done.text("release")[0], done.text("note")) == ("9", "read\n")


@pytest.mark.full
def test_a_kernel_without_its_modules_has_the_system_in_memory(tmp_path, other_kernel):
    kernel = ["--kernel", other_kernel / "vmlinux"]
    kernel += [f"--module={path}" for path in other_kernel.rglob("nvme*.ko")]
    script = "dd if=/dev/zero of=/dev/nvme0n1 bs=4k count=1 oflag=direct; stat -fc %T / > root"
    done = run_script(tmp_path, script, *SMALL, *kernel)
    assert (done.text("root"), done.result["host"]["write"]["requests"]) == ("tmpfs\n", 1)
    refused = run_script(tmp_path, "true", *kernel, "--share", other_kernel, status=2)
    assert "its --modules-dir" in refused.process.stderr


def test_modules_of_another_kernel_are_refused(tmp_path, other_kernel):
    folder = next(other_kernel.glob("lib/modules/*"))
    done = run_script(tmp_path, "true", "--modules-dir", folder, status=2)
    assert f"is for Linux {folder.name}, and the guest boots" in done.process.stderr


def test_the_guest_waits_for_a_debugger_on_a_private_socket(tmp_path):
    command = [LAUNCHER, "run", *SMALL, "--gdb", "--script", write(tmp_path, "script", "exit 3")]
    with subprocess.Popen([*command, "--out", tmp_path], stderr=subprocess.PIPE, text=True) as run:
        path = Path(re.search(r"target remote (\S+)'", run.stderr.readline())[1])
        assert path.parent.stat().st_mode & 0o077 == 0
        with socket.socket(socket.AF_UNIX) as debugger, debugger.makefile("rb") as answers:
            wait_until(lambda: debugger.connect_ex(str(path)) == 0, timeout_s=60)
            debugger.sendall(b"$?#3f")  # in gdb's protocol: why are you stopped?
            assert b"T05" in answers.read(5)
            debugger.sendall(b"+$D;1#b0")  # detach, and let it run
            run.stderr.read()
    assert run.returncode == 3
