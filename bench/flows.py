# SPDX-License-Identifier: MIT
"""What flows, energy, the log of requests and job files cost."""

from collections.abc import Iterator
from pathlib import Path

import instructions
from measure import LAUNCHER, Target, measure, replay

_LOAD = "rw=randrw,rwmixread=70"
_LONG_JOB = LAUNCHER.parent / "tests/guest/cases/long.fio"


def flows(against: Path | None) -> Iterator[Target]:
    """The drive has 64 requests outstanding either way."""
    one = instructions.for_a_request(LAUNCHER.parent, [f"{_LOAD},iodepth=64"])
    yield Target("one flow: instructions a request", one, "")
    if against:
        before = instructions.for_a_request(against, [f"{_LOAD},iodepth=64"])
        yield Target("one flow, over the other checkout", one / before, "x", 1.05)
    many = instructions.for_a_request(LAUNCHER.parent, [_LOAD] * 64)
    yield Target("64 flows, over one", many / one, "x", 1.3)


def energy() -> Iterator[Target]:
    """The cap binds, and the drive grows hot enough to throttle."""
    metered = ["idle=1W", "read=500mW", "program=1W", "erase=800mW", "channel=200mW"]
    flags = [f"--set=power.{each}" for each in metered]
    limits = ["power.cap_0=5W", "power.sleep_1=5mW", "power.apst_time=100ms"]
    limits += ["thermal.rise_per_watt=15C", "thermal.time_constant=1s"]
    loads = [f"{_LOAD},iodepth=64"]
    plain = instructions.for_a_request(LAUNCHER.parent, loads)
    for name, more in (("energy metered", []), ("with a cap, APST and heat", limits)):
        count = instructions.for_a_request(
            LAUNCHER.parent, loads, [*flags, *(f"--set={each}" for each in more)]
        )
        yield Target(f"{name}, over none", count / plain, "x", 1.2)


def log() -> Iterator[Target]:
    def peak_bytes(requests: int) -> int:
        load = f"--workload=rw=randread,iodepth=8,number_ios={requests}"
        return replay(
            "textbook", "", load, "--precondition=fill", "--log-requests=/dev/null"
        ).peak_bytes

    yield Target(
        "log of 100M requests, over 1M",
        peak_bytes(10**8) / peak_bytes(10**6),
        "x",
        1.02,
        "in memory",
    )


def job_file(scratch: Path) -> Iterator[Target]:
    """Takes minutes, nearly all of them the guest's."""
    replayed = measure([LAUNCHER, "replay", "--fio", _LONG_JOB, "--json"])
    booted = measure([LAUNCHER, "run", "--fio", _LONG_JOB, "--json", "--out", scratch / "long"])
    detail = f"{replayed.cpu_s:.1f} s against {booted.cpu_s:.0f} s of CPU"
    yield Target(
        "replay --fio, as a share of run",
        100 * replayed.cpu_s / booted.cpu_s,
        "%",
        100 / 30,
        detail,
    )
