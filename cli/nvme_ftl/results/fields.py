# SPDX-License-Identifier: MIT
"""A result's figures by their dotted names, such as host.write.latency_ns.p99."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..support.errors import BadInput
from . import metrics

_OF_A_PART = re.compile(r"(flows|phases)\.[^.]+\.(.+)", re.DOTALL)
_OF_A_HANDLE = re.compile(
    r"handles\.\d+\.(host_bytes|drained_bytes|media_bytes|write_amplification)"
)
_UNKNOWN_YET = ("flows.", "phases.", "handles.")
_OF_A_DRIVE = re.compile(r"(nvme[1-9]\d*)\.(.+)", re.DOTALL)
# Such a field is 0 if there was nothing to measure.
_AMPLIFICATION = re.compile(r"(?!(nvme\d+\.)?precondition\.).*\.write_amplification")
_NEEDED_KEYS = {"energy": "power.idle", "power": "power.idle", "thermal": "thermal.rise_per_watt"}
# With these, a blank result has those fields too.
METERED = ("power.idle=1W", "thermal.rise_per_watt=1C")

# A comparison's usual columns: a field, its heading, and one that must be above 0 in some row.
USUAL_COLUMNS = [
    *(
        (f"host.{kind}.{figure}", f"{kind} {heading}", f"host.{kind}.requests")
        for kind in ("read", "write")
        for figure, heading in (
            ("iops", "IOPS"),
            ("latency_ns.mean", "mean"),
            ("latency_ns.p99", "p99"),
        )
    ),
    *(
        (f"host.{kind}.latency_ns.{figure}", f"{kind} {figure}", f"host.{kind}.requests")
        for kind in ("flush", "trim")
        for figure in ("mean", "p99")
    ),
    ("flash.write_amplification", "write amp.", "host.write.requests"),
    ("energy.joules", "joules", "energy.joules"),
    ("energy.watts", "watts", "energy.joules"),
]
HEADINGS = {name: heading for name, heading, _ in USUAL_COLUMNS}


def flatten(result: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in result.items():
        if isinstance(value, dict):
            flat.update(flatten(value, f"{prefix}{name}."))
        elif not isinstance(value, list):
            flat[prefix + name] = value
    return flat


def joined(by_drive: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """Returns the first drive's result, with each further one under its name in the guest."""
    return {**by_drive[0], **{f"nvme{index}": each for index, each in enumerate(by_drive) if index}}


def drive_of(name: str) -> tuple[str, str]:
    """Splits a field or a key into its drive, which is "" for the first, and its name there."""
    return (found[1], found[2]) if (found := _OF_A_DRIVE.fullmatch(name)) else ("", name)


def within(flat: Mapping[str, Any], drive: str) -> dict[str, Any]:
    """Returns that drive's fields, by their names there."""
    return {own: flat[name] for name in flat for its, own in [drive_of(name)] if its == drive}


class Known(dict[str, Any]):
    """The fields that a result will have.

    A script's metrics cannot be known before it has run. Nor can the names of the flows and phases
    of a guest or a recording, whose blank result has none. A sweep may vary its FDP handles.
    """

    def __init__(self, blank: Mapping[str, Any], has_metrics: bool) -> None:
        super().__init__(flatten(blank))
        self._has_metrics = has_metrics
        self._named = {"flows", "phases"} & set(blank)

    def _is_of_unnamed_part(self, name: str) -> bool:
        part = _OF_A_PART.fullmatch(name)
        if not part or self._named:
            return False
        whole = f"host.{part[2]}" if part[1] == "flows" else part[2]
        is_kept = whole.startswith(("host.", "flash.", "gc.", "energy.")) and super().__contains__(
            whole
        )
        return is_kept or part[2] in ("virtual_ns", "weight")

    def __contains__(self, name: object) -> bool:
        drive, own = drive_of(str(name))
        if drive and super().__contains__(f"{drive}.format") and own.startswith(_UNKNOWN_YET):
            return own in self
        is_metric = self._has_metrics and str(name).startswith(metrics.PREFIX)
        is_of_handle = bool(_OF_A_HANDLE.fullmatch(str(name)))
        return (
            is_metric
            or is_of_handle
            or super().__contains__(name)
            or self._is_of_unnamed_part(str(name))
        )

    def __missing__(self, _name: str) -> float:
        return 0.0


def _lacking_key(name: str, fields: Mapping[str, Any]) -> str | None:
    """Returns the key without which a drive has no such section of figures."""
    section = name.partition(".")[0]
    has_section = any(field.startswith(f"{section}.") for field in fields)
    return None if has_section else _NEEDED_KEYS.get(section)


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
    if key := _lacking_key(name, fields):
        hint = f"Only a drive with {key} above 0 has it."
    if (drive := drive_of(name)[0]) and f"{drive}.format" not in fields:
        hint = f"There is no drive {drive}; --next-drive adds one."
    raise BadInput(f"{where}: a result has no field '{name}'. {hint}")


def lacking_name(name: str, fields: Mapping[str, Any]) -> str | None:
    """Returns a message if the run turned out to have no such metric, flow, phase or handle."""
    if (of := drive_of(name))[0]:
        return lacking_name(of[1], within(fields, of[0]))
    if name not in fields and (key := _lacking_key(name, fields)):
        return f"only a drive with {key} above 0 has it"
    if name not in fields and _OF_A_HANDLE.fullmatch(name):
        return f"the drive had fdp.handles={fields.get('drive.fdp.handles', 0)}"
    if name not in fields and (part := _OF_A_PART.fullmatch(name)):
        had = {each.split(".")[1]: None for each in fields if each.startswith(f"{part[1]}.")}
        return f"the run's {part[1]} were {', '.join(had) or 'none'}"
    if name in fields or not name.startswith(metrics.PREFIX):
        return None
    given = [
        field.removeprefix(metrics.PREFIX) for field in fields if field.startswith(metrics.PREFIX)
    ]
    return f"$OUT/{metrics.FILE_NAME} gave {'only ' + ', '.join(given) if given else 'nothing'}"


def lacking_requests(name: str, fields: Mapping[str, Any]) -> str | None:
    """The kind of request, if the figure reads 0 only because there was none to measure."""
    if _OF_A_HANDLE.fullmatch(name) and name.endswith("write_amplification"):
        handle = name.removesuffix(".write_amplification")
        return handle if fields.get(f"{handle}.host_bytes") == 0 else None
    kind, is_latency, _ = name.partition(".latency_ns.")
    if name.endswith("flash.write_amplification"):
        kind = name.replace("flash.write_amplification", "host.write")
    elif not is_latency:
        return None
    return kind if fields.get(f"{kind}.requests") == 0 else None


def measured(result: Mapping[str, Any]) -> dict[str, Any]:
    """Flattens a result, less the zeros that nothing measured, which would beat real figures."""
    flat = flatten(result)
    return {
        name: value
        for name, value in flat.items()
        if not lacking_requests(name, flat) and (value or not _AMPLIFICATION.fullmatch(name))
    }
