# SPDX-License-Identifier: MIT
"""What goes into a guest, and what comes out."""

import json
import os
import pty
import select
import shutil
import subprocess
from pathlib import Path

import pytest
from guest.support import CHECKOUT, LAUNCHER, SMALL, Run, nvme_ftl, run, run_fio, write

from nvme_ftl.building import core, qemu_build
from nvme_ftl.support import cache, files

NOBODY = 65534
SCRIPT = """#!/bin/bash
greet > "$OUT/greeting"
cat "two words,comma.txt" /etc/extra/tree/deep/file /etc/extra/tree/link > "$OUT/copied"
mkdir "$OUT/a folder"
stat --format=%Y /etc/extra/tree/deep/file > "$OUT/a folder/modified"
seq 300000 > "$OUT/a folder/large"
ln -s /etc/passwd "$OUT/link"
sleep 1000 &
echo "said by the guest"
exit 7
"""


@pytest.fixture(scope="module")
def awkward(tmp_path_factory, paths):
    """One run in which every path has spaces and commas."""
    home = tmp_path_factory.mktemp("awkward") / "a b,c=d"
    write(home, "two words,comma.txt", "one\n")
    write(home / "tree/deep", "file", "two\n")
    os.utime(home / "tree/deep/file", (1, 1_234_567_890))
    (home / "tree/link").symlink_to("deep/file")
    write(home, "word.c", 'const char *word(void) { return "hello"; }')
    write(home, "greet.c", "int puts(const char *); char *word(); int main() { puts(word()); }")
    for build in (
        "gcc -shared -fPIC word.c -o libword.so",
        "gcc greet.c -L. -lword -Wl,-rpath,$ORIGIN -o greet",
    ):
        subprocess.run(build.split(), cwd=home, check=True)
    shutil.copy(CHECKOUT / "profiles/textbook.ini", home / "my, drive.ini")
    shutil.copy(paths["kernel"], home / "my, kernel")
    (home / "my script").write_text(SCRIPT, encoding="utf-8-sig", newline="\r\n")
    files.write_all(home / "out", dict.fromkeys(("guest/stale", "console.log", "fio.json"), ""), "")
    return run(
        home,
        *("--script", home / "my script", "--profile", home / "my, drive.ini", "--json"),
        *("--kernel", home / "my, kernel", "--record", home / "my, recording"),
        *("--copy", home / "greet", "--copy", home / "two words,comma.txt"),
        *("--copy", f"{home}/tree:/etc/extra/"),
        status=7,
    )


def test_a_copied_program_brings_its_library(awkward):
    assert awkward.text("greeting") == "hello\n"


def test_files_and_folders_arrive_where_they_were_sent(awkward):
    assert awkward.text("copied") == "one\ntwo\ntwo\n"
    assert awkward.text("a folder/modified") == "1234567890\n"


def test_output_comes_back_whole_and_alone(awkward):
    assert awkward.text("a folder/large") == "".join(f"{n}\n" for n in range(1, 300001))
    assert awkward.names == [
        "console.log",
        "cpus.json",
        "details.json",
        "guest",
        "result.json",
    ]
    assert sorted(os.listdir(awkward.folder / "guest")) == ["a folder", "copied", "greeting"]
    assert "left link in the guest" in awkward.process.stderr


def test_json_is_alone_on_standard_output(awkward):
    assert json.loads(awkward.process.stdout) == awkward.result
    assert "said by the guest\n" in awkward.process.stderr
    assert "said by the guest\n" in (awkward.folder / "console.log").read_text()


def test_a_missed_expectation_fails_a_run_that_keeps_its_files(tmp_path):
    text = "[job]\ndirect=1\nrw=write\nsize=40k\niodepth=2\nwrite_lat_log=mine\n"
    checks = (
        "--expect",
        "host.write.requests == 10",
        "--expect",
        "host.write.latency_ns.max < 1us",
    )
    done = run_fio(tmp_path, text, *SMALL, *checks, status=1)
    assert "1 of 2 checks passed" in done.process.stderr
    assert done.fio_jobs[0]["write"]["total_ios"] == 10  # valid JSON, despite fio's note on depth
    assert len(done.text("mine_lat.1.log").splitlines()) == 10


def test_the_shell_is_interactive(tmp_path):
    ours, theirs = pty.openpty()
    command = [LAUNCHER, "shell", *SMALL, "--out", tmp_path]

    def expect(text):
        seen = b""
        while text not in seen:
            assert select.select([ours], [], [], 120)[0], seen
            seen += os.read(ours, 4096)

    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        try:
            expect(b"nvme-ftl:~# ")
            os.write(ours, b"echo $((6 * 7)); cat\n")
            expect(b"42")
            os.write(ours, b"\x03")  # Ctrl-C stops the guest's program, and not the guest
            expect(b"nvme-ftl:~# ")
            os.write(ours, b"dd if=/dev/zero of=/dev/nvme0n1 bs=4k count=1 oflag=direct; exit 3\n")
            expect(b"write amplification")
            assert process.wait() == 3
        finally:
            process.kill()
    assert Run(process, tmp_path).result["host"]["write"]["latency_ns"]["total"] == 510_000


def test_piped_commands_run_in_the_shell():
    done = nvme_ftl("shell", *SMALL, input="echo $((6 * 7))\n")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "42")


@pytest.mark.full
def test_a_user_without_root_gets_a_verified_run(paths):
    """Root hands what it has built to `nobody`, in a cache whose path has a space."""
    home = Path(subprocess.check_output(["mktemp", "-d"], text=True).strip())
    try:
        shutil.copytree(CHECKOUT, home / "checkout", ignore=shutil.ignore_patterns(".git", "build"))
        shutil.copytree(core.build().folder, home / "core", symlinks=True)
        for built in (qemu_build.existing(), Path(paths["guest"])):
            product = built.relative_to(cache.root())
            shutil.copytree(cache.root() / product, home / "my cache" / product)
        user = {}
        if os.geteuid() == 0:
            subprocess.run(["chown", "-R", f"{NOBODY}:{NOBODY}", home], check=True)
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        env = {"PATH": "/usr/bin:/bin", "NVME_FTL_CACHE": "my cache", "NVME_FTL_BUILD": "core"}
        command = ["checkout/nvme-ftl", "run", *SMALL, "--fio", "verify", "--json"]
        done = subprocess.run(command, cwd=home, env=env, capture_output=True, check=False, **user)
        assert done.returncode == 0, done.stderr
        assert json.loads(done.stdout)["host"]["read"]["bytes"] >= 3 * 24 * 2**20
    finally:
        shutil.rmtree(home)
