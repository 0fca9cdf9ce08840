# SPDX-License-Identifier: MIT
"""Writes the pages of docs/reference that follow from the product's own declarations.

Run it as /usr/bin/python3 docs/make_reference.py after changing a flag, a key, a field or a call.
"""

import argparse
import inspect
import itertools
import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

DOCS = Path(__file__).resolve().parent
sys.path.insert(0, str(DOCS.parent / "cli"))

import nvme_ftl  # noqa: E402
from nvme_ftl.api import keywords, pytest_plugin  # noqa: E402
from nvme_ftl.commands import main as command_line  # noqa: E402
from nvme_ftl.results import fields  # noqa: E402

_NOTICE = "<!-- docs/make_reference.py writes this page. Change the declarations, and run it. -->"


def _ask(*words: str) -> Any:
    return json.loads(subprocess.check_output([DOCS.parent / "nvme-ftl", *words, "--json"]))


def _prose(text: str) -> str:
    """Makes a terminal's text into Markdown, with its flags as code."""
    parts = re.split(r"(`[^`]*`|(?<![\w-])--[a-z][a-z-]*|\$\w+)", " ".join(text.split()))
    parts[::2] = (re.sub(r"([*|\[])", r"\\\1", part).replace("<", "&lt;") for part in parts[::2])
    parts[1::2] = (f"`{part.strip('`')}`" for part in parts[1::2])
    return "".join(parts)


