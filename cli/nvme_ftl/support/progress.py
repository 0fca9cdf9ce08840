# SPDX-License-Identifier: MIT
"""Notes and progress, which go to the client."""

import contextlib
from collections.abc import Callable, Iterator

from . import client


def note(message: str) -> None:
    client.current.get().note(message)


def warn(message: str) -> None:
    client.current.get().warn(message)


def announce(message: str) -> None:
    client.current.get().announce(message)


def once(say: Callable[[str], None], message: str) -> None:
    """Says a message only once, though each of a search's many guests may give it."""
    if message not in (said := client.current.get().said_once):
        said.add(message)
        say(message)


def display(label: str, unit: str = "") -> client.Display:
    return client.current.get().display(label, unit)


@contextlib.contextmanager
def showing(label: str, unit: str = "") -> Iterator[client.Display]:
    """A display that closes with the block."""
    with contextlib.closing(display(label, unit)) as shown:
        yield shown
