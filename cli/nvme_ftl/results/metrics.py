# SPDX-License-Identifier: MIT
"""An application's own figures: $OUT/metrics.json, which become a result's `metrics`."""

import json
from pathlib import Path

from ..support.errors import BadInput

PREFIX = "metrics."
FILE_NAME = "metrics.json"


def _each_once(pairs: list[tuple[str, object]]) -> dict[str, object]:
    names: set[str] = set()
    for name, _ in pairs:
        if name in names:
            raise ValueError(f"it gives {name!r} twice")
        names.add(name)
    return dict(pairs)


def read(path: Path) -> dict[str, int | float]:
    def refuse(reason: object) -> BadInput:
        return BadInput(f'{path} must be a flat object of numbers, as in {{"tps": 1.5}}: {reason}')

    try:
        figures = json.loads(path.read_bytes(), object_pairs_hook=_each_once)
    except (OSError, ValueError, RecursionError) as error:
        raise refuse(error) from error
    if not isinstance(figures, dict):
        raise refuse("it is no object")
    for name, value in figures.items():
        if not name or not name.isprintable():
            raise refuse(f"{name!r} is no name")
        if type(value) not in (int, float) or not abs(value) < 1e300:  # nor NaN
            raise refuse(f"{name!r} is {json.dumps(value)[:60]}")
    return figures
