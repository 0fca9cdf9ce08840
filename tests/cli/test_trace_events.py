# SPDX-License-Identifier: MIT
"""What a trace's lines mean beyond reads and writes: coarse stamps, Write Zeroes and requeues."""

import csv

import pytest
import trace_samples as samples
from cli_support import PAGE, READ_NS, TEXTBOOK, refusal_of_text, replay_text, succeed

pytestmark = pytest.mark.parser

SECOND, MS = 10**9, 10**6
REQUEUED = 6  # blktrace's action


@pytest.fixture
def arrivals(tmp_path):
    def run(text, *flags):
        replay_text(text, *flags, "--log-requests", tmp_path / "log")
        with (tmp_path / "log").open() as file:
            return sorted(int(row["arrival_ns"]) for row in csv.DictReader(file))

    return run


def test_a_trace_in_whole_seconds_does_not_queue():
    """20,000 requests are more than the reader keeps in memory."""
    text = "".join(f"{1600000000 + i // 5000},{i * 8},8,0,7\n" for i in range(20_000))
    result = replay_text(text)
    assert result["host"]["read"]["latency_ns"]["max"] == READ_NS
    assert result["virtual_ns"] == 4 * SECOND - SECOND // 5000 + READ_NS
    assert replay_text(text, "--exact-times")["host"]["read"]["latency_ns"]["mean"] > 500 * READ_NS


@pytest.mark.parametrize(
    ("line", "flags", "tick_ns"),
    [
        ("0,8,4096,r,{}", [], SECOND),
        ("0,8,4096,r,{}.0", [], SECOND),
        ("0,8,4096,r,0.00{}", [], MS),
        ("{} 0 8 8 1", ["--time-unit=ms"], MS),
        ("{},R,4096,4096", ["--columns=time:s,op,offset:bytes,size:bytes"], SECOND),
    ],
)
def test_requests_are_spread_over_what_the_last_digit_is_worth(arrivals, line, flags, tick_ns):
    text = "".join(line.format(tick) + "\n" for tick in (1, 1, 1, 1, 2, 4, 4))
    assert arrivals(text, *flags) == [int(at * tick_ns) for at in (0, 0.25, 0.5, 0.75, 1, 3, 3.5)]


@pytest.mark.parametrize("tick_ns", [SECOND, 4 * MS, 15_625_000])
def test_a_coarse_clock_is_found_behind_fine_digits(arrivals, tick_ns):
    counts = [1, 2, 4, 5] * 10
    text = "".join(f"{at * tick_ns} 0 8 8 1\n" * count for at, count in enumerate(counts))
    assert arrivals(text) == [
        at * tick_ns + tick_ns * i // count for at, count in enumerate(counts) for i in range(count)
    ]


def test_whole_times_with_a_point_and_no_unit_are_refused():
    assert "--time-unit" in refusal_of_text("time,op,offset,size\n5.0,R,4096,4096\n")


def test_times_too_dense_to_be_nanoseconds_need_their_unit():
    text = "".join(f"{3 * i} 0 8 8 1\n" for i in range(200))
    assert "--time-unit" in refusal_of_text(text)
    assert replay_text(text, "--time-unit=ms")["virtual_ns"] == 3 * 199 * MS + READ_NS


def test_bursts_with_fine_stamps_stay_bursts(arrivals):
    times = [at * 10 * MS for at in range(50) for _ in range(4)]
    assert arrivals("".join(f"{time_ns} 0 8 8 1\n" for time_ns in times)) == times


def ftrace(*events):
    """Of (event, letters, sector, sectors)."""
    return "".join(
        f"x-1 [000] ..... 1.{10 * i:06}: block_rq_{name}: 259,0 {letters} () {at} + {count} [x]\n"
        for i, (name, letters, at, count) in enumerate(events)
    )


def blkparse(*events):
    actions = {"issue": "D", "requeue": "R", "complete": "C", "insert": "I"}
    return "".join(
        f"8,0 0 {i} 1.{10 * i:06}000 1 {actions[name]} {letters} {at} + {count} [x]\n"
        for i, (name, letters, at, count) in enumerate(events)
    )


def blktrace(*events):
    actions = {"issue": samples.ISSUED, "requeue": REQUEUED, "complete": 8, "insert": 12}
    return samples.blktrace(
        (10_000 * i, at, 512 * count, samples.TC_WRITE, actions[name])
        for i, (name, _, at, count) in enumerate(events)
    )


def columns(*events):
    rows = (f"{i},{letters},{at},{count}\n" for i, (_, letters, at, count) in enumerate(events))
    return "time_us,op,sector,sectors\n" + "".join(rows)


@pytest.mark.parametrize("form", [ftrace, blkparse, columns])
@pytest.mark.parametrize("letters", ["N", "NS", "WZ", "WZS"])
def test_write_zeroes(form, letters):
    host = replay_text(form(*[("issue", letters, 1024 * i, 1024) for i in (2, 3, 4)]))["host"]
    assert (host["write_zeroes"]["requests"], host["write_zeroes"]["bytes"]) == (3, 3 * 2**19)
    assert host["write"]["requests"] == 0


def test_scsis_other_writes_are_replayed_or_refused():
    text = "1,1,2a,4096,16\n1,2,93,8192,32\n1,3,2e,4096,8\n"
    host = replay_text(text)["host"]
    assert (host["write"]["bytes"], host["write_zeroes"]["bytes"]) == (2 * PAGE, 2 * PAGE)
    assert "UNMAP" in refusal_of_text(text + "1,4,42,512,0\n")


@pytest.mark.parametrize("form", [ftrace, blktrace])
def test_a_zones_operation_that_the_kernel_does_not_name_is_refused(form):
    text = form(("issue", "W", 0, 8), ("issue", "N", 2048, 0))
    assert "run --record" in refusal_of_text(text)


def test_a_pass_through_command_with_data_is_counted_as_left_out():
    text = ftrace(("issue", "W", 0, 8)) + "x-1 [000] 2.0: block_rq_issue: 8,0 N 512 () 0 + 0 [x]\n"
    assert "1 records are left out" in succeed("replay", *TEXTBOOK, "-", stdin=text.encode()).stderr


@pytest.mark.parametrize("form", [ftrace, blkparse, blktrace])
@pytest.mark.parametrize(
    ("names", "writes"),
    [
        ("issue requeue issue complete", 1),
        ("issue requeue issue requeue issue complete issue", 2),
        ("issue complete requeue issue complete", 2),  # the driver gave it back unstarted
        ("requeue issue complete", 1),
        ("insert requeue insert complete", 1),
    ],
)
def test_a_requeued_request_counts_once(form, names, writes):
    result = replay_text(form(*[(name, "WS", 2048, 8) for name in names.split()]))
    assert result["host"]["write"]["requests"] == result["trace"]["requests"] == writes


def test_a_requeued_request_arrives_when_it_is_dispatched_again(arrivals):
    events = [("issue", "W", 0, 8), ("issue", "W", 8, 8), ("requeue", "W", 8, 8)]
    assert arrivals(blkparse(*events, events[1])) == [0, 30_000]
