# SPDX-License-Identifier: MIT
"""An installed copy works for a user who is not root, with no checkout and an empty cache."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from guest.support import CHECKOUT, SMALL, nvme_ftl

from nvme_ftl.building import core, qemu_build
from nvme_ftl.support import requirements

NOBODY = 65534


def call(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def public():
    """A folder that another user can enter, which pytest's own are not."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o755)
        yield Path(folder)


def clone(folder):
    """Of the files as they are now, committed or not."""
    ignored = shutil.ignore_patterns(".git", "build")
    origin = shutil.copytree(CHECKOUT, folder / "origin", ignore=ignored)
    git = ("git", "-C", origin, "-c", "user.name=test", "-c", "user.email=test@localhost")
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "test"]):
        call(*git, *step)
    call("git", "clone", f"file://{origin}", folder / "clone")
    shutil.rmtree(origin)
    return folder / "clone"


def as_user(prefix, *arguments):
    return shell_as_user(prefix, "nvme-ftl", *arguments)


def shell_as_user(prefix, *command):
    home = Path(tempfile.mkdtemp(dir=prefix.parent))
    user = {}
    if os.geteuid() == 0:
        os.chown(home, NOBODY, NOBODY)
        user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(home)}
    output = call(*command, cwd=home, env=env, **user)
    assert not [
        *home.glob(".cache/*/core*"),
        *home.glob(".cache/*/qemu"),
        *home.glob(".cache/*/guest*"),
    ]
    return output


@pytest.fixture(scope="module")
def prefix(public):
    source = clone(public)
    quick = ("--buildtype=plain", "-Db_lto=false")
    call("meson", "setup", source / "build", source, f"--prefix={public}/my prefix", *quick)
    call("meson", "install", "-C", source / "build")
    shutil.rmtree(source)
    return public / "my prefix"


def test_the_installed_demo_runs(prefix):
    assert json.loads(as_user(prefix, "demo", *SMALL, "--json"))["gc"]["runs"] > 0


def test_the_installed_replayer_sweeps(prefix):
    load = ("--workload", "rw=write,number_ios=10", "--vary", "nand.program_time=500us,800us")
    table = as_user(prefix, "compare", *SMALL, *load)
    assert "510 us" in table
    assert "810 us" in table


def follow_the_tutorial_on_plug_ins(prefix):
    """Its last step runs fio in a guest."""
    page = (CHECKOUT / "docs/guides/plugins.md").read_text()
    (policy,) = re.findall(r"```c\n(.*?)```", page, re.DOTALL)
    assert len(policy.splitlines()) < 60
    steps = re.findall(r"```sh\n(.*?)```", page, re.DOTALL)
    script = f"cat >patient.c <<'END'\n{policy}END\n{''.join(steps)}"
    printed = shell_as_user(prefix, "sh", "-ec", script)
    assert "Passed 24 trials" in printed
    assert "GC patient" in printed
    assert (
        re.findall(r"^```\n(\* .*?|   gc.policy.*?)```", page, re.DOTALL | re.MULTILINE)[0]
        in printed
    )


def test_the_installed_copy_compiles_a_plug_in(prefix):
    plugin = shutil.copy(CHECKOUT / "examples/plugins/windowed.c", prefix.parent)
    flags = ("--plugin", plugin, "--set=gc.policy=windowed", "--workload=rw=write,number_ios=1")
    assert "GC windowed" in as_user(prefix, "replay", *SMALL, *flags)


@pytest.mark.full
def test_the_tutorial_on_plug_ins_works_as_written(prefix):
    follow_the_tutorial_on_plug_ins(prefix)


def test_the_installed_copy_knows_its_version_and_lacks_nothing(prefix):
    assert as_user(prefix, "--version") == f"nvme-ftl {(CHECKOUT / 'VERSION').read_text()}"
    assert "my prefix/lib" in as_user(prefix, "doctor")


def test_qemu_stays_private(prefix):
    assert os.listdir(prefix / "bin") == ["nvme-ftl"]


def test_the_manual_page_has_commands_and_flags(prefix):
    page = (prefix / "share/man/man1/nvme-ftl.1").read_text().replace("\\&", "")
    assert ".SS replay" in page
    assert page.count("\\fB\\-\\-precondition\\fR") == 1


@pytest.mark.parametrize(
    ("line", "offered"),
    [
        ("doc", "doctor"),
        ("run --prec", "--precondition"),
        ("run --precondition st", "steady"),
        ("replay --profile text", "textbook"),
        ("compare --vary nand.chan", "nand.channels="),
        ("run --script my", ""),  # left to the shell, which offers files
    ],
)
def test_bash_completes(prefix, line, offered):
    script = f"""source "$0"; COMP_WORDS=(nvme-ftl {line}); COMP_CWORD={len(line.split())}
        _nvme_ftl; echo "${{COMPREPLY[*]}}" """
    completion = prefix / "share/bash-completion/completions/nvme-ftl"
    assert call("bash", "-c", script, completion) == f"{offered}\n"


@pytest.mark.full
def test_the_debian_package_runs_the_demo_and_a_plug_in(public):
    """Unpacked, so that the test leaves the machine's own packages alone."""
    (public / "deb").mkdir()
    source = clone(public / "deb")
    env = {**os.environ, "NVME_FTL_BUILD": str(core.build().folder)}
    package = call(source / "packaging/build-deb", public / "deb", env=env).strip()
    shutil.rmtree(source)
    assert "libglib2.0" in call("dpkg-deb", "--field", package, "Depends")
    call("dpkg-deb", "--extract", package, public / "deb/root")
    shown = as_user(public / "deb/root/usr", "demo", *SMALL, "--json")
    assert json.loads(shown)["gc"]["runs"] > 0
    follow_the_tutorial_on_plug_ins(public / "deb/root/usr")


@pytest.fixture
def without_apt(tmp_path):
    """A system with dnf, and neither apt, dpkg nor Meson."""
    (tmp_path / "bin").mkdir()
    for program in Path("/usr/bin").iterdir():
        if not program.name.startswith(("apt", "dpkg", "meson", "dnf")):
            (tmp_path / "bin" / program.name).symlink_to(program)
    (tmp_path / "bin/dnf").symlink_to("/usr/bin/false")
    return {"PATH": str(tmp_path / "bin"), "NVME_FTL_CACHE": str(tmp_path / "cache")}


def test_without_apt_doctor_says_what_to_install_and_to_supply(without_apt):
    done = nvme_ftl("doctor", env=without_apt)
    assert done.returncode == 1
    for advice in ("dnf install meson\n", "NVME_FTL_QEMU_SOURCE", "NVME_FTL_GUEST"):
        assert advice in done.stdout
    assert "dnf install meson\n" in nvme_ftl("profiles", env=without_apt).stderr


def test_without_apt_a_supplied_guest_is_used_and_a_wrong_one_refused(without_apt, paths):
    found = nvme_ftl("qemu", "--path=kernel", env={**without_apt, "NVME_FTL_GUEST": paths["guest"]})
    assert found.stdout == paths["kernel"] + "\n"
    refused = nvme_ftl("qemu", "--path=kernel", env={**without_apt, "NVME_FTL_GUEST": "/usr"})
    assert (refused.returncode, "holds no vmlinux" in refused.stderr) == (2, True)


def test_every_package_of_the_builds_has_a_name_elsewhere():
    assert {*core.BUILD_PACKAGES, *qemu_build.HOST_PACKAGES} <= set(requirements.KNOWN)
