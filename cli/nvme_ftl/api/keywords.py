# SPDX-License-Identifier: MIT
"""The calls' keywords, with their types. Each is a flag, with `_` for `-`.

A flag that may be repeated takes a list, and one of the form NAME=VALUE takes a dict too. A time
or a size may always be text, as on the command line. None is the same as leaving a keyword out.
"""

import os
from collections.abc import Mapping, Sequence
from typing import TypedDict

File = str | os.PathLike[str]
Texts = str | Sequence[str]
Assignments = Texts | Mapping[str, object]
Window = str | Sequence[str | int]  # "FROM,TO", or the two; a number is nanoseconds
Workload = str | Mapping[str, object]


class Drive(TypedDict, total=False):
    profile: File
    set: Assignments
    plugin: File | Sequence[File]
    precondition: str
    image: File
    throw_away: bool
    seed: int


class _Load(TypedDict, total=False):
    workload: Workload | Sequence[Workload]
    weight: Assignments
    fairness: bool
    overlay: bool
    queue_depth: int
    format: str
    columns: str
    time_unit: str
    time_scale: float
    device: str | int | Sequence[str | int]
    window: Window
    wrap: bool
    no_place: bool
    loop: int
    until_settled: bool
    exact_times: bool


class _Job(TypedDict, total=False):
    env: Assignments
    out: File


class _Guest(_Job, total=False):
    copy: File | Sequence[File]
    share: File | Sequence[File]
    package: Texts
    module: File | Sequence[File]
    kernel: File
    modules_dir: File
    append: Texts
    guest_speed: int
    memory: str
    cpus: int
    timeout: str | float


class _OneResult(TypedDict, total=False):
    fio: File
    log_requests: File
    timeline: Window
    expect: Texts
    baseline: File
    tolerance: Assignments
    junit: File


class Replay(Drive, _Load, _Job, _OneResult, total=False):
    trace: File | Sequence[File]


class Run(Drive, _Guest, _OneResult, total=False):
    script: File
    filesystem: str
    no_place: bool
    record: bool | File
    power_cut: str | int
    clock: str
    kvm: bool
    next_drive: Drive | Sequence[Drive]


class Compare(Drive, _Load, _Guest, total=False):
    trace: File | Sequence[File]
    vary: Texts | Mapping[str, str | Sequence[object]]
    seeds: int
    relative_to: str | Mapping[str, object]
    column: Texts
    pareto: Texts
    jobs: int
    scheduler: str
    fio: File
    script: File
    filesystem: str
    no_guest: bool


class CrashTest(Drive, _Guest, total=False):
    script: File
    check: File
    cuts: int
    at: str | int
    lose: str
    states: str
    cut_recovery: bool
    keep_going: bool
    jobs: int
    scheduler: str
    junit: File
    next_drive: Drive | Sequence[Drive]