def _code(names: Iterable[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)


def _table(heading: str, rows: Iterable[Iterable[str]]) -> str:
    rule = "|---" * (heading.count("|") + 1) + "|"
    return "\n".join([f"| {heading} |", rule, *(f"| {' | '.join(row)} |" for row in rows)])


def _key_row(key: dict[str, Any]) -> list[str]:
    text = key["help"]
    if 0 < len(key.get("choices", ())) < 20:
        text += f" One of {_code(key['choices'])}."
    if "applies" in key:
        text += f" Applies {key['applies']}."
    return [f"`{key['key']}`", f"`{key['default']}`", text + " *Fixed.*" * key["fixed"]]


def keys_page() -> Iterator[str]:
    yield "# Keys"
    yield (
        "Look up a key of a [profile](../guides/profiles.md) here, with the value that it has where"
        " a profile leaves it out. A key marked *fixed* cannot be changed on an"
        " [image](../guides/images.md). `./nvme-ftl profiles --keys` gives the ranges too."
    )
    catalog = _ask("profiles")["options"]
    for section, keys in itertools.groupby(catalog, lambda key: key["key"].partition(".")[0]):
        yield f"## {section}"
        yield _table("Key | Value | Meaning", map(_key_row, keys))


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    command_line.add_command(command, parser)
    return parser


def _flag_row(flag: argparse.Action) -> tuple[str, str]:
    text = _prose((flag.help or "").replace("%%", "%"))
    value = "CHOICE" if flag.choices else str(flag.metavar or "")
    if flag.choices:
        text += f". The choices are {_code(flag.choices)}."
    is_optional = flag.option_strings and flag.nargs == "?"
    spelling = " ".join([*flag.option_strings, f"[{value}]" if is_optional else value]).strip()
    return f"`{spelling}`".replace("|", "` or `"), text


def commands_page() -> Iterator[str]:
    yield "# Commands and flags"
    yield (
        "Look up a command or a flag here. `./nvme-ftl COMMAND --help` lists the flags that most"
        " runs need, and `--help-all` lists them all."
    )
    summaries = command_line.COMMANDS
    yield _table(
        "Command | Use it to",
        ((f"[`{name}`](#{name})", _prose(text)) for name, text in summaries.items()),
    )
    first_with: dict[tuple[str, str], str] = {}  # the command under which each row stands
    for name in sorted(summaries, key=lambda name: name == "demo"):  # its flags are best under run
        parser = _parser(name)
        yield f"## {name}"
        yield f"Use `{name}` to {_prose(summaries[name])}. {_prose(parser.epilog or '')}".strip()
        rows = []
        shared: dict[str, list[str]] = {}
        for group in parser._action_groups:
            if group.description:
                operand, _, text = group.description.partition(": ")
                rows.append((f"`{operand}`", _prose(text)))
            for flag in group._group_actions:
                row = _flag_row(flag)
                if (first := first_with.setdefault(row, name)) == name:
                    rows.append(row)
                else:
                    shared.setdefault(first, []).append((flag.option_strings or [row[0][1:-1]])[0])
        if rows:
            yield _table("Flag | Meaning", rows)
        for first, flags in shared.items():
            yield f"As for [`{first}`](#{first}), it takes {_code(flags)}."


def fields_page() -> Iterator[str]:
    yield "# Fields by name"
    yield (
        "Copy a field's full name from here, for `--expect`, `--column` or Python."
        " [Results](results.md) says what each one means, and has the fields that only some runs"
        " have, such as those of flows, phases and a script's metrics."
    )
    metered = (f"--set={setting}" for setting in fields.METERED)
    result = _ask("replay", "--profile=instant", "--workload=rw=write,number_ios=1", *metered)
    del result["drive"]  # the page of keys has these
    names = fields.flatten(result)
    yield f"At the top level are {_code(name for name in names if '.' not in name)}."
    for section, tree in result.items():
        if isinstance(tree, dict):
            yield f"## {section}"
            own = (name for name in names if name.startswith(f"{section}."))
            groups: dict[str, list[str]] = {}
            for name in own:
                groups.setdefault(name.rpartition(".")[0], []).append(name)
            yield "\n".join(f"- {_code(group)}" for group in groups.values())


def _signature(name: str, function: Callable[..., Any]) -> str:
    whole = inspect.signature(function)
    bare = [each.replace(annotation=each.empty) for each in whole.parameters.values()]
    shown = inspect.Signature([each for each in bare if each.name != "self"])
    return f"{name}{shown} -> {whole.return_annotation.__name__}"


def _call(name: str, function: Callable[..., Any]) -> Iterator[str]:
    command = name.replace("_", "-")
    operation = _parser(command).get_default("operations")[0]
    yield f"```python\n{_signature(f'nvme_ftl.{name}', function)}\n```"
    yield _prose(inspect.getdoc(function) or "")
    names = sorted(set(keywords.names(operation)) - {"trace"} - {"command" * (name == "exec")})
    yield f"Its keywords are the flags of [`{command}`](commands.md#{command}): {_code(names)}."


def _attributes(kind: type) -> Iterator[tuple[str, str]]:
    """Yields each public attribute, with the comment or the docstring of its declaration."""
    declaration = r"^(?:    (\w+): | +((?:self\.\w+(?:: [^=]+)? = )+)).*?(?:  # (.*))?$"
    for each in kind.__mro__:
        if each.__module__.startswith("nvme_ftl."):
            for field, targets, comment in re.findall(declaration, inspect.getsource(each), re.M):
                if names := [field] if field else re.findall(r"self\.([a-z]\w*)", targets):
                    yield _code(names), _prose(comment)
            for name, member in vars(each).items():
                if isinstance(member, property):
                    yield f"`{name}`", _prose(member.__doc__ or "")


def _class(kind: type) -> Iterator[str]:
    text = kind.__doc__ or ""
    if text and not text.startswith(f"{kind.__name__}("):  # a dataclass makes such a docstring up
        yield _prose(text)
    if issubclass(kind, BaseException):
        yield f"It is a subclass of `{kind.__mro__[1].__name__}`."
    elif rows := list(_attributes(kind)):
        yield "\n".join(f"- {names}: {text}".rstrip(": ") for names, text in rows)


def python_page() -> Iterator[str]:
    yield "# The Python API"
    yield "Look up a call or a class here. [The guide](../guides/python.md) has examples."
    members = {name: getattr(nvme_ftl, name) for name in nvme_ftl.__all__}
    for title, is_wanted in (("Calls", inspect.isfunction), ("Classes", inspect.isclass)):
        yield f"## {title}"
        for name, member in members.items():
            if is_wanted(member):
                yield f"### {name}"
                yield from _class(member) if inspect.isclass(member) else _call(name, member)
    yield "## The pytest fixture"
    yield _prose(pytest_plugin.Ssd.__doc__ or "")
    yield "\n".join(
        f"- `{_signature(f'ssd.{name}', method)}`: {_prose(method.__doc__ or '')}"
        for name, method in vars(pytest_plugin.Ssd).items()
        if not name.startswith("_")
    )


PAGES = {"keys": keys_page, "commands": commands_page, "fields": fields_page, "python": python_page}


def text_of(name: str) -> str:
    return "\n\n".join([*PAGES[name](), _NOTICE]) + "\n"


if __name__ == "__main__":
    for page in PAGES:
        (DOCS / f"reference/{page}.md").write_text(text_of(page))
