# SPDX-License-Identifier: MIT
"""The outcome of one check."""

from typing import NamedTuple


class Verdict(NamedTuple):
    kind: str
    name: str
    passed: bool
    detail: str
