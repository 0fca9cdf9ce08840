"""No command changes a file of the user's, or one of its own inputs."""

import json
import os
import random
import shutil
import stat
import subprocess
import sys

import pytest
from cli_support import CHECKOUT, TEXTBOOK, nvme_ftl, refusal, succeed
from released import keep

from nvme_ftl.commands import main
from nvme_ftl.support import files
from nvme_ftl.support.errors import BadInput

WRITES = (*TEXTBOOK, "--workload=rw=write,number_ios=10")
# What each command needs besides the flags under test, and a name that it writes under --out.
COMMANDS = {
    "replay": ("--workload=rw=write", "result.json"),
    "run": ("--script=work.sh", "guest/deep/file"),
    "shell": ("", "console.log"),
    "demo": ("", "guest/file"),
    "compare": ("--workload=rw=write --vary=seed=1,2", "compare.csv"),
    "crash-test": ("--script=work.sh --check=work.sh", "work/guest/file"),
    "reproduce": ("lsftl", "figures.md"),
}
# The start of a file that the flag made earlier, which it may replace unless that is an input.
OUTPUTS = {
    "--junit": '<testsuite name="nvme-ftl"/>\n',
    "--log-requests": "arrival_ns,flow,op,offset\n",
    "--record": "nvme-ftl-record 1\n",
    "--out": "true\n",
}
INPUTS = [
    "TRACE",
    "--fio",
    "--script",
    "--check",
    "--setup",
    "--profile",
    "--plugin",
    "--image",
    "--baseline",
    "--copy",
    "--share",
    "--kernel",
    "--modules-dir",
    "--module",
    "PAPER",
    "--traces",
    "--other-trace",
]
NAMES_A_FILE = ("FILE", "DIR", "PATH", "TRACE", "JOB", "WORK", "CHECK", "PAPER")


def snapshot(folder):
    return {
        path: path.readlink() if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if path.is_symlink() or not path.is_dir()
    }


def file_flags(command):
    parser = main._parser(command)._subparsers._group_actions[0].choices[command]
    return [
        (action.option_strings or [action.metavar])[0]
        for action in parser._actions
        if any(word in str(action.metavar) for word in NAMES_A_FILE)
    ]


def giving(command, flag, path):
    """The command's words, with that file as the flag's value."""
    words = COMMANDS[command][0].split()
    if flag == "PAPER":
        return [str(path)]
    if flag in ("--fio", "--script"):
        rivals = ("--script", "--workload") if command != "crash-test" else ("--script",)
        words = [word for word in words if not word.startswith(rivals)]
    words = [word for word in words if not word.startswith(f"{flag}=")]
    return [*words, str(path) if flag == "TRACE" else f"{flag}={path}"]


def every_pair():
    for command in COMMANDS:
        flags = file_flags(command)
        assert set(flags) <= {*INPUTS, *OUTPUTS}, "say here whether a new flag is read or written"
        for output in filter(OUTPUTS.__contains__, flags):
            apart = ["--setup"] if output == "--record" else []  # which never go together
            yield from ((command, output, f) for f in flags if f in INPUTS and f not in apart)


def aliases(path):
    """Other names of the same file."""
    (link := path.parent / "link").symlink_to(path.name)
    (hard := path.parent / "hard").hardlink_to(path)
    return [path, path.parent / "." / ".." / path.parent.name / path.name, link, hard]


