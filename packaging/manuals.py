# SPDX-License-Identifier: MIT
"""The manual page and the shell's completion, both from the command line's own parser."""

import argparse
from collections.abc import Iterator
from typing import Any

from nvme_ftl.building import core
from nvme_ftl.commands import main, usage

_ENVIRONMENT = {
    "NVME_FTL_CACHE": "The cache, by default ~/.cache/nvme-ftl.",
    "NVME_FTL_QEMU_SOURCE": "A folder or tarball of QEMU 10.0.x, in place of Debian's.",
    "NVME_FTL_GUEST": "A guest that was built on another machine.",
    "NVME_FTL_DEBIAN_MIRROR": "The Debian mirror from which builds and --package download.",
}

_COMPLETION = """\
# SPDX-License-Identifier: MIT
_nvme_ftl() {
    local word=${COMP_WORDS[COMP_CWORD]} before=${COMP_WORDS[COMP_CWORD - 1]} choices=
    if [ "$COMP_CWORD" = 1 ]; then
        choices='%s'
    else
        case "${COMP_WORDS[1]} $before $word" in
%s
        esac
    fi
    # Without a match, the shell offers files.
    COMPREPLY=($(compgen -W "$choices" -- "$word"))
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace 2>/dev/null || :
}
complete -o default -F _nvme_ftl nvme-ftl
"""


def _commands() -> Iterator[tuple[str, list[argparse.Action]]]:
    for name in main.COMMANDS:
        parser = argparse.ArgumentParser(add_help=False)
        main.add_command(name, parser)
        yield name, [action for action in parser._actions if action.help != argparse.SUPPRESS]


def _roff(text: str) -> str:
    return "\\&" + text.replace("\\", "\\e").replace("-", "\\-").replace("'", "\\(aq")


def _entry(action: argparse.Action) -> list[str]:
    choices = "|".join(map(str, action.choices or ()))
    value = "" if action.nargs == 0 else str(action.metavar or choices or action.dest.upper())
    heading = f"\\fB{_roff(', '.join(action.option_strings))}\\fR \\fI{_roff(value)}\\fR"
    return [".TP", heading, _roff((action.help or "") % vars(action))]


def page() -> str:
    lines = [
        f'.TH NVME-FTL 1 "" "nvme-ftl {core.version()}"',
        ".SH NAME",
        "nvme-ftl \\- an NVMe SSD for QEMU with a real FTL inside",
        ".SH SYNOPSIS",
        "\\fBnvme\\-ftl\\fR \\fICOMMAND\\fR [\\fIFLAG\\fR]...",
        ".SH DESCRIPTION",
        "Runs a Linux guest, or replays a trace, on a model of a flash drive in virtual time.",
        "Start with \\fBnvme\\-ftl demo\\fR. A flag is described where it first appears.",
        ".SH COMMANDS",
    ]
    described = set()
    for name, actions in _commands():
        lines += [f".SS {_roff(name)}", _roff(f"{main.COMMANDS[name]}.")]
        shared: list[str] = []
        for action in actions:
            if (entry := tuple(_entry(action))) in described and action.option_strings:
                shared += action.option_strings
            else:
                described.add(entry)
                lines += entry
        if shared:
            lines += [".PP", _roff(f"As above: {', '.join(shared)}.")]
    lines += [".SH EXIT STATUS", "0 for success, 1 if the run or a check failed, 2 for bad input."]
    lines.append(".SH ENVIRONMENT")
    for variable, meaning in _ENVIRONMENT.items():
        lines += [".TP", f".B {variable}", _roff(meaning)]
    lines += [".SH SEE ALSO", "The manual in \\fIshare/doc/nvme\\-ftl\\fR, under the same prefix."]
    return "\n".join(lines) + "\n"


def completion(catalog: dict[str, Any], fio_jobs: list[str]) -> str:
    """For bash."""
    keys = [f"{option['key']}=" for option in catalog["options"]]
    profiles = [profile["name"] for profile in catalog["profiles"]]
    values = {"--profile": profiles, "--set": keys, "--vary": keys, "--fio": fio_jobs}
    cases = {f"*' {flag} '*": words for flag, words in values.items()}
    for name, actions in _commands():
        for action in filter(lambda each: each.choices, actions):
            before = action.option_strings[0] if action.option_strings else name
            cases[f"'{name} {before} '*"] = list(map(str, action.choices or ()))
        cases[f"'{name} '*' -'*"] = [
            *usage.HELP_FLAGS,
            *(f for a in actions for f in a.option_strings),
        ]
    lines = (f"        {case}) choices='{' '.join(words)}' ;;" for case, words in cases.items())
    return _COMPLETION % (" ".join([*main.COMMANDS, "--help", "--version"]), "\n".join(lines))
