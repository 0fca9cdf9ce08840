# SPDX-License-Identifier: MIT
"""The wheels, for a user who is not root, with only glibc 2.28, Python and BusyBox."""

import platform
import shutil
import subprocess

import pytest
from guest.installed import call, need, unprivileged
from guest.support import CHECKOUT, LAUNCHER, SMALL, write
from wheels import conda

pytestmark = pytest.mark.builds

PLATFORMS = {"x86_64": ("linux-64", "python=3.10"), "aarch64": ("linux-aarch64", "python")}
RUN = f"venv/bin/nvme-ftl run {' '.join(SMALL)}"
# The rule holds only in this namespace of users, and those below it.
EMULATING = """mount -t binfmt_misc none /proc/sys/fs/binfmt_misc &&
    cat /usr/lib/binfmt.d/qemu-aarch64.conf >/proc/sys/fs/binfmt_misc/register && exec "$@" """


class BareRoot:
    def __init__(self, folder, machine):
        need("bubblewrap", "busybox-static", "qemu-user-static")
        self.root, self.machine = folder / machine, machine
        self.home, self.wheels = self.root / "home", self.root / "wheels"
        building = (CHECKOUT / "packaging/build-wheels", f"--machine={machine}", "--no-sources")
        call(*building, self.wheels)
        platform_name, python = PLATFORMS[machine]
        conda.create(self.root / "python", "--always-copy", f"--platform={platform_name}", python)
        conda.create(folder / f"glibc-{machine}", "--always-copy", f"sysroot_{platform_name}=2.28")
        (glibc,) = folder.glob(f"glibc-{machine}/*-conda-linux-gnu/sysroot")
        shutil.copytree(glibc / "lib64", self.root / "lib64", symlinks=True)
        (self.root / "lib").symlink_to("lib64")
        for name in ("bin", "dev", "etc", "home", "proc", "tmp", "var"):
            (self.root / name).mkdir()
        (self.root / "var/tmp").symlink_to("/tmp")
        shutil.copy("/bin/busybox", self.root / "bin")
        for name in call("/bin/busybox", "--list").split():
            if not name.startswith(("dpkg", "busybox")):
                (self.root / "bin" / name).symlink_to("busybox")
        for name in ("tests/same-bytes", "examples/crash-test"):
            call("cp", "--recursive", "--parents", name, self.root, cwd=CHECKOUT)
        self.run("/python/bin/python3 -m venv venv")
        self.run("venv/bin/pip install --no-index --find-links /wheels nvme-ftl")

    def run(self, script, *more, status=0):
        """There is no network, unless `more` shares it."""
        emulating = ["unshare", "--map-root-user", "--mount", "sh", "-c", EMULATING, "sh"]
        command = emulating * (self.machine != platform.machine())
        command += ["bwrap", "--unshare-all", "--uid", "1000", "--die-with-parent"]
        command += ["--ro-bind", self.root, "/", "--bind", self.home, "/home", "--chdir", "/home"]
        command += ["--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", *more]
        done = subprocess.run(
            [*command, "/bin/sh", "-ec", script],
            env={"HOME": "/home", "PATH": "/usr/bin:/bin"},
            capture_output=True,
            text=True,
            check=False,
            **unprivileged(self.home),
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr * bool(status)


@pytest.fixture(scope="module")
def bare(public):
    return BareRoot(public, platform.machine())


@pytest.fixture(scope="module")
def checkouts_digests(public):
    return call(CHECKOUT / "tests/same-bytes", LAUNCHER, public / "checkouts")


def test_micromamba_is_fetched_where_it_is_missing(tmp_path, monkeypatch):
    which = shutil.which
    monkeypatch.setattr(shutil, "which", lambda name: None if name == "micromamba" else which(name))
    monkeypatch.setenv("NVME_FTL_CACHE", str(tmp_path / "cache"))
    conda.create(tmp_path / "made", "zlib")
    assert list(tmp_path.glob("cache/micromamba/*/micromamba"))
    assert (tmp_path / "made/include/zlib.h").exists()


def test_the_wheels_give_the_checkouts_bytes(bare, checkouts_digests):
    assert bare.run("/tests/same-bytes venv/bin/nvme-ftl jobs") == checkouts_digests


def test_arm64_gives_the_same_bytes(public, checkouts_digests):
    arm = BareRoot(public, "aarch64")
    assert "aarch64" in arm.run("venv/bin/nvme-ftl doctor")
    assert arm.run("/tests/same-bytes venv/bin/nvme-ftl jobs") == checkouts_digests


def test_the_sizes_are_within_their_limits(bare):
    assert max(wheel.stat().st_size for wheel in bare.wheels.iterdir()) < 100e6
    assert int(call("du", "--summarize", "--block-size=1", bare.home / "venv").split()[0]) < 350e6


def test_a_package_is_installed_with_no_root_and_no_apt(bare):
    for name in ("resolv.conf", "hosts"):
        shutil.copy(f"/etc/{name}", bare.root / "etc")
    write(bare.home, "query.sh", "sqlite3 :memory: 'select 6 * 7'")
    assert bare.run(f"{RUN} --package sqlite3 --script query.sh", "--share-net").startswith("42\n")


def test_a_read_only_home_is_told_the_remedy(bare):
    said = bare.run(f"HOME=/ {RUN} --fio verify", status=2)
    assert "cannot write to the cache" in said
    assert "Set NVME_FTL_CACHE" in said


def test_a_missing_extra_is_named_and_its_command_works(bare):
    bare.run("venv/bin/nvme-ftl replay --workload rw=write,number_ios=9 --out replayed")
    assert "-m pip install matplotlib" in bare.run("venv/bin/nvme-ftl report replayed", status=1)
    write(bare.home, "load.sh", "modprobe scsi_debug")
    for flags in ("--module scsi_debug", ""):
        said = bare.run(f"{RUN} --script load.sh {flags}", status=1)
        assert "scsi_" in said
    bare.run(said.rpartition("run: ")[2].replace("FOLDER", "/wheels"))
    bare.run(f"{RUN} --script load.sh && venv/bin/pip uninstall --yes nvme-ftl-modules")
