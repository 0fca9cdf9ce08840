# SPDX-License-Identifier: MIT
"""Mutated input may be refused, but may never crash a parser. Sanitizers make that a sharp test.

The replayer is started directly: Python's start-up would take most of the time.
"""

import gzip
import json
import os
import random
import subprocess

import pytest
from trace_samples import (
    BLKPARSE_SUMMARY,
    BLKTRACE_BY_CPU,
    FTRACE,
    SAMPLES,
    WHOLE_SECONDS,
    blktrace,
)

from nvme_ftl.drive import replayer
from nvme_ftl.results.checks.expectation import Expectation
from nvme_ftl.support.errors import BadInput

pytestmark = pytest.mark.parser

CASES = 3000 if os.environ.get("NVME_FTL_FULL") == "1" else 50
TOKENS = [
    *(bytes([byte]) for byte in b'\0\t\n\r "#%+,-./:;=eE(['),
    *(str(2**bits + step).encode() for bits in (0, 9, 32, 45, 55, 62, 63, 64) for step in (-1, 0)),
    *(b"\xff\xfe", b"\xef\xbb\xbf", b"\xc2", b"e-999", b"e19", b"9" * 40, b"0" * 40),
]


def mutate(data, chance):
    for _ in range(chance.choice([1, 1, 2, 5])):
        at = chance.randrange(len(data) + 1)
        other = chance.randrange(len(data) + 1)
        piece = chance.choice(
            [b"", chance.choice(TOKENS), chance.randbytes(1), data[other : other + 40]]
        )
        data = data[:at] + piece + data[at + chance.choice([0, 0, 1, 4, len(data)]) :]
    return data


def survive(action, arguments, data=b"", statuses=(0, 2)):
    command = replayer.command(action, arguments)
    done = subprocess.run(command, input=data, capture_output=True, timeout=60, check=False)
    context = (arguments, data, done.stderr)
    assert done.returncode in statuses, context
    assert b"Sanitizer" not in done.stderr and b"runtime error" not in done.stderr, context
    return json.loads(done.stdout) if done.returncode == 0 else None


TRACES = {name: text.encode() for name, text in (SAMPLES | WHOLE_SECONDS).items()} | {
    "blkparse": (SAMPLES["blkparse"] + BLKPARSE_SUMMARY[:150]).encode(),
    "ftrace": FTRACE.encode(),
    "blktrace": blktrace(sorted(event for cpu in BLKTRACE_BY_CPU for event in cpu)),
    "header": b"time_us,disk,lba,size_kb,is_write\n0,a,16,4,1\n1000,a,16,4,0\n2500,b,32,8,1\n",
}


@pytest.mark.parametrize("name", TRACES)
def test_traces(name):
    chance = random.Random(name)
    sample = TRACES[name]
    forms = [sample] * 6 + [
        sample.decode("latin-1").encode("utf-16"),
        gzip.compress(sample, mtime=0),
    ]
    named = "--window-to-ns=2000000" if name == "header" else f"--format={name}"
    accepted = 0
    for _ in range(CASES):
        flags = chance.sample(["--wrap", "--overlay", "--loop=2", named], 2)
        data = mutate(chance.choice(forms), chance)
        if result := survive("replay", ["--profile=textbook", "--trace=-", *flags], data):
            served = sum(result["host"][k]["requests"] for k in ("read", "write", "trim", "flush"))
            assert served == result["trace"]["requests"] * result["trace"]["rounds"], data
            accepted += 1
    assert 0 < accepted < CASES


def test_recordings(recording):
    chance = random.Random(1)
    keys, start, events = recording.encode().partition(b"\n1000 ")
    for _ in range(CASES):
        flags = chance.choice([[], ["--queue-depth=2"], ["--seed=1"]])
        data = mutate(keys[:50], chance) if chance.random() < 0.2 else keys[:50]
        data += keys[50:] + start + mutate(events, chance)
        survive("replay", ["--trace=-", *flags], data, statuses=(0, 1, 2))


@pytest.mark.parametrize(
    "spec",
    [
        b"rw=randrw,rwmixread=30,bssplit=4k/50:512/:1m/10,random_distribution=zipf:1.2,size=50%",
        b"rw=randtrim,ba=512,offset=1m,random_distribution=zoned:80/20:20/80,fsync=2,runtime=1s",
        b"rw=randwrite,random_distribution=pareto:0.2,rate_iops=10,rate_process=poisson,iodepth=2",
    ],
    ids=["zipf", "zoned", "pareto"],
)
def test_workloads(spec):
    chance = random.Random(spec)
    for _ in range(CASES):
        text = os.fsdecode(mutate(spec, chance).replace(b"\0", b""))
        survive("replay", ["--profile=textbook", f"--workload={text},number_ios=20"])


def test_columns():
    chance = random.Random(1)
    for _ in range(CASES):
        spec = mutate(b"device,op,offset:bytes,size:bytes,time:us,-", chance).replace(b"\0", b"")
        flags = ["--profile=textbook", "--trace=-", "--wrap", f"--columns={os.fsdecode(spec)}"]
        survive("replay", flags, TRACES["alibaba"])


def test_job_files():
    chance = random.Random(1)
    job = (
        b"[global]\nioengine=libaio\niodepth=4\nsize=64k\ndirect=1\n"
        b"[a]\nrw=randrw:2\nbsrange=4k-8k,512:1k\nloops=2\n"
        b"rate=1m,2m\nramp_time=1ms\nfsync=2\n[b]\nrw=trimwrite\nnumjobs=2\noffset_increment=10%\n"
        b"startdelay=1ms-2ms\n[${N}]\nstonewall\nrw=write:4k\nthinktime=10\nbs=$pagesize\n"
    )
    accepted = 0
    for _ in range(2 * CASES):
        data = mutate(job, chance)
        # Mutated, it may ask for any amount of work. Then it is only checked.
        is_brief = b"size=64k\n" in data and b"loops=2\n" in data and b"numjobs=2\n" in data
        flags = ["--profile=textbook", "--set=buffer.size=64KiB", "--fio=-", "--env=N=c"]
        accepted += bool(survive("replay" if is_brief else "check", flags, data, (0, 1, 2)))
    assert 0 < accepted < 2 * CASES


def test_expectations():
    chance = random.Random(1)
    result = {"virtual_ns": 7, "drive.gc.policy": "fifo"}
    verdicts = set()
    for _ in range(30 * CASES):
        text = os.fsdecode(mutate(b"virtual_ns <= 1.5e1 ns", chance))
        try:
            verdicts.add(Expectation(text, result, False).judge(result)[0].passed)
        except BadInput:
            verdicts.add("refused")
    assert verdicts == {True, False, "refused"}
