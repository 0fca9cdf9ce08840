# SPDX-License-Identifier: MIT
"""A job file's `stonewall` groups as phases, each named after its first job."""

import re

from .reading import JobFile, number, text

_MOST_PHASES = 999  # these two are within the drive's limits
_MOST_NAME_BYTES = 58  # which leaves room for a number
_UNFIT = re.compile(r"[.$\x00-\x1f\x7f]")  # for a phase, or for a command in a job file


def _all(source: JobFile) -> list[str]:
    names: list[str] = []
    for section, options in source.jobs():
        if names and not number(options, "stonewall"):
            names.append(names[-1])
            continue
        encoded = _UNFIT.sub("_", text(options, "name") or section.name).encode(errors="replace")
        name = stem = encoded[:_MOST_NAME_BYTES].decode(errors="ignore").strip() or "phase"
        attempt = 1
        while name in names:
            name = f"{stem}-{(attempt := attempt + 1)}"
        names.append(name)
    return names


def of_jobs(source: JobFile) -> list[str | None]:
    """Names each job's phase. A file with one group has none, nor one that starts its own."""
    names = _all(source)
    has_own = any("--phase" in text(options, "exec_prerun") for _, options in source.jobs())
    has_phases = 1 < len(set(names)) <= _MOST_PHASES and not has_own
    return [name if has_phases else None for name in names]


def notes(source: JobFile) -> list[str]:
    if (count := len(set(_all(source)))) <= _MOST_PHASES:
        return []
    return [f"the job has {count} stonewall groups, and over {_MOST_PHASES} get no phases"]
