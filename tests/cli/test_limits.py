# SPDX-License-Identifier: MIT
"""When the host's files, memory or output give out, the message names that. So with flags."""

import argparse
import contextlib
import json
import resource
import subprocess
import sys
import time

import pytest
from cli_support import (
    LAUNCHER,
    PAGE,
    READ_NS,
    TEXTBOOK,
    ascii_trace,
    nvme_ftl,
    refusal,
    sets,
    succeed,
    workload,
)

from nvme_ftl.commands import main, terminal
from nvme_ftl.searches.sweep import pool
from nvme_ftl.support import client, output
from nvme_ftl.support.errors import RunFailed

ONE_WRITE = (*TEXTBOOK, "--workload=rw=write,number_ios=1")


@pytest.fixture
def said(capsys):
    """Gives what the command line has put on standard error since the last call."""
    silent = client.current.get()
    terminal.attach()
    yield lambda: capsys.readouterr().err
    client.current.set(silent)


def limited(kind, most):
    return {"preexec_fn": lambda: resource.setrlimit(kind, (most, most))}


@pytest.mark.parametrize("command", [("replay", *ONE_WRITE), ("profiles", "--keys"), ["--help"]])
@pytest.mark.parametrize(
    ("redirection", "cause"), [(">&-", "is closed"), (">/dev/full", "No space left on device")]
)
def test_a_closed_or_full_standard_output_is_named_once(command, redirection, cause):
    shell = ["sh", "-c", f'"$@" {redirection}', "sh", LAUNCHER, *command]
    done = subprocess.run(shell, capture_output=True, text=True, check=False)
    (line,) = done.stderr.splitlines()
    assert (done.returncode, "standard output" in line, cause in line) == (1, True, True)


def test_a_full_disk_names_the_file(tmp_path):
    path = tmp_path / "junit.xml"
    with pytest.raises(RunFailed, match=r"junit\.xml: No space left"), output.writing(path):
        path.symlink_to("/dev/full")
        path.write_text("text")


def test_a_limit_on_files_does_not_stop_a_run_that_writes_none():
    succeed("replay", *ONE_WRITE, **limited(resource.RLIMIT_FSIZE, 0))


@pytest.mark.parametrize(
    ("command", "flags", "name"),
    [
        ("replay", ["--junit=junit.xml"], "junit.xml"),
        ("replay", ["--out=out"], "out/"),
        ("replay", ["--image=drive.img"], "drive.img"),
        ("compare", ["--out=out", "--vary=seed=1,2"], "out/"),
    ],
)
def test_a_file_that_cannot_grow_is_named(command, flags, name, tmp_path):
    done = nvme_ftl(command, *ONE_WRITE, *flags, cwd=tmp_path, **limited(resource.RLIMIT_FSIZE, 0))
    assert done.returncode in (1, 2)
    assert name in done.stderr


def test_a_trace_that_cannot_be_spooled_names_the_limit():
    trace = ascii_trace([(0, "r", 0)] * 200_000).encode()
    done = nvme_ftl("replay", *TEXTBOOK, "-", stdin=trace, **limited(resource.RLIMIT_FSIZE, 0))
    assert (done.returncode, "ulimit -f" in done.stderr) == (1, True)


def test_huge_reads_take_bounded_memory_and_all_their_time():
    """On one die they queue, 65,536 pages each. All 64 inside the model would take over 1 GiB."""
    drive = sets("nand.channels=1", "nand.ways=1", "nand.blocks=2048", "media.data=none")
    spec, each_ns = "rw=read,bs=256m,iodepth=64,number_ios=65", 2**28 // PAGE * READ_NS
    result = workload(spec, *drive, "--precondition=fill", **limited(resource.RLIMIT_AS, 2**30))
    assert result["virtual_ns"] == 65 * each_ns
    assert result["host"]["read"]["latency_ns"]["total"] == (64 * 65 // 2 + 64) * each_ns


def test_the_pool_sleeps_beside_a_child_that_is_not_its_own(tmp_path, monkeypatch):
    """It looks at its own process only when that has ended, and leaves the other unreaped."""
    looks = []
    monkeypatch.setattr(subprocess.Popen, "poll", lambda process: looks.append(process))
    other = subprocess.Popen(["sh", "-c", "exit 7"])
    time.sleep(0.1)
    task = pool.Task([sys.executable, "-c", "exit(3)"], 0, tmp_path / "out", tmp_path / "log")
    assert list(pool.run([task], 1, 1)) == [(0, 3)]
    assert (len(looks), other.wait()) == (0, 7)


def test_a_time_beyond_the_clock_is_named(tmp_path):
    flags = ("--out", tmp_path, "--timeline=0,99999999999s")
    assert "--timeline: 99999999999s is out of range" in refusal("replay", *ONE_WRITE, *flags)


def test_a_second_job_file_is_refused():
    assert "is given twice" in refusal("replay", "--fio=first.fio", "--fio=second.fio")


def test_the_last_of_a_repeated_setting_wins_with_a_warning():
    flags = ("--seed=3", "--seed=4", *sets("nand.ways=1", "nand.ways=4"), "--json")
    done = succeed("replay", *ONE_WRITE, *flags)
    result = json.loads(done.stdout)
    assert (result["seed"], result["drive"]["nand.ways"]) == (4, 4)
    assert "--seed is given twice" in done.stderr
    assert "nand.ways=1 is overridden" in done.stderr


@pytest.mark.parametrize("command", main.COMMANDS)
def test_no_flag_of_any_command_drops_a_value_in_silence(command, said):
    parser = argparse.ArgumentParser(add_help=False)
    main.add_command(command, parser)
    for action in parser._actions:
        if not action.option_strings or action.nargs == 0:
            continue
        args = argparse.Namespace(**{action.dest: action.default})
        with contextlib.suppress(SystemExit):
            for value in ("first", "second"):
                action(parser, args, value, action.option_strings[0])
        assert "is given twice" in said() or "first" in getattr(args, action.dest), action.dest


def test_each_drive_takes_its_own_flags_without_a_warning(said):
    parser = argparse.ArgumentParser()
    main.add_command("shell", parser)
    parser.parse_args(["--seed=1", "--set=a=1", "--next-drive", "--seed=2", "--set=a=2"])
    assert not said()
