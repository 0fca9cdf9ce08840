# SPDX-License-Identifier: MIT
"""Failures that end a command with a message instead of a traceback."""

from typing import Any


class Failure(Exception):
    """Any failure that has a message. Its `result` is what the call had to return, or None."""

    exit_status = 1
    result: Any = None


class BadInput(Failure):
    """The user's flags or files are at fault. The message names the cause and the remedy."""

    exit_status = 2


class RunFailed(Failure):
    """The input was sound, but the run or a check did not succeed."""


class Caution(UserWarning):
    """A reason to doubt the figures that a call has returned."""
