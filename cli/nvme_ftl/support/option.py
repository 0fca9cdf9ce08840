# SPDX-License-Identifier: MIT
"""Options, each declared once as a field of a named tuple, which is its group:

    class Drive(NamedTuple):
        seed: Annotated[int, Option("N", "of every random choice", values.seed)] = 1

The flag --seed, its help, the keyword `seed`, the check of its files and its place in a cache key
all follow from that line. An operation is a function whose parameters are such groups.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, get_args, get_origin

from .errors import BadInput

Group = Any  # the class of a named tuple of options, or one of its instances
Given = Mapping[str, Sequence[str]]  # by keyword, each value as text; a switch has one, of any text


class Option(NamedTuple):
    metavar: str  # "" for a switch
    help: str
    parse: Callable[[str], Any] = str  # raises BadInput
    keyword: str = ""  # if it is not the field's name
    gather: Callable[[list[Any]], Any] | None = None  # for one that may be repeated
    choices: Sequence[str] = ()
    bare: str | None = None  # its value if the flag has none
    spell: Callable[[Any], str] = str  # the inverse of `parse`
    is_operand: bool = False  # it has no flag
    is_command: bool = False  # nor has this, and it is all the words after "--"
    is_required: bool = False
    is_common: bool = False  # most users need it, so even an abridged --help lists it
    is_once: bool = False  # a second value is refused, where for others the last one wins
    has_parts: bool = False  # a keyword may list them, and they go between commas
    unit: str = ""  # of a keyword's bare number
    reads: Callable[[Any], Iterable[str | Path]] | None = None  # the files that a value may name
    digest: Callable[[Any], str] | None = None  # for a cache key, if not their contents
    mark: bytes = b""  # for an output file: what the start of each such file holds

    @property
    def flag(self) -> str:
        return "--" + self.keyword.replace("_", "-")

    @property
    def label(self) -> str:
        """The option's name in messages."""
        return f"a {self.keyword}" if self.is_operand or self.is_command else self.flag

    def value_of(self, text: str) -> Any:
        if self.choices and text not in self.choices:
            raise BadInput(f"{self.label}: '{text}' is not one of {', '.join(self.choices)}")
        try:
            return self.parse(text) if self.metavar else True
        except BadInput as error:
            raise BadInput(f"{self.label}: {error}") from error


def itself(name: str | Path) -> list[str | Path]:
    """The usual `reads`."""
    return [name]


class Without(tuple[str, ...]):
    """Annotates an operation's parameter with the keywords of its group that do not apply."""


def declared(group: Group) -> dict[str, Option]:
    """Returns the options by field. A field with no Option is for the package's own use."""
    kind = group if isinstance(group, type) else type(group)
    return {
        field: option._replace(keyword=option.keyword or field)
        for field, annotation in kind.__annotations__.items()
        for option in getattr(annotation, "__metadata__", ())
    }


def build(group: Group, given: Given) -> Any:
    """A field named `explicit` gets the names of those that were given."""
    values = {}
    for field, option in declared(group).items():
        if parsed := [*map(option.value_of, given.get(option.keyword, ()))]:
            values[field] = option.gather(parsed) if option.gather else parsed[-1]
        elif option.is_required:
            raise BadInput(f"{option.label} is required")
    built = group(**values, **({"explicit": tuple(values)} if "explicit" in group._fields else {}))
    if hasattr(built, "validate"):
        built.validate()
    return built


class Parameter(NamedTuple):
    """One of an operation's groups."""

    name: str
    group: Group
    options: list[Option]
    is_list: bool  # as for drives, of which each after the first follows --next-drive


def parameters(operation: Callable[..., Any]) -> Iterator[Parameter]:
    for name, annotation in operation.__annotations__.items():
        kind, left_out = (
            get_args(annotation) if hasattr(annotation, "__metadata__") else (annotation, ())
        )
        is_list = get_origin(kind) is list
        group = get_args(kind)[0] if is_list else kind
        if name != "return" and hasattr(group, "_fields"):
            options = [each for each in declared(group).values() if each.keyword not in left_out]
            yield Parameter(name, group, options, is_list)


def by_keyword(operation: Callable[..., Any]) -> dict[str, Option]:
    """Two groups may share an option."""
    return {each.keyword: each for parameter in parameters(operation) for each in parameter.options}


def arguments(
    operation: Callable[..., Any], given: Given, further: Sequence[Given] = ()
) -> dict[str, Any]:
    """The operation's groups. `further` has the later members of the one that is a list."""
    return {
        name: [build(group, each) for each in (given, *further)] if is_list else build(group, given)
        for name, group, _, is_list in parameters(operation)
    }


def _chosen(group: Group) -> Iterator[tuple[Option, Any]]:
    """Each value that was given, or that differs from its default."""
    for field, option in declared(group).items():
        value = getattr(group, field)
        if field in getattr(group, "explicit", ()) or value != group._field_defaults.get(field):
            is_several = option.gather and not isinstance(value, str)
            yield from ((option, each) for each in (value if is_several else [value]))


def keywords(group: Group) -> list[str]:
    """Returns the keywords of the options that were chosen."""
    return list(dict.fromkeys(option.keyword for option, _ in _chosen(group)))


def flags(group: Group) -> list[str]:
    """Spells the chosen options as a user would give them."""
    return [
        f"{option.flag}={option.spell(value)}" if option.metavar else option.flag
        for option, value in _chosen(group)
        if value is not None and value is not False
    ]


def inputs(group: Group) -> Iterator[tuple[str, Path]]:
    """Yields each input's label and path. A path may not exist, as for a built-in profile."""
    for option, value in _chosen(group):
        for name in option.reads(value) if option.reads and value else ():
            yield option.label, Path(name)


def outputs(group: Group) -> Iterator[tuple[Option, Path]]:
    return ((option, Path(value)) for option, value in _chosen(group) if option.mark and value)


def cache_key(group: Group) -> list[str]:
    """Differs whenever a field does, or a file that one names. No field can be left out."""
    from . import digests  # slow to import

    def of_value(option: Option, value: Any) -> str:
        if option.digest and value:
            return option.digest(value)
        names = option.reads(value) if option.reads and value else ()
        files = [*map(Path, filter(os.path.isfile, names))]
        return digests.key(*files) if files else repr(value)

    covered = {*declared(group), "explicit"}  # by _chosen(), in whatever order they were given
    own = {name: value for name, value in group._asdict().items() if name not in covered}
    return [
        repr(own),
        *(f"{each.keyword} {of_value(each, value)}" for each, value in _chosen(group)),
    ]
