# SPDX-License-Identifier: MIT
"""A drive: a profile, changes to its keys, its plug-ins, its age and its image."""

import json
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from ..support.errors import BadInput
from . import replayer

SINGLE_FLAGS = ("profile", "precondition", "seed", "image")
PRECONDITIONS = ("none", "fill", "steady", "load")


class Drive(NamedTuple):
    profile: str = "default"
    settings: Sequence[str] = ()  # each "section.key=value", in order
    precondition: str = "none"
    seed: int = 1
    allow_unused: bool = False  # for sweeps, where another run may use the key
    explicit: Sequence[str] = ()  # flags given outright, which override a recording's drive
    image: str | None = None
    throw_away: bool = False  # the image is a base, and is left as it is
    plugins: Sequence[str] = ()  # C files or shared libraries

    def check(self) -> None:
        """Refuses an image that could not be made. describe() has the rest checked."""
        if self.image is not None:
            _check_image(self.image)
        elif self.throw_away:
            raise BadInput("--throw-away needs --image")

    def is_chosen(self, name: str) -> bool:
        return name in self.explicit or getattr(self, name) != self._field_defaults[name]

    def leaving_image_alone(self) -> "Drive":
        return self._replace(throw_away=self.image is not None)

    def with_plugins_built(self) -> "Drive":
        """So that they can be loaded, and a later edit changes nothing."""
        if not self.plugins:
            return self
        from ..building import plugins

        return self._replace(plugins=tuple(dict.fromkeys(map(plugins.library, self.plugins))))

    def steady_cache(self) -> str | None:
        if self.precondition != "steady":
            return None
        from . import steady_cache

        return str(steady_cache.folder())

    def flags(self) -> list[str]:
        """As a user would give them."""
        return [
            *(f"--{name}={getattr(self, name)}" for name in SINGLE_FLAGS if self.is_chosen(name)),
            *(f"--plugin={plugin}" for plugin in self.plugins),
            *(f"--set={setting}" for setting in self.settings),
            *(["--throw-away"] if self.throw_away else []),
        ]

    def replayer_arguments(self) -> list[str]:
        return [
            *self.with_plugins_built().flags(),
            *(["--allow-unused"] if self.allow_unused else []),
            *([f"--steady-cache={folder}"] if (folder := self.steady_cache()) else []),
        ]

    def describe(self) -> dict[str, Any]:
        """What ftl_config_describe() gives. Raises BadInput for a drive that cannot work."""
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
