# SPDX-License-Identifier: MIT
"""A command of the host's, in a guest that sees the host's files."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from guest.installed import call
from guest.support import CHECKOUT, SMALL, nvme_ftl, write

import nvme_ftl as api

pytestmark = pytest.mark.filterwarnings("ignore::nvme_ftl.Caution")

SURVEY = """
    pwd; id -u; echo "$GREETING"; cat
    ls -U many; stat -c '%s %Y %X %a' many/b; readlink link; cat link
    for folder in "$DRIVE" "$TMPDIR" "$DRIVE1"; do findmnt -no SOURCE,FSTYPE -T "$folder"; done
    echo changed >many/a; rm many/c; mkdir new; echo made >new/file; cat many/a
    head -c 100000 /dev/urandom >"$TMPDIR/data"; sync; echo kept >"$OUT/file"
    stat -c %i many/* >"$OUT/inodes"; ls >"$OUT/listing"
    echo complaint >/dev/stderr; exit 7
"""


def fill(project, order):
    shutil.rmtree(project / "many", ignore_errors=True)
    for name in order:
        os.utime(
            write(project / "many", name, f"{name}{name}\n"), (len(order) + ord(order[0]), 1000)
        )
    (project / "many/b").chmod(0o640)


def files_of(folder):
    return {
        str(at.relative_to(folder)): at.read_bytes() for at in folder.rglob("[!.]*") if at.is_file()
    }


def test_a_command_sees_the_host_changes_nothing_and_repeats(tmp_path):
    (project := tmp_path / "my project").mkdir()
    (project / "link").symlink_to("many/b")
    env = {**os.environ, "GREETING": "hello, world"}
    runs = []
    for out, order in (("first", "cab"), ("second", "bca")):  # so that inodes and atimes differ
        fill(project, order)
        before = files_of(project / "many")
        flags = (*SMALL, "--next-drive", *SMALL, "--out", out)
        runs.append(
            nvme_ftl("exec", *flags, "--", "sh", "-c", SURVEY, cwd=project, env=env, input="in\n")
        )
        assert files_of(project / "many") == before
    assert runs[0].returncode == 7, runs[0].stderr
    assert runs[0].stdout.split("\n") == [
        *(str(project), str(os.geteuid()), "hello, world", "in", "a", "b", "c"),
        *("3 1000 1000 640", "many/b", "bb"),
        *("/dev/nvme0n1 ext4", "/dev/nvme0n1 ext4", "/dev/nvme1n1 ext4", "changed", ""),
    ]
    assert runs[0].stderr.count("complaint\n") == 1
    assert f"dropped: {project}/many/a, {project}/many/c, {project}/new/file." in runs[0].stderr
    assert sorted(os.listdir(project)) == ["first", "link", "many", "second"]
    first = files_of(project / "first")
    assert first["guest/file"] == b"kept\n"
    assert json.loads(first["result.json"])["host"]["write"]["bytes"] > 100_000
    assert first == files_of(project / "second")


def test_python_passes_every_byte_and_is_told_of_an_untouched_drive():
    text = "".join(f"line {number} é\n" for number in range(50_000))
    result = api.exec("cat", input=text, profile="textbook")
    assert (result.stdout == text, result.status) == (True, 0)
    assert any("NEVER TOUCHED THE DRIVE" in caution for caution in result.cautions)


@pytest.mark.parametrize(
    ("contents", "mode", "status", "reason"),
    [
        (None, 0, 127, "no such file"),
        (b"#!/no/python\n", 0o755, 127, "names /no/python, which does not exist"),
        (b"true\n", 0o644, 126, "may not read and run"),
        (b"\x7fELF\2\1\1" + bytes(9) + b"\2\0\xb7\0", 0o755, 126, "is not an x86 program"),
    ],
)
def test_a_command_that_cannot_start_is_refused_before_a_boot(
    tmp_path, contents, mode, status, reason
):
    if contents:
        (tmp_path / "program").write_bytes(contents)
        (tmp_path / "program").chmod(mode)
    done = nvme_ftl("exec", "--", "./program", cwd=tmp_path)
    assert (done.returncode, reason in done.stderr) == (status, True), done.stderr


def test_a_command_that_is_absent_or_misplaced_is_named():
    assert "no such command on the PATH" in nvme_ftl("exec", "--", "no-such-thing").stderr
    assert "A command comes after --" in nvme_ftl("exec", "true").stderr
    assert "give a command after --" in nvme_ftl("exec").stderr
    assert (
        "no --copy" in nvme_ftl("compare", "--vary=seed=1", "--copy=/bin/sh", "--", "true").stderr
    )


@pytest.mark.full
def test_a_sweep_varies_any_drive_and_never_reuses_a_commands_row(tmp_path):
    script = 'dd if=/dev/zero of="$DRIVE1/file" bs=4k count="$(cat count)" oflag=direct'
    flags = (*SMALL, "--next-drive", *SMALL, "--vary=nvme1.nand.program_time=500us,800us")
    fields = ("nvme1.host.write.latency_ns.p50", "nvme1.host.write.requests")
    command = ("compare", *flags, *(f"--column={field}" for field in fields), "--out=out", "--json")
    rows = []
    for count in (20, 50):
        write(tmp_path, "count", str(count))
        done = nvme_ftl(*command, "--", "sh", "-c", script, cwd=tmp_path)
        assert done.returncode == 0, done.stderr
        rows.append(
            [run["result"]["nvme1"]["host"]["write"] for run in json.loads(done.stdout)["runs"]]
        )
    quick_ns, slow_ns = (row["latency_ns"]["p50"] for row in rows[1])
    assert slow_ns - quick_ns == pytest.approx(800_000 - 500_000, rel=0.02)
    assert rows[1][0]["requests"] - rows[0][0]["requests"] == 30


def test_a_crash_test_of_a_command_finds_a_missing_sync_and_repeats_it(tmp_path):
    work = 'echo data >"$DRIVE/file"; echo promised; sleep 1; sync'
    write(tmp_path, "check", '! grep -q promised "$PRINTED" || grep data "$DRIVE/file"')
    done = nvme_ftl("crash-test", *SMALL, "--check=check", "--", "sh", "-c", work, cwd=tmp_path)
    assert (done.returncode, "No such file" in done.stdout) == (1, True), done.stdout + done.stderr
    again = done.stdout.partition("To repeat it:\n")[2].partition("\n")[0]
    repeated = subprocess.run(again, shell=True, cwd=tmp_path, capture_output=True, text=True)
    assert (repeated.returncode, "No such file" in repeated.stdout) == (1, True), repeated.stderr


PROJECTS = {
    "pytest": {
        "test_it.py": "import os\ndef test_it(tmp_path):\n"
        "    with open(tmp_path / 'f', 'w') as f:\n"
        "        f.write('x' * 99999); os.fsync(f.fileno())\n"
    },
    "make": {
        "Makefile": "check: it\n\t./it $(TMPDIR)/f\n",
        "it.c": "#include <fcntl.h>\n#include <unistd.h>\nchar b[99999];\n"
        "int main(int n, char **w) { return write(creat(w[1], 0600), b, sizeof b) < 0; }\n",
    },
}


@pytest.mark.full
@pytest.mark.parametrize("name", PROJECTS)
def test_a_projects_own_tests_run_unchanged_and_repeat(tmp_path, name):
    for file, text in PROJECTS[name].items():
        write(tmp_path, file, text)
    call(
        sys.executable, "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / ".venv"
    )
    command = {"pytest": [".venv/bin/python", "-m", "pytest", "-q"], "make": ["make", "check"]}[
        name
    ]
    for out in ("first", "second"):
        call(CHECKOUT / "nvme-ftl", "exec", "--out", out, "--", *command, cwd=tmp_path)
    assert files_of(tmp_path / "first") == files_of(tmp_path / "second")
    assert (
        json.loads((tmp_path / "first/result.json").read_text())["host"]["write"]["bytes"] > 99999
    )
