# SPDX-License-Identifier: MIT
"""describe, profiles, the summary and the launcher."""

import json
import subprocess
import sys

import pytest
from cli_support import CAPACITY, CHECKOUT, LAUNCHER, TEXTBOOK, refusal, sets, succeed


def described(*arguments):
    return json.loads(succeed("describe", "--json", *arguments).stdout)["drive"]


def test_a_description_gives_the_capacity():
    assert described(*TEXTBOOK)["capacity_bytes"] == CAPACITY
    assert f"{CAPACITY:,} bytes" in succeed("describe", *TEXTBOOK).stdout


def test_every_profile_is_listed_and_its_description_is_a_profile(tmp_path):
    names = [line.split()[0] for line in succeed("profiles").stdout.splitlines()]
    assert sorted(names) == sorted(path.stem for path in CHECKOUT.glob("profiles/*.ini"))
    for name in names:
        (tmp_path / "copy.ini").write_text(succeed("describe", "--profile", name).stdout)
        assert described("--profile", tmp_path / "copy.ini") == described("--profile", name)


def test_every_key_is_listed():
    listing = succeed("profiles", "--keys").stdout
    assert [key for key in described() if f"\n{key} = " not in listing] == ["capacity_bytes"]


@pytest.mark.parametrize(
    ("setting", "remedy"),
    [
        ("nand.chanels=2", "nand.channels"),
        ("nand.read_time=50", "us"),
        ("gc.policy=gredy", "greedy"),
    ],
)
def test_a_bad_key_is_refused_with_its_remedy(setting, remedy):
    assert remedy in refusal("describe", *sets(setting))


def test_the_summary_gives_latency_and_its_causes():
    summary = succeed("replay", *TEXTBOOK, "--workload=rw=write,number_ios=1").stdout
    assert "510 us" in summary
    assert "cell 98.0%, bus 2.0%" in summary


def test_an_output_folder_that_cannot_be_made_is_refused(tmp_path):
    (tmp_path / "file").touch()
    assert "--out" in refusal("replay", "--workload=rw=write", "--out", tmp_path / "file")


def test_the_launcher_works_through_a_link_from_any_folder(tmp_path):
    (tmp_path / "link").symlink_to(LAUNCHER)
    (tmp_path / "json.py").write_text("raise SystemExit('the wrong json')")
    assert b"textbook" in subprocess.check_output(["./link", "profiles"], cwd=tmp_path)


def test_a_replay_imports_nothing_slow():
    code = "import sys, nvme_ftl.commands.main, nvme_ftl.commands.replay; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=CHECKOUT / "cli", text=True)
    assert not {"tqdm", "dataclasses", "hashlib", "xml", "fractions"} & set(loaded.split())


def summarised(spec, *settings):
    done = succeed(
        "replay", *TEXTBOOK, "--precondition=fill", f"--workload={spec}", *sets(*settings)
    )
    return " ".join(done.stdout.split()), done.stderr


def test_a_hybrids_summary_has_merges_and_no_keys_that_it_ignores():
    text, _ = summarised("rw=write,size=1m", "ftl.scheme=bast")  # four whole blocks
    assert "merges 4 switch, 0 partial and 0 full copied 0 pages" in text
    assert "allocation" not in text
    assert "GC" not in text


def test_a_summary_has_the_maps_misses():
    assert "map 0.0% hits; 1 loads" in summarised("rw=read,number_ios=1", "ftl.scheme=dftl")[0]


def test_a_summary_says_that_the_oracle_is_no_real_drive():
    assert "upper bound" in summarised("rw=read,number_ios=1", "ftl.scheme=oracle")[0]


def test_a_drive_that_turned_read_only_gets_a_warning():
    text, warnings = summarised("rw=write,number_ios=100", "fault.program_failures=100%")
    assert "bad blocks" in text
    assert "is read-only" in warnings
