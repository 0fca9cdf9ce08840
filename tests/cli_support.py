# SPDX-License-Identifier: MIT
"""Runs the command line as a user does."""

import json
import math
import subprocess
import time
from pathlib import Path

import forked

CHECKOUT = Path(__file__).resolve().parents[1]
LAUNCHER = CHECKOUT / "nvme-ftl"

# The textbook drive: 4 dies on 2 channels, and 4 x 256 x 64 x 75% pages of 4 KiB.
TEXTBOOK = ("--profile", "textbook")
PAGE = 4096
PAGES = 49_152
CAPACITY = PAGES * PAGE
READ_NS = 50_000 + 10_000  # cell, then bus
WRITE_NS = 10_000 + 500_000


def until(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def sets(*settings):
    return [f"--set={setting}" for setting in settings]


def nvme_ftl(*arguments, stdin=b"", **options):
    options.setdefault("timeout", 600)
    words = [*map(str, arguments)]
    if options.keys() <= {"timeout", "cwd"}:
        done = forked.run(words, stdin, **options)
    else:
        done = subprocess.run(
            [LAUNCHER, *words], input=stdin, capture_output=True, check=False, **options
        )
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done


def succeed(*arguments, **options):
    done = nvme_ftl(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done


def refusal(*arguments, **options):
    """The message for bad input."""
    done = nvme_ftl(*arguments, **options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    return done.stderr


def replay(*arguments, **options):
    """The result, on the textbook drive unless the arguments name another."""
    return json.loads(succeed("replay", *TEXTBOOK, "--json", *arguments, **options).stdout)


def workload(spec, *arguments, **options):
    return replay("--workload", spec, *arguments, **options)


def replay_text(text, *arguments):
    """Replays a trace through a pipe."""
    return replay("-", *arguments, stdin=text if isinstance(text, bytes) else text.encode())


def refusal_of_text(text, *arguments):
    data = text if isinstance(text, bytes) else text.encode()
    return refusal("replay", *TEXTBOOK, "-", *arguments, stdin=data)


def fifo_amplification(ratio):
    """Desnoyers (SYSTOR 2012): the victim's valid share d solves d = exp(-ratio (1 - d))."""
    valid = 0
    for _ in range(10_000):
        valid = math.exp(-ratio * (1 - valid))
    return 1 / (1 - valid)


def ascii_trace(requests):
    """From (time in ns, "r" or "w", page[, device]), each for one page."""
    return "".join(
        f"{time_ns} {device[0] if device else 0} {page * 8} 8 {int(kind == 'r')}\n"
        for time_ns, kind, page, *device in requests
    )


def iolog(*actions):
    """An fio log without times, which replays one request at a time."""
    return "fio version 2 iolog\n" + "".join(f"disk {action}\n" for action in actions)


def assert_is_the_sample(result):
    """That of trace_samples.py."""
    read, write = result["host"]["read"], result["host"]["write"]
    assert (read["requests"], read["bytes"], read["latency_ns"]["total"]) == (1, PAGE, READ_NS)
    # The last two pages go to different channels, and so take no longer than one.
    assert (write["requests"], write["bytes"]) == (2, 3 * PAGE)
    assert write["latency_ns"]["total"] == 2 * WRITE_NS
    assert result["virtual_ns"] == 2_500_000 + WRITE_NS
    assert result["precondition"]["placed_bytes"] == 0
