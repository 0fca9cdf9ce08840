# SPDX-License-Identifier: MIT
"""The flags that commands share. Each module adds a group, and makes its plain object."""

import argparse
from collections.abc import Callable
from typing import TypeVar

from ...support.errors import BadInput

_Value = TypeVar("_Value")


def typed(parse: Callable[[str], _Value]) -> Callable[[str], _Value]:
    """For argparse's `type`, so that a refusal names its flag."""

    def convert(text: str) -> _Value:
        try:
            return parse(text)
        except BadInput as error:
            raise argparse.ArgumentTypeError(str(error)) from error

    return convert
