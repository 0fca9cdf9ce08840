# SPDX-License-Identifier: MIT
"""What a job file means, as the guest's own fio tells it. We parse no job file.

`fio --showcmd` lists each section's options, with includes, variables and aliases resolved. Its
parser's log says where each option and section ends, and what number a value stands for.
"""

import os
import re
import tempfile
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path
from typing import NamedTuple

from ...building import guest_build
from ...load.load import job_path
from ...support import values
from ...support.errors import BadInput
from .. import inputs, machine
from ..options import GuestOptions

ANOTHER_ENGINE = "Make it ioengine=io_uring, libaio or psync, and drop that engine's own options."

_MOST_READINGS = 100  # of one file, beyond which it can only be including itself
_PAGES_A_MIB = 256
_HIDDEN = "nvme-ftl-hides:"
_ENTRY_START = r"parse +\d+ +"


class Option(NamedTuple):
    name: str
    value: str | None
    number: int | None = None  # bytes, microseconds or a count; of the first, if it lists several


class Section(NamedTuple):
    name: str
    options: list[Option]  # in the order in which fio applies them

    @property
    def is_global(self) -> bool:
        return self.name.startswith("global")


class JobFile(NamedTuple):
    path: Path
    sections: list[Section]
    variables: list[str]  # that it names
    guest: GuestOptions  # for which it was read
    files: list[Path]  # itself, and those that it includes

    def jobs(self) -> Iterator[tuple[Section, dict[str, Option]]]:
        """Each job, with the options that hold for it, the global ones among them."""
        inherited: dict[str, Option] = {}
        for section in self.sections:
            own = {option.name: option for option in section.options}
            if "buffered" in own:  # the opposite of `direct`, and stored as that
                own["direct"] = Option("direct", None, int(not own["buffered"].number))
            if section.is_global:
                inherited |= own
            else:
                yield section, inherited | own


def text(options: Mapping[str, Option], name: str) -> str:
    return (options[name].value or "") if name in options else ""


def number(options: Mapping[str, Option], name: str) -> int:
    return (options[name].number or 0) if name in options else 0


def _hide(job_text: bytes, names: Collection[str]) -> bytes:
    """Makes those options the text of a `description`, which fio passes on unread."""
    for name in names:
        line = rb"(?m)^[ \t]*(?=%s\b)" % re.escape(name).encode()
        job_text = re.sub(line, f"description={_HIDDEN}".encode(), job_text)
    return job_text


def _revealed(option: Option) -> Option:
    if option.name != "description" or not (option.value or "").startswith(_HIDDEN):
        return option
    name, has_value, value = (option.value or "").removeprefix(_HIDDEN).partition("=")
    return Option(name.strip(), value.strip() if has_value else None)


def _to_hide(log: str, complaints: str, hidden: Collection[str]) -> set[str]:
    """An external engine must not be loaded here, so it and its options are left to the guest."""
    if hidden:
        return set(re.findall(r"Bad option <(\w+)", complaints))
    return {"ioengine"} if "not loadable" in complaints and "ptr=external:" in log else set()


def _section(name: str, log: str) -> Section:
    """The log also has an engine's defaults, which --showcmd leaves out."""
    entries = re.findall(
        rf"{_ENTRY_START}handle_option=(\w+), ptr=(.*)\n"
        rf"(?:{_ENTRY_START}__handle.*\n{_ENTRY_START}ret=0, out=(\d+))?",
        log,
    )
    options = []
    for option, value, parsed in entries:
        forms = (f"--{option}={value} ", f'--{option}="{value}" ', f"--{option} ")
        if forms[0] in log or forms[1] in log or (value == "(null)" and forms[2] in log):
            given = None if value == "(null)" else value
            options.append(_revealed(Option(option, given, int(parsed) if parsed else None)))
    return Section(name, options)


