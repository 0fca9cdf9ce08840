# SPDX-License-Identifier: MIT
"""A result's figures by their dotted names, such as host.write.latency_ns.p99."""

from collections.abc import Mapping
from typing import Any

from .errors import BadInput


def flatten(result: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in result.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{name}."))
        elif not isinstance(value, list):
            flat[prefix + name] = value
    return flat


def require(name: str, fields: Mapping[str, Any], where: str) -> None:
    """Refuses a name that is no field, and suggests the nearest."""
    if name in fields:
        return
    import difflib

    near = [field for field in fields if field.startswith(f"{name}.") or field.endswith(f".{name}")]
    near = near[:8] or difflib.get_close_matches(name, fields, n=1)
    hint = f"Did you mean {' or '.join(near)}?" if near else "--json shows them all."
    raise BadInput(f"{where}: a result has no field '{name}'. {hint}")


def lacking_requests(name: str, fields: Mapping[str, Any]) -> str | None:
    """The kind of request, if the figure reads 0 only because there was none to measure."""
    kind, is_latency, _ = name.partition(".latency_ns.")
    if name == "flash.write_amplification":
        kind = "host.write"
    elif not is_latency:
        return None
    return kind if fields.get(f"{kind}.requests") == 0 else None


def measured(result: Mapping[str, Any]) -> dict[str, Any]:
    """Flattened, and without such figures, which would beat any real ones."""
    flat = flatten(result)
    return {name: value for name, value in flat.items() if not lacking_requests(name, flat)}
