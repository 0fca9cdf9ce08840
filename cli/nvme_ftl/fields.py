# SPDX-License-Identifier: MIT
"""A result's figures by their dotted names, such as host.write.latency_ns.p99."""

from collections.abc import Mapping
from typing import Any

from . import metrics
from .errors import BadInput


def flatten(result: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in result.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{name}."))
        elif not isinstance(value, list):
            flat[prefix + name] = value
    return flat


class Known(dict[str, Any]):
    """The fields that a result will have. A script's metrics cannot be known before it has run."""

    def __init__(self, blank: Mapping[str, Any], has_metrics: bool) -> None:
        super().__init__(flatten(blank))
        self._has_metrics = has_metrics

    def __contains__(self, name: object) -> bool:
        is_metric = self._has_metrics and str(name).startswith(metrics.PREFIX)
        return is_metric or super().__contains__(name)

    def __missing__(self, _metric: str) -> float:
        return 0.0


def require(name: str, fields: Mapping[str, Any], where: str) -> None:
    """Refuses a name that is no field, and suggests the nearest."""
    if name in fields:
        return
    import difflib

    near = [field for field in fields if field.startswith(f"{name}.") or field.endswith(f".{name}")]
    near = near[:8] or difflib.get_close_matches(name, fields, n=1)
    hint = f"Did you mean {' or '.join(near)}?" if near else "--json shows them all."
    if name.startswith(metrics.PREFIX) and not near:
        hint = f"Only a script has metrics, from its $OUT/{metrics.FILE_NAME}."
    raise BadInput(f"{where}: a result has no field '{name}'. {hint}")


def lacking_metric(name: str, fields: Mapping[str, Any]) -> str | None:
    """What to say, if it is a metric that the script did not give."""
    if name in fields or not name.startswith(metrics.PREFIX):
        return None
    given = [
        field.removeprefix(metrics.PREFIX) for field in fields if field.startswith(metrics.PREFIX)
    ]
    return f"$OUT/{metrics.FILE_NAME} gave {'only ' + ', '.join(given) if given else 'nothing'}"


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