def _ask_fio(
    path: Path, env: Mapping[str, str], scratch: Path
) -> tuple[str, str | None, list[Path]]:
    """Returns fio's log, its complaints if it fails, and the files that it read.

    Those that it cannot read as they were saved get a copy.
    """
    texts: dict[Path, bytes] = {}  # as fio last got them
    hidden: set[str] = set()
    fio = guest_build.ensure().host_programs
    while True:
        arguments = ["--showcmd", "--debug=parse", "--", str(path)]
        done = fio.run("fio", arguments, {**env, "NVME_FTL_CLEAN": str(scratch)})
        # After an include fails, fio itself would go on without the rest of that section.
        has_failed = done.returncode or "while parsing include file" in done.stderr
        opened = re.findall(rf"{_ENTRY_START}Parsing ini file (.*)", done.stdout)
        if opened and opened.count(opened[-1]) > _MOST_READINGS and has_failed:
            raise BadInput(f"--fio: {opened[-1]} includes itself")
        hidden |= _to_hide(done.stdout, done.stderr, hidden)
        is_settled = True
        for file in filter(Path.is_file, map(Path, dict.fromkeys(opened))):
            clean = _hide(inputs.read_text(file, "--fio"), hidden)
            if clean != (texts[file] if file in texts else file.read_bytes()):
                copy = scratch / file.resolve().relative_to("/")
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(clean)
                is_settled = False
            texts[file] = clean
        if is_settled:
            return done.stdout, done.stderr if has_failed else None, list(texts)


def _read(path: Path, options: GuestOptions) -> JobFile:
    env = os.environ | values.variables(options.env)
    pages = (options.memory_mib or machine.DEFAULT_MEMORY_MIB) * _PAGES_A_MIB
    env |= {"NVME_FTL_CPUS": str(options.cpus), "NVME_FTL_PAGES": str(pages)}
    with tempfile.TemporaryDirectory() as scratch:
        readable = path.absolute()
        if not path.is_file() or str(readable).startswith(("/dev/", "/proc/")):  # only ours, once
            (readable := Path(scratch, "piped")).write_bytes(inputs.read_text(path, "--fio"))
        log, complaints, files = _ask_fio(readable, env, Path(scratch))
    lines = re.findall(rf"{_ENTRY_START}([^#;\n]*)", log)
    variables = sorted({name for line in lines for name in re.findall(r"\$\{(\w+)\}", line)})
    if unset := [name for name in variables if name not in env]:
        raise BadInput(
            f"--fio: {path} names {', '.join(unset)}, which fio would take as empty. Give each as "
            "--env NAME=VALUE, or as --env NAME= if it is to be empty."
        )
    if complaints is not None:
        said = [
            line.removeprefix("fio: ") for line in dict.fromkeys(complaints.strip().splitlines())
        ]
        if "not loadable" in complaints:
            said = [said[0], ANOTHER_ENGINE]
        elif "outside of [] job section" in complaints:
            said.append("As it stands it defines no job: it must start with a section, as [job].")
        else:
            version = guest_build.ensure().host_programs.run("fio", ["--version"]).stdout.strip()
            said.append(f"Mend or drop those lines. The guest has {version}.")
        raise BadInput("\n  ".join([f"fio refuses {path}:", *said]))
    _, *parts = re.split(rf"{_ENTRY_START}Parsing section \[(.*)\]\n", log)
    sections = list(map(_section, parts[::2], parts[1::2]))
    job_file = JobFile(path, sections, variables, options, files)
    if not any(job_file.jobs()):
        raise BadInput(f"--fio: {path} defines no job: it needs a section such as [job]")
    return job_file


def _cpus_needed(job_file: JobFile) -> int:
    """With one CPU, a polling thread and its job take turns, and fio times the turns."""
    return 1 + any(number(options, "sqthread_poll") for _, options in job_file.jobs())


def read(name_or_path: str, options: GuestOptions) -> JobFile:
    """Variables come from --env, and otherwise from our environment."""
    job_file = _read(job_path(name_or_path), options)
    if "cpus" not in options.explicit and (count := _cpus_needed(job_file)) > options.cpus:
        return job_file._replace(guest=options._replace(cpus=count))
    return job_file
