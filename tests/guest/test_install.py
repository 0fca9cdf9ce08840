# SPDX-License-Identifier: MIT
"""An installed copy works for a user who is not root, with no checkout and an empty cache."""

import json
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import pytest
from guest.installed import call, clone, unprivileged
from guest.support import CHECKOUT, SMALL, nvme_ftl, run_script, write

from nvme_ftl.building import core, host_packages
from nvme_ftl.building.guest_folder import Guest
from nvme_ftl.commands import installer
from nvme_ftl.support import client, requirements


def as_user(prefix, *arguments):
    return shell_as_user(prefix, "nvme-ftl", *arguments)


def shell_as_user(prefix, *command):
    home = Path(tempfile.mkdtemp(dir=prefix.parent))
    env = {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(home)}
    output = call(*command, cwd=home, env=env, **unprivileged(home))
    assert not [
        *home.glob(".cache/*/core*"),
        *home.glob(".cache/*/qemu"),
        *home.glob(".cache/*/guest*"),
    ]
    return output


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


def test_the_installed_qemu_starts_with_no_variable(prefix):
    assert "version 10.0" in call(
        as_user(prefix, "qemu", "--path=qemu").strip(), "--version", env={}
    )


def test_a_guest_of_another_version_is_refused(prefix, tmp_path):
    (guest,) = prefix.glob("lib*/**/nvme-ftl/guest")
    for part in guest.iterdir():
        (tmp_path / part.name).symlink_to(part)
    env = {**os.environ, "NVME_FTL_GUEST": str(tmp_path)}
    assert nvme_ftl("qemu", "--path=kernel", env=env).stdout == f"{tmp_path}/vmlinux\n"
    (tmp_path / "guest.json").unlink()
    older = nvme_ftl("qemu", "--path=kernel", env=env)
    write(tmp_path, "guest.json", '{"key": "another"}')
    other = nvme_ftl("qemu", "--path=kernel", env=env)
    assert (older.returncode, other.returncode) == (2, 2)
    assert "not a whole guest of this version" in older.stderr
    assert "the guest of another version of nvme-ftl. Unset it" in other.stderr


@pytest.mark.full
def test_a_rare_module_that_is_not_installed_is_named_with_its_extra(prefix, tmp_path):
    (guest,) = prefix.glob("lib*/**/nvme-ftl/guest")
    shutil.copytree(guest, tmp_path / "guest", copy_function=os.link)
    for module in Guest(tmp_path / "guest").rare_modules():
        module.unlink()
    env = {**os.environ, "NVME_FTL_GUEST": str(tmp_path / "guest")}
    for flags in ([], ["--module=dummy"]):
        said = run_script(tmp_path, "modprobe dummy || :", *SMALL, *flags, env=env, status=1)
        assert re.search(r"dummy.ko.xz.*pip install .*nvme-ftl\[modules\]", said.process.stderr)


@pytest.mark.parametrize(
    ("manager", "names"),
    [("apt-get", {"meson", "libglib2.0-dev"}), ("dnf", {"meson", "glib2-devel", "debootstrap"})],
)
def test_the_first_build_installs_for_all_in_one_round_of_sudo(
    tmp_path, monkeypatch, manager, names
):
    """The machine lacks everything until its package manager has run."""
    log = tmp_path / "log"
    write(tmp_path, "sudo", f'#!/bin/sh\necho round >>{log}\nexec "$@"\n').chmod(0o755)
    write(tmp_path, manager, f'#!/bin/sh\necho "$@" >>{log}\n').chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:/bin")
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    monkeypatch.setattr(requirements, "manager", lambda: manager)
    monkeypatch.setattr(requirements, "is_absent", lambda _: not log.exists())
    monkeypatch.setattr(client.current.get(), "install", installer.install, raising=False)
    for step in (host_packages.MODEL, host_packages.QEMU, host_packages.MIRROR):
        host_packages.ensure(step)
    assert log.read_text().split().count("round") == 1
    assert names <= set(log.read_text().split())


def test_doctor_asks_a_virtual_environment_and_not_dpkg(tmp_path):
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path)
    env = {**os.environ, "PYTHONPATH": str(CHECKOUT / "cli")}
    said = call(tmp_path / "bin/python", "-m", "nvme_ftl", "doctor", env=env)
    assert re.search(
        rf"absent +plots.*\n +Run: {tmp_path}/bin/python -m pip install matplotlib", said
    )


def test_every_package_of_the_builds_has_a_name_elsewhere():
    assert {*host_packages.EVERYTHING, *host_packages.KEYS} <= set(requirements.KNOWN)
