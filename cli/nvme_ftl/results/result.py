# SPDX-License-Identifier: MIT
"""What a run measured."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from . import cautions, fields


class Result(Mapping[str, Any]):
    """A result.json, indexed by dotted field, as in result["host.write.iops"]."""

    def __init__(self, text: str) -> None:
        self.text = text  # as the file holds it, for --json to print
        self.tree: dict[str, Any] = json.loads(text)  # the same, parsed
        self.cautions = cautions.of(self.tree)  # the reasons to doubt the figures
        # flatten() leaves out lists, and so the cautions.
        self._fields = {**fields.flatten(self.tree), "cautions": self.cautions}

    def __getitem__(self, field: str) -> Any:
        return self._fields[field]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)
