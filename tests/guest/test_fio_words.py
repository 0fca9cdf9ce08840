# SPDX-License-Identifier: MIT
"""Drawn job files, run by fio in a guest and by `replay --fio`: the two must agree.

NVME_FTL_SEED=N runs one job file, and NVME_FTL_SEED=N-M those from N to M.

`replay` draws fio's own random numbers, so a job that no clock stops must make the very same
requests: counts, bytes and offsets. What is left to differ is the host, which takes microseconds
for a request in a guest, and no time in a replay. So:

- A time may be 3% out, or 5% among several processes, and 2 ms more, since fio reports and sleeps
  in whole milliseconds.
- So may a count that time decides, and two requests more for each process.
- So may the number of flushes where syncs can merge. fio_jobs.py has two more allowances, each for
  one kind of job: unlike_ms() and serial_zone_writes().
- Jobs that share dies fall into step or out of it by microseconds, and some words leave the random
  numbers to each side. If such a job file misses, it is replayed again with its times and starts
  jostled by microseconds, and fio's figure must be as near to the range of those replays.
"""

import csv
import json
import os
import random
from collections import Counter
from typing import NamedTuple

import pytest
from guest import fio_jobs
from guest.support import nvme_ftl, run_script, sets, write

SEEDS = range(500)
QUICK = 8
PER_GUEST = 25
KINDS = ("read", "write", "trim")
MS = 10**6
ALONE, CONTENDING = 0.03, 0.05  # tolerances, for one process and for several
COMMAND_NS = 1000 * fio_jobs.TIMES_US["controller.command_time"]
MOST_JOSTLES = 30
JOSTLE_US = 5


class Outcome(NamedTuple):
    result: dict
    requests: list  # of the job `a`, each as [kind, offset, size]; fio logs them only if asked
    report: list | None = None  # fio's own, with an entry for each process


def _devices(index):
    return {"BLOCK": f"/dev/nvme{index}n1", "CHARACTER": f"/dev/ng{index}n1"}


def _write_files(folder, case, index):
    for name, text in case.logs.items():
        write(folder, name, text.replace("DEVICE", _devices(index)["BLOCK"]))
    return write(folder, "job.fio", case.text())


def by_fio(folder, cases):
    """Each has a drive of its own in one guest. Yields its outcome, or what fio said on failing."""
    script = ""
    for index, case in enumerate(cases):
        _write_files(folder / "jobs" / str(index), case, index)
        variables = " ".join(f"{name}={path}" for name, path in _devices(index).items())
        script += f"""
            cd /root/jobs/{index}; touch a.written
            {variables} fio --output-format=json job.fio >$OUT/{index}.json 2>$OUT/{index}.said ||
                echo failed >>$OUT/{index}.said
            cp a.written $OUT/{index}.written
        """
    drives = [flag for case in cases for flag in ("--next-drive", *fio_jobs.DRIVES[case.drive])]
    flags = ("--copy", folder / "jobs", "--guest-speed=32", *drives[1:])
    done = run_script(folder, script, *flags)
    for index in range(len(cases)):
        if (said := done.text(f"{index}.said")).endswith("failed\n"):
            yield said
            continue
        result = (done.folder / f"nvme{index}" if index else done.folder) / "result.json"
        lines = [line.split()[2:] for line in done.text(f"{index}.written").splitlines()]
        requests = [[kind, *map(int, rest)] for kind, *rest in lines[1:] if kind in KINDS]
        yield Outcome(json.loads(result.read_text()), requests, done.json(f"{index}.json")["jobs"])


def by_replay(folder, case, *flags):
    flags += tuple(f"--env={name}={path}" for name, path in _devices(0).items())
    job, log = _write_files(folder, case, 0), folder / "log.csv"
    drive = fio_jobs.DRIVES[case.drive]
    done = nvme_ftl("replay", "--fio", job, *drive, *flags, "--json", "--log-requests", log)
    assert done.returncode == 0, done.stderr
    with log.open() as file:
        rows = [row for row in csv.DictReader(file) if row["flow"] == "a" and row["op"] in KINDS]
    requests = [[row["op"], int(row["offset"]), int(row["size"])] for row in rows]
    return Outcome(json.loads(done.stdout), requests)


def _drives_figures(case, result):
    """A guest's drive is not told of ramps, and sees fio's pauses between groups of jobs."""
    if case.has("ramp_time"):
        return {}
    figures = (
        {} if case.has("stonewall", "startdelay") else {("drive", "time"): result["virtual_ns"]}
    )
    for kind in (*KINDS, "flush", "zone_reset"):
        of_kind = result["host"].get(kind, {"requests": 0, "bytes": 0})
        figures["drive", kind, "bytes"] = of_kind["bytes"]
        if kind not in KINDS or not case.is_reshaped_by_linux():
            figures["drive", kind, "requests"] = of_kind["requests"]
    return figures


