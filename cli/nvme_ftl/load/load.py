# SPDX-License-Identifier: MIT
"""What a replay feeds the drive: traces, generated workloads and a fio job file, as flows."""

import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from ..building import core
from ..support import units, values
from ..support.errors import BadInput

_MOST_QUEUE_DEPTH = 2**20
_MOST_TIME_SCALE = 1e12
_CPU_FILE = re.compile(r"(.*\.blktrace\.)(\d+)((?:\.[a-z]\w*)?)", re.DOTALL)
_OF_TRACES = (
    "format", "columns", "time_unit", "time_scale", "device", "window", "wrap", "loop",
    "until_settled", "exact_times",
)  # fmt: skip
_JOBS = core.CHECKOUT / "guest-scripts/jobs"

Several = str | Sequence[str] | None


def several(given: Several) -> list[str]:
    return [given] if isinstance(given, str) else list(given or ())


def _files_of(path: str) -> list[str]:
    """blktrace writes a file for each CPU. Any of them stands for all, and so does their stem."""
    named = _CPU_FILE.fullmatch(path)
    if bool(named) != os.path.lexists(path):
        return [path]
    stem, ending = (named[1], named[3]) if named else (f"{path}.blktrace.", "")
    found = map(_CPU_FILE.fullmatch, glob.glob(f"{glob.escape(stem)}*"))
    parts = sorted((int(p[2]), p[0]) for p in found if p and (p[1], p[3]) == (stem, ending))
    return [name for _, name in parts] or [path]


def job_path(name_or_path: str) -> Path:
    """Of a fio job file, or of a ready-made job."""
    path = Path(name_or_path)
    if path.exists() and not path.is_dir():
        return path
    if name_or_path not in ready_made_jobs():
        raise BadInput(
            f"--fio: {name_or_path} is neither a file nor a ready-made job "
            f"({', '.join(ready_made_jobs())})"
        )
    return ready_made_jobs()[name_or_path]


def ready_made_jobs() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_JOBS.glob("*.fio"))}


class Load(NamedTuple):
    """The fields are named after the flags. Those of traces apply to each."""

    trace: Several = None
    workload: Several = None
    fio: str | None = None
    env: Several = None  # each NAME=VALUE
    weight: Several = None  # each FLOW=WEIGHT
    fairness: bool = False
    queue_depth: int | None = None
    format: str | None = None
    columns: str | None = None
    time_unit: str | None = None
    time_scale: float | None = None
    device: Several = None
    window: Sequence[int] | None = None  # from and to, in nanoseconds
    overlay: bool = False
    wrap: bool = False
    no_place: bool = False
    loop: int | None = None
    until_settled: bool = False
    trace_name: Several = None  # for messages, where each `trace` is a copy
    exact_times: bool = False

    def given(self) -> list[str]:
        return [name for name in self._fields if getattr(self, name) not in (None, False, [], ())]

    def traces(self) -> list[list[str]]:
        """The files of each."""
        traces: list[list[str]] = []
        for files in map(_files_of, several(self.trace)):
            if len(files) == 1 or files not in traces:
                traces.append(files)
        return traces

    def check(self) -> None:
        """Refuses flags that contradict each other, or that would have no effect."""
        given = self.given()
        if not {"trace", "workload", "fio"} & set(given):
            raise BadInput("give a trace, --workload or --fio, such as --workload rw=randwrite")
        for name in (*several(self.trace), *several(self.workload), *several(self.fio)):
            if name.lower().endswith(".xml"):
                from .peers import mqsim_workload

                mqsim_workload.refuse_if_one(name)
        stray = [name for name in given if name in _OF_TRACES]
        if self.overlay and len(several(self.workload)) + ("fio" in given) < 2:
            stray.append("overlay")
        if stray and "trace" not in given:
            what = "--workload" if "workload" in given else "--fio"
            raise BadInput(f"{flag(stray[0])} applies to a trace, not to {what}")
        if self.queue_depth and not {"trace", "workload"} & set(given):
            raise BadInput("--queue-depth does not apply to --fio: a job has its own iodepth")
        if self.queue_depth and self.time_scale is not None:
            raise BadInput("--queue-depth ignores arrival times, so --time-scale would do nothing")
        if "format" in given and "columns" in given:
            raise BadInput("give --format or --columns, not both")
        if self.env and self.fio is None:
            raise BadInput("--env needs --fio")
        if several(self.trace).count("-") > 1:
            raise BadInput("only one trace can come from standard input")

    def _trace_arguments(self) -> list[str]:
        arguments = []
        names = iter(several(self.trace_name))
        for first, *others in self.traces():
            name = next(
                names, f"{first.rpartition('.blktrace.')[0]}.blktrace.*" if others else None
            )
            arguments += [f"--trace={first}", *(f"--trace-part={path}" for path in others)]
            arguments += [f"--trace-name={name}"] if name else []
        return arguments

    def replayer_arguments(self) -> list[str]:
        arguments = self._trace_arguments()
        for name in self.given():
            value = getattr(self, name)
            if name == "time_unit":
                arguments.append(f"--time-unit-ns={units.TIME_UNITS_NS[value]}")
            elif name == "window":
                arguments += map("--window-{}-ns={}".format, ("from", "to"), value)
            elif name == "fio":
                arguments.append(f"--fio={job_path(value)}")
            elif value is True:
                arguments.append(flag(name))
            elif name not in ("trace", "trace_name"):
                each = value if isinstance(value, list | tuple) else [value]
                arguments += [f"{flag(name)}={one}" for one in each]
        return arguments


def flag(field: str) -> str:
    return "--" + field.replace("_", "-")


parse_queue_depth = values.whole_number(1, _MOST_QUEUE_DEPTH)


def parse_time_scale(text: str) -> float:
    try:
        if 0 < float(text) <= _MOST_TIME_SCALE:
            return float(text)
    except ValueError:
        pass
    raise BadInput(f"'{text}' is not a factor above 0, such as 0.5")
