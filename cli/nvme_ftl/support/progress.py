# SPDX-License-Identifier: MIT
"""Notes and progress, which go to the client."""

import contextlib
from collections.abc import Iterator

from . import client


def note(message: str) -> None:
    client.current.note(message)


def warn(message: str) -> None:
    note(f"warning: {message}")


def display(label: str, unit: str = "") -> client.Display:
    return client.current.display(label, unit)


@contextlib.contextmanager
def showing(label: str, unit: str = "") -> Iterator[client.Display]:
    """A display that closes with the block."""
    with contextlib.closing(display(label, unit)) as shown:
        yield shown