def _fios_figures(case, outcome):
    figures = _drives_figures(case, outcome.result)
    for name in () if case.has("stats", "unified_rw_reporting") else case.jobs:
        clones = [job for job in outcome.report if job["jobname"] == name]
        for kind in KINDS:
            figures[name, kind, "bytes"] = sum(job[kind]["io_bytes"] for job in clones)
            if not case.has("ramp_time"):  # fio's count leaves out those in flight at its end
                figures[name, kind, "requests"] = sum(job[kind]["total_ios"] for job in clones)
        figures[name, "time"] = MS * max(
            [0, *(j[kind]["runtime"] for j in clones for kind in KINDS)]
        )
    if case.has("read_iolog") and len(case.jobs) == 1:  # the drive's time is the truer one
        figures.pop(("a", "time"), None)
    return figures


def _replays_figures(case, outcome):
    result = outcome.result
    figures = _drives_figures(case, result)
    for name, flow in result.get("flows", {"a": result["host"] | result}).items():
        figures |= {(name, k, what): flow[k][what] for k in KINDS for what in ("requests", "bytes")}
        figures[name, "time"] = flow["virtual_ns"]
    return figures


def _allowance(case, key, value):
    share = value * (ALONE if case.processes() == 1 else CONTENDING)
    if key[-1] == "time":
        allowance = share + (2 + (0 if key[0] == "drive" else case.unlike_ms(key[0]))) * MS
        return allowance + case.serial_zone_writes() * COMMAND_NS
    in_requests = 1 if key[-1] == "requests" else case.largest_bytes()
    if case.is_stopped_by_time() or (key[1] == "flush" and case.may_merge_flushes()):
        return share + 2 * case.processes() * in_requests
    if key[0] != "drive" and key[-1] == "bytes" and "read_iolog" in case.words_of(key[0]):
        return case.words_of(key[0]).get("iodepth", 1) * in_requests  # fio leaves these unreaped
    return 0


def _misses(case, theirs, replays):
    for key, value in theirs.items():
        ours = [figures[key] for figures in replays]
        allowance = _allowance(case, key, value)
        if not min(ours) - allowance <= value <= max(ours) + allowance:
            yield f"{' '.join(key)}: {value} by fio, and {min(ours)} to {max(ours)} by replay"


def disagreements(folder, case, real):
    if isinstance(real, str):
        return [real]
    first, theirs = by_replay(folder, case), _fios_figures(case, real)
    replays = [_replays_figures(case, first)]
    chance = random.Random(case.seed)
    while (found := [*_misses(case, theirs, replays)]) and case.is_sensitive():
        if len(replays) > MOST_JOSTLES:
            break
        times = fio_jobs.TIMES_US.items()
        flags = sets(*(f"{key}={us + chance.randint(0, JOSTLE_US)}us" for key, us in times))
        flags += (f"--seed={len(replays) + 1}",) * case.may_change_seed()
        replays.append(_replays_figures(case, by_replay(folder, case.jostled(chance), *flags)))
    if real.requests and case.has_known_offsets():
        by_them, by_us = (Counter(map(tuple, each.requests)) for each in (real, first))
        if by_them - by_us and by_us - by_them:  # one may have gone on for longer
            found.append(f"only fio made {[*(by_them - by_us)][:3]}")
    return found


def _slices():
    if chosen := os.environ.get("NVME_FTL_SEED"):
        first, _, last = chosen.partition("-")
        quick, rest = range(int(first), int(last or first) + 1), ()
    else:
        quick, rest = SEEDS[:QUICK], SEEDS[QUICK:]
    for seeds, marks in ((quick, ()), (rest, pytest.mark.full)):
        for at in range(0, len(seeds), PER_GUEST):
            part = seeds[at : at + PER_GUEST]
            yield pytest.param(part, marks=marks, id=f"{part[0]}-{part[-1]}")


@pytest.mark.parametrize("seeds", [*_slices()])
def test_drawn_jobs_do_what_they_do_in_fio(seeds, tmp_path):
    cases = [fio_jobs.draw(seed) for seed in seeds]
    failures = [
        "\n".join([f"NVME_FTL_SEED={case.seed}, on the {case.drive} drive:", case.text(), *found])
        for case, real in zip(cases, by_fio(tmp_path, cases), strict=True)
        if (found := disagreements(tmp_path / str(case.seed), case, real))
    ]
    assert not failures, "\n\n".join(failures)


def test_every_accepted_word_is_drawn():
    accepted = fio_jobs.accepted()
    assert {"rw", "io_limit", "cpus_allowed", "nrfiles=1"} < accepted  # each table was read
    assert not accepted.difference(*(fio_jobs.draw(seed).drawn() for seed in SEEDS))