@pytest.mark.parametrize(("command", "output", "flag"), list(every_pair()))
def test_an_output_that_is_an_input_is_refused(command, output, flag, tmp_path, monkeypatch):
    """The input is as an earlier command left it, so nothing else protects it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "work.sh").write_text("true\n")
    name = COMMANDS[command][1] if output == "--out" else "file"
    text = keep.STUDY if flag == "PAPER" else OUTPUTS[output]
    files.write_all(tmp_path / "u", {name: text}, "")
    path = tmp_path / "u" / name
    if output == "--out":
        (tmp_path / "link").symlink_to("u")
    draw = random.Random(f"{command} {output} {flag}")
    aimed = draw.choice(["u", "link", tmp_path / "u"] if output == "--out" else aliases(path))
    before = snapshot(tmp_path)
    with (tmp_path / "work.sh").open() as terminal:
        monkeypatch.setattr(sys, "stdin", terminal)
        with pytest.raises(BadInput, match=f"^{output}: .* is (also )?({flag}|a trace|a study)"):
            main._run([command, *giving(command, flag, path), f"{output}={aimed}"])
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize(
    "line",
    [
        "run --script=work.sh --image=u/guest/d.img --out=u",
        "run --script=work.sh --image=u/result.json --next-drive --out=u",
        "run --script=work.sh --image=new.img --record=new.img",
        "run --script=work.sh --junit=both --log-requests=both",
        "run --script=work.sh --junit=u/guest/junit.xml --out=u",
        "replay --workload=rw=write --image=new.img --junit=new.img",
        "replay --workload=rw=write --log-requests=u/details.json --out=u",
    ],
)
def test_two_files_that_do_not_exist_yet_cannot_be_one(line, tmp_path):
    (tmp_path / "work.sh").write_text("true\n")
    assert " is " in refusal(*line.split(), cwd=tmp_path)
    assert list(snapshot(tmp_path)) == [tmp_path / "work.sh"]


@pytest.mark.parametrize("flag", ["--junit", "--log-requests"])
def test_a_named_output_replaces_only_its_own_kind_of_file(flag, tmp_path):
    (notes := tmp_path / "notes").write_text("mine")
    assert "did not make it" in refusal("replay", *WRITES, flag, notes)
    assert notes.read_text() == "mine"
    notes.write_text("")
    for _ in range(2):
        succeed("replay", *WRITES, flag, notes)
    assert notes.read_text()


def test_a_report_goes_through_a_link_and_into_a_pipe(tmp_path):
    (tmp_path / "link").symlink_to("real.xml")
    succeed("replay", *WRITES, "--junit", tmp_path / "link")
    assert (tmp_path / "link").is_symlink()
    assert "testsuite" in (tmp_path / "real.xml").read_text()
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDWR)
    succeed("replay", *WRITES, "--junit", pipe)
    assert b"testsuite" in os.read(reader, 65536)
    assert stat.S_ISFIFO(pipe.stat().st_mode)
    os.close(reader)


def test_a_baseline_in_the_out_folder_is_never_replaced(tmp_path):
    succeed("replay", *WRITES, "--out", tmp_path)
    before = snapshot(tmp_path)
    for baseline in (tmp_path, tmp_path / "result.json"):
        assert "--baseline" in refusal("replay", *WRITES, "--baseline", baseline, "--out", tmp_path)
    assert snapshot(tmp_path) == before


OUR_NAMES = [
    "result.json",
    "details.json",
    "report.html",
    "timeline.json",
    "plots/iops.svg",
    "plots/fig1.pdf",
    "fio.json",
    "recording.txt",
    "console.log",
    "cpus.json",
    "lateness.json",
    "owners.json",
    "guest/file",
    "nvme1/result.json",
    "compare.csv",
    "compare.json",
    "figures.json",
    "figures.csv",
    "figures.md",
    "crash-test.json",
    "work/console.log",
    "uncut/nvme0.img",
    "cut-5ns/nvme0.img",
    "runs/0/result.json",
    "1-new.fio",
]
FILLS_A_FOLDER = {
    "replay": ["replay", *WRITES, "--out"],
    "compare": ["compare", *WRITES, "--vary=seed=1,2", "--out"],
    "reproduce": ["reproduce", "study.toml", "--out"],
    "calibrate": ["calibrate", "--jobs"],
    "run": ["run", "--script=work.sh", "--out"],
    "shell": ["shell", "--out"],
    "demo": ["demo", "--out"],
    "crash-test": ["crash-test", "--script=work.sh", "--check=work.sh", "--out"],
}
# A guest would boot if nothing were in its way; tests/guest has those runs.
IN_THE_WAY = dict.fromkeys(("run", "shell", "demo"), "guest/file") | {
    "crash-test": "cut-5ns/nvme0.img"
}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("command", FILLS_A_FOLDER)
def test_a_folder_full_of_the_users_files_with_our_names_loses_none(command, seed, tmp_path):
    draw = random.Random(f"{command} {seed}")
    names = OUR_NAMES if seed == 0 else draw.sample(OUR_NAMES, 4)
    (tmp_path / "work.sh").write_text("true\n")
    (tmp_path / "study.toml").write_text(keep.STUDY)
    for name in {*names, IN_THE_WAY.get(command, "notes.txt")}:
        (path := tmp_path / "u" / name).parent.mkdir(parents=True, exist_ok=True)
        if draw.random() < 0.2:
            path.symlink_to(tmp_path / "work.sh")
        else:
            path.write_text(f"my own {name}")
    before = snapshot(tmp_path)
    for _ in range(2):
        assert nvme_ftl(*FILLS_A_FOLDER[command], "u", cwd=tmp_path).returncode in (0, 2)
        assert before.items() <= snapshot(tmp_path).items()


def test_a_new_run_removes_the_old_report_and_keeps_what_the_user_added_or_changed(tmp_path):
    succeed("replay", *WRITES, "--timeline=0,1ms", "--out", tmp_path)
    succeed("report", tmp_path)
    succeed("explain", tmp_path)
    mine = {tmp_path / "plots/fig1.pdf": b"mine", tmp_path / "plots/iops.svg": b"touched up"}
    for path, contents in mine.items():
        path.write_bytes(contents)
    assert "iops.svg" in refusal("report", tmp_path)
    succeed("replay", *WRITES, "--out", tmp_path)
    left = snapshot(tmp_path)
    assert mine.items() <= left.items()
    ours = {path.name for path in left.keys() - mine.keys()}
    assert ours == {"result.json", "details.json", files.claim.MANIFEST}


def test_a_result_that_the_user_edited_is_theirs(tmp_path):
    succeed("compare", *WRITES, "--vary=seed=1,2", "--out", tmp_path)
    path = next(tmp_path.glob("runs/*/result.json"))
    path.write_text(edited := json.dumps(json.loads(path.read_text()) | {"virtual_ns": 1}))
    assert str(path) in refusal("compare", *WRITES, "--vary=seed=1,2", "--out", tmp_path)
    assert path.read_text() == edited


def test_the_files_of_a_killed_command_are_set_aside(tmp_path):
    program = (
        "import os, sys; from pathlib import Path; from nvme_ftl.support import files\n"
        "files.Claim(Path(sys.argv[1]), ['result.json']).begin()\n"
        "Path(sys.argv[1], 'result.json').write_text('half'); os._exit(0)"
    )
    subprocess.run([sys.executable, "-c", program, tmp_path], cwd=CHECKOUT / "cli", check=True)
    succeed("replay", *WRITES, "--out", tmp_path)
    assert (tmp_path / "earlier-1/result.json").read_text() == "half"


@pytest.mark.parametrize(
    ("name", "line"),
    [
        ("plain", ["replay", *WRITES]),
        ("comparison", ["compare", *WRITES, "--vary=seed=1,2"]),
        ("study", ["reproduce", "study.toml"]),
    ],
)
def test_a_released_folder_is_used_again_and_nothing_in_it_is_lost(stored, tmp_path, name, line):
    if not (stored / "results" / name).exists():
        pytest.skip("this release stored none")
    shutil.copytree(stored / "results" / name, tmp_path, dirs_exist_ok=True)
    (tmp_path / "plots").mkdir(exist_ok=True)
    (tmp_path / "plots/fig1.pdf").write_text("mine")
    before = snapshot(tmp_path)
    for _ in range(2):
        succeed(*line, "--out", tmp_path, cwd=stored)
    after = snapshot(tmp_path)
    assert set(before.values()) <= set(after.values())
    assert after[tmp_path / "plots/fig1.pdf"] == b"mine"
    assert not (tmp_path / "report.html").exists()  # which would pass for the new run's


def test_calibrate_keeps_a_file_that_has_its_plots_name(tmp_path):
    from nvme_ftl.searches.calibrate import fitting

    (tmp_path / "my-drive.pdf").write_text("the data sheet")
    for version in (b"1", b"2"):
        plots = dict.fromkeys(("my-drive.pdf", "my-drive.png"), version)
        fitting.save(tmp_path / "my-drive.ini", "[nand]\n", plots)
        assert (tmp_path / "my-drive.png").read_bytes() == version
    assert (tmp_path / "my-drive.pdf").read_text() == "the data sheet"
    (tmp_path / "my-drive.ini").write_text("[nand]\nways = 3\n")
    with pytest.raises(BadInput, match=r"my-drive\.ini would be replaced"):
        fitting.save(tmp_path / "my-drive.ini", "[nand]\n", {})


def test_a_file_that_two_names_of_a_claim_cover_is_replaced(tmp_path):
    """A second drive's files are claimed by name, and its folder as that of an earlier run."""
    for text in ("first", "second"):
        files.write_all(tmp_path, {"nvme1/result.json": text}, "--out", ["nvme[1-9]"])
    assert (tmp_path / "nvme1/result.json").read_text() == "second"
