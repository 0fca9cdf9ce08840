# SPDX-License-Identifier: MIT
"""A drive: a profile, changes to its keys, its plug-ins, its age, its image and its faults."""

import json
import os
from collections.abc import Sequence
from typing import Annotated, Any, NamedTuple

from ..support import option, values
from ..support.errors import BadInput
from ..support.option import Option, itself
from . import replayer

PRECONDITIONS = ("none", "fill", "steady", "load")


def key_of(setting: str) -> str:
    """Returns the key of "SECTION.KEY=VALUE", as the library names it."""
    return setting.partition("=")[0].strip().lower()


def _age_of(image: str) -> str:
    """An image is too large to read for a cache key."""
    from ..support import digests  # slow to import

    return digests.ages([image])


class Drive(NamedTuple):
    """The drive."""

    profile: Annotated[
        str,
        Option(
            "NAME|FILE",
            "a built-in profile or an INI file (default: default)",
            reads=itself,
            is_common=True,
        ),
    ] = "default"
    settings: Annotated[
        Sequence[str],
        Option(
            "SECTION.KEY=VALUE",
            "change one key; `profiles --keys` lists them",
            keyword="set",
            gather=tuple,
            is_common=True,
        ),
    ] = ()
    precondition: Annotated[
        str,
        Option(
            "MODE",
            "age the drive first, outside the figures; load needs a replay (default: none)",
            choices=PRECONDITIONS,
            is_common=True,
        ),
    ] = "none"
    seed: Annotated[
        int, Option("N", "of every random choice (default: 1)", values.seed, is_common=True)
    ] = 1
    image: Annotated[
        str | None,
        Option(
            "FILE",
            "keep the drive in this file, which is made if it is missing",
            reads=itself,
            digest=_age_of,
            is_common=True,
        ),
    ] = None
    throw_away: Annotated[bool, Option("", "start from --image, and leave it as it is")] = False
    plugins: Annotated[
        Sequence[str],
        Option(
            "FILE.c|FILE.so",
            "load policies of your own, for --set to choose",
            keyword="plugin",
            gather=tuple,
            reads=itself,
        ),
    ] = ()
    faults: Annotated[
        Sequence[str],
        Option(
            "SPEC",
            "make the drive misbehave, as in error,op=flush,nth=3 or slow,delay=50ms,for=1s",
            keyword="fault",
            gather=tuple,
        ),
    ] = ()
    allow_unused: bool = False  # for sweeps, where another run may use the key
    explicit: Sequence[str] = ()  # the fields that were given, which override a recording's drive

    def validate(self) -> None:
        """Refuses an image that could not be made. describe() has the rest checked."""
        if self.image is not None:
            _check_image(self.image)
        elif self.throw_away:
            raise BadInput("--throw-away needs --image")

    def is_chosen(self, name: str) -> bool:
        return name in self.explicit or getattr(self, name) != self._field_defaults[name]

    def leaving_image_alone(self) -> "Drive":
        return self._replace(throw_away=self.image is not None)

    def without_faults(self) -> "Drive":
        return self._replace(faults=(), explicit=[n for n in self.explicit if n != "faults"])

    def with_plugins_built(self) -> "Drive":
        """Replaces each plug-in by a cached library, which a later edit cannot change."""
        if not self.plugins:
            return self
        from ..building import plugins

        return self._replace(plugins=tuple(dict.fromkeys(map(plugins.library, self.plugins))))

    def steady_cache(self) -> str | None:
        if self.precondition != "steady":
            return None
        from . import steady_cache

        return str(steady_cache.folder())

    def replayer_arguments(self) -> list[str]:
        """The replayer's flags for a drive are the user's."""
        return [
            *option.flags(self.with_plugins_built()),
            *(["--allow-unused"] if self.allow_unused else []),
            *([f"--steady-cache={folder}"] if (folder := self.steady_cache()) else []),
        ]

    def describe(self) -> dict[str, Any]:
        """Returns ftl_config_describe()'s JSON. Raises BadInput for a drive that cannot work."""
        description: dict[str, Any] = json.loads(
            replayer.call("describe", self.replayer_arguments())
        )
        return description

    def describe_for_guest(self) -> dict[str, Any]:
        if self.precondition == "load":
            raise BadInput(
                "--precondition load needs a load that can be repeated at once. Age an image with "
                "`replay --fio JOB --precondition load --image FILE`, and run on that"
            )
        return self.describe()

    def blank_result(self) -> dict[str, Any]:
        """The result of no requests, which has every field."""
        result: dict[str, Any] = json.loads(replayer.call("blank", self.replayer_arguments()))
        return result


def _check_image(path: str) -> None:
    if not path:
        raise BadInput("--image: the name is empty")
    if not os.path.exists(path) and not os.access(os.path.dirname(path) or ".", os.W_OK | os.X_OK):
        raise BadInput(f"--image: there is no {path}, and its folder is missing or read-only")
