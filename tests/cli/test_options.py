# SPDX-License-Identifier: MIT
"""An option's one declaration gives its flag, its keyword and its place in a sweep's cache key."""

import argparse
import importlib
import os
import re
from typing import Annotated, NamedTuple

import pytest

from nvme_ftl.api import keywords
from nvme_ftl.commands import flags, main
from nvme_ftl.drive.drive import Drive
from nvme_ftl.guest import inputs, made_by
from nvme_ftl.guest.options import GuestOptions
from nvme_ftl.guest.running import Work
from nvme_ftl.load.load import Load
from nvme_ftl.searches.sweep import GuestJob, ReplayJob, Run, engine
from nvme_ftl.support import option
from nvme_ftl.support.option import Option

OPERATIONS = {
    "replay": "load.replaying",
    "run": "guest.running",
    "compare": "searches.sweep.comparing",
    "crash_test": "searches.crash.testing",
    "fault_test": "searches.faults.testing",
}
# Two values for each kind of option. FILE stands for a file, whose contents are the difference.
SAMPLES = {
    "N": ("2", "3"),
    "FACTOR": ("2", "3"),
    "PORT": ("2", "3"),
    "SHARE": ("0.2", "0.3"),
    "SIZE": ("2GiB", "3GiB"),
    "TIME": ("2s", "3s"),
    "TIME|write:N|flush:N": ("2s", "3s"),
    "FROM,TO": ("1s,2s", "1s,3s"),
    "NAME[=VALUE]": ("A=2", "A=3"),
}


@pytest.mark.parametrize("call", OPERATIONS)
def test_the_keywords_are_the_flags(call):
    parser = argparse.ArgumentParser(add_help=False)
    main.add_command(call.replace("_", "-"), parser)
    offered = {
        (action.option_strings or [action.dest])[0].lstrip("-").replace("-", "_")
        for action in parser._actions
    }
    operation = getattr(importlib.import_module(f"nvme_ftl.{OPERATIONS[call]}"), call)
    assert offered - {"json"} == set(keywords.names(operation)) - {"command"}  # that follows --


def test_a_new_option_is_one_declaration():
    class Oven(NamedTuple):
        """The oven."""

        heat: Annotated[int, Option("DEGREES", "how hot it is", int)] = 20

    def bake(oven: Oven):
        return oven.heat

    flags.add(parser := argparse.ArgumentParser(), bake)
    assert "--heat DEGREES  how hot it is" in parser.format_help()
    assert bake(**flags.arguments(parser.parse_args(["--heat=85"]), bake)) == 85
    assert bake(**keywords.arguments(bake, {"heat": 85})) == 85
    assert option.cache_key(Oven(85)) != option.cache_key(Oven())


def help_of(command, flag, capsys):
    with pytest.raises(SystemExit, match="0"):
        main._run([command, flag])
    return capsys.readouterr().out


@pytest.mark.parametrize("command", main.COMMANDS)
def test_help_is_short_and_says_how_to_see_every_flag(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    main.add_command(command, parser := argparse.ArgumentParser(add_help=False))
    every = {flag for action in parser._actions for flag in action.option_strings}
    short, whole = (help_of(command, flag, capsys) for flag in ("--help", "--help-all"))
    in_short, in_whole = (set(re.findall(r"^  (--[a-z-]+)", text, re.M)) for text in (short, whole))
    assert in_whole >= every
    assert len(short.splitlines()) <= 45
    assert in_short >= {
        a.option_strings[0] for a in parser._actions if a.option_strings and a.required
    }
    if left_out := every - in_short:
        assert short.splitlines()[-1] == f"--help-all lists {len(left_out)} more flags."


def test_a_name_in_another_working_folder_is_another_file(tmp_path, monkeypatch):
    keys = []
    for name in ("a", "b"):
        (tmp_path / name).mkdir()
        monkeypatch.chdir(tmp_path / name)
        (tmp_path / name / "trace").write_text(name)
        os.utime("trace", ns=(0, 0))
        keys.append(option.cache_key(Load("trace")))
    assert keys[0] != keys[1]


def name_of_run(group):
    """The folder in which a sweep would store a run that has these options."""
    drive = group if isinstance(group, Drive) else Drive()
    if isinstance(group, Work):
        job = GuestJob(group)
    elif isinstance(group, GuestOptions):
        job = GuestJob(Work(), group)
    else:
        job = ReplayJob(group if isinstance(group, Load) else Load())
    return engine._plan(engine.Outcome(Run(drive, job))).name


@pytest.fixture
def unchecked(monkeypatch):
    """Any options make a run, and only they can tell one from another."""
    memory = {"tables_bytes": 0, "contents_bytes": 0}
    description = {"drive": {}, "load": {}, "unused": [], "memory": memory}
    for job in (ReplayJob, GuestJob):
        monkeypatch.setattr(job, "describe", lambda *_: description)
    for group in (Drive, Work, GuestOptions):
        monkeypatch.setattr(group, "validate", lambda _: None)
    monkeypatch.setattr(GuestJob, "_planned", lambda job, _: (inputs.shell(), job.options))
    monkeypatch.setattr(made_by, "of_guest", lambda _: {})


@pytest.mark.usefixtures("unchecked")
@pytest.mark.parametrize("group", [Drive, Load, Work, GuestOptions])
def test_every_option_of_a_run_is_in_its_cache_key(group, tmp_path):
    for each in option.declared(group).values():

        def name_with(text, keyword=each.keyword):
            return name_of_run(option.build(group, {keyword: [text]}))

        if not each.metavar:
            names = [name_of_run(group()), name_with("on")]
        elif each.metavar == "DIR":
            names = []
            for name in ("one", "other"):
                (tmp_path / name).mkdir()
                (tmp_path / name / "modules.dep").touch()
                names.append(name_with(str(tmp_path / name)))
        elif each.reads:
            (folder := tmp_path / each.keyword).mkdir()
            names = []
            for contents in ("one", "another"):
                (file := folder / "file").write_text(contents)
                names.append(name_with(str(folder if each.metavar.startswith("DIR") else file)))
        else:
            texts = each.choices or SAMPLES.get(each.metavar, ("one", "other"))
            names = [*map(name_with, texts)]
        assert len(set(names)) == len(names) > 1, each.flag
