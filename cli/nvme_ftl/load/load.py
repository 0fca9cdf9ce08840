# SPDX-License-Identifier: MIT
"""What a replay feeds the drive: traces, generated workloads and a fio job file, as flows."""

import contextlib
import glob
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from ..building import core
from ..drive import times
from ..support import option, units, values
from ..support.errors import BadInput
from ..support.option import Option, itself

_MOST_TIME_SCALE = 1e12
_CPU_FILE = re.compile(r"(.*\.blktrace\.)(\d+)((?:\.[a-z]\w*)?)", re.DOTALL)
_JOBS = core.CHECKOUT / "guest-scripts/jobs"

Several = str | Sequence[str]


def several(given: Several) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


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
    """Returns the path of a fio job file, or of the ready-made job with that name."""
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


def _time_scale(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 < float(text) <= _MOST_TIME_SCALE:
            return float(text)
    raise BadInput(f"'{text}' is not a factor above 0, such as 0.5")


def _start_share(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= float(text) < 1:
            return float(text)
    raise BadInput(f"'{text}' is not a share from 0 to below 1, such as 0.25")


def _each_once(assignments: list[str]) -> list[str]:
    return [f"{name}={value}" for name, value in values.variables(assignments).items()]


# A guest takes these three too.
Fio = Annotated[
    str | None,
    Option(
        "JOB",
        f"a fio job file, or one of: {', '.join(ready_made_jobs())}",
        is_once=True,
        reads=itself,
        is_common=True,
    ),
]
Env = Annotated[
    Sequence[str],
    Option(
        "NAME[=VALUE]",
        "set a variable for the job or script; without a value, pass yours on",
        values.variable,
        gather=_each_once,
    ),
]
NoPlace = Annotated[
    bool,
    Option(
        "", "let reads of what the load never wrote find an empty drive, and allow checks on them"
    ),
]


class Load(NamedTuple):
    """A replay's load. The flags from --format on apply to each trace."""

    trace: Annotated[
        Several,
        Option(
            "TRACE",
            "a block trace or a recording; - for a pipe",
            gather=tuple,
            is_operand=True,
            reads=lambda path: ["/dev/stdin"] if path == "-" else _files_of(path),
        ),
    ] = ()
    workload: Annotated[
        Several,
        Option(
            "SPEC",
            "a generated load, such as rw=randwrite,bs=4k,iodepth=32,number_ios=100000",
            gather=tuple,
            has_parts=True,
            is_common=True,
        ),
    ] = ()
    fio: Fio = None
    env: Env = ()
    weight: Annotated[
        Several, Option("FLOW=N", "its share under host.arbitration=weighted", gather=tuple)
    ] = ()
    fairness: Annotated[bool, Option("", "run each flow alone too, and give its slowdown")] = False
    overlay: Annotated[bool, Option("", "let all flows and devices share one address space")] = (
        False
    )
    no_place: NoPlace = False
    queue_depth: Annotated[
        int | None,
        Option(
            "N",
            "keep N requests outstanding, and ignore arrival times",
            values.whole_number(1, 2**20),
            is_common=True,
        ),
    ] = None
    format: Annotated[
        str | None,
        Option(
            "NAME",
            "spc, msr, ascii, fiu, alibaba, tencent, systor, cloudphysics, blkparse, blktrace, "
            "ftrace, iolog2, iolog3 or record (default: detected)",
        ),
    ] = None
    columns: Annotated[
        str | None, Option("SPEC", "any other, as in time:us,device,op,-,offset:bytes,size:sectors")
    ] = None
    time_unit: Annotated[
        str | None,
        Option("UNIT", "of the times (default: the format's)", choices=[*units.TIME_UNITS_NS]),
    ] = None
    time_scale: Annotated[
        float | None, Option("FACTOR", "multiply times: 0.5 is twice as fast", _time_scale)
    ] = None
    exact_times: Annotated[
        bool,
        Option("", "requests with the same coarse stamp arrive at once, and not over its tick"),
    ] = False
    device: Annotated[
        Several, Option("NAME,...", "replay only these (default: all, side by side)", gather=tuple)
    ] = ()
    window: Annotated[
        Sequence[int] | None,
        times.window("replay only this stretch, counted from the first request, such as 1h,90min"),
    ] = None
    start_at: Annotated[
        float | None,
        Option("SHARE", "start so far into the requests, and end with those before", _start_share),
    ] = None
    wrap: Annotated[bool, Option("", "fold addresses beyond the drive back onto it")] = False
    loop: Annotated[
        int | None,
        Option("N", "replay N times over; with --until-settled, at most N", values.count),
    ] = None
    until_settled: Annotated[
        bool, Option("", "repeat until GC rate and response time vary by under 1% in five rounds")
    ] = False
    trace_name: Several = ()  # for messages, where each `trace` is a copy

    def traces(self) -> list[list[str]]:
        """Returns the files of each trace."""
        traces: list[list[str]] = []
        for files in map(_files_of, several(self.trace)):
            if len(files) == 1 or files not in traces:
                traces.append(files)
        return traces

    def check(self) -> None:
        """Refuses flags that contradict each other, or that would have no effect."""
        given = option.keywords(self)
        if not {"trace", "workload", "fio"} & set(given):
            raise BadInput("give a trace, --workload or --fio, such as --workload rw=randwrite")
        for name in (*several(self.trace), *several(self.workload), self.fio or ""):
            if name.lower().endswith(".xml"):
                from ..drive.peers import mqsim_workload

                mqsim_workload.refuse_if_one(name)
        stray = [name for name in given if name in self._fields[self._fields.index("format") :]]
        if self.overlay and len(several(self.workload)) + ("fio" in given) < 2:
            stray.append("overlay")
        if stray and "trace" not in given:
            what = "--workload" if "workload" in given else "--fio"
            raise BadInput(
                f"{option.declared(self)[stray[0]].flag} applies to a trace, not to {what}"
            )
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
        """The user's flags, but for those that the replayer takes in a plainer form."""
        arguments = self._trace_arguments()
        if self.time_unit:
            arguments.append(f"--time-unit-ns={units.TIME_UNITS_NS[self.time_unit]}")
        arguments += map("--window-{}-ns={}".format, ("from", "to"), self.window or ())
        job = None if self.fio is None else str(job_path(self.fio))
        return arguments + option.flags(
            self._replace(trace=(), time_unit=None, window=None, fio=job)
        )
