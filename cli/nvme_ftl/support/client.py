# SPDX-License-Identifier: MIT
"""The client is whoever runs the package: the command line or the API. It alone may print.

Each thread has its own client, so calls from several threads keep their notes apart.
"""

import contextvars
import functools
from collections.abc import Callable, Mapping


class Display:
    """The progress of one piece of work. This one shows nothing."""

    def update(self, done: int, total: int = 0) -> None:
        """A total of 0 is unknown. It may change from call to call."""

    def describe(self, so_far: str, share: float | None) -> None:
        """In place of update(), for work that is told in words. A known share gives an estimate."""

    def close(self) -> None:
        """Makes room for other output. The display comes back if the work goes on."""


class Client:
    """The default client, which is silent and installs nothing."""

    def __init__(self) -> None:
        self.said_once: set[str] = set()

    def note(self, message: str) -> None:
        """Something that a person should know."""

    def warn(self, message: str) -> None:
        """Something that may not be as that person meant."""
        self.note(f"warning: {message}")

    def announce(self, message: str) -> None:
        """A note that explains a wait, and so is not worth storing with a result."""
        self.note(message)

    def display(self, label: str, unit: str) -> Display:
        return Display()

    def install(self, reasons: Mapping[str, str]) -> bool:
        """Returns whether it installed {package: why it is needed}."""
        return False


current = contextvars.ContextVar("client", default=Client())  # noqa: B039


def inheriting() -> Callable[[], object]:
    """The `initializer` of a pool of threads that work for this thread's client."""
    return functools.partial(current.set, current.get())
