# SPDX-License-Identifier: MIT
"""Loads that run together: their regions, their figures, arbitration, phases and the log."""

import csv
import json
import re

import pytest
from cli_support import (
    CAPACITY,
    PAGE,
    READ_NS,
    TEXTBOOK,
    WRITE_NS,
    ascii_trace,
    refusal,
    replay,
    sets,
    succeed,
)

ONE_DIE = sets("nand.channels=1", "nand.ways=1")


def flows(*specs):
    return [f"--workload={spec}" for spec in specs]


def logged(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def test_flows_get_regions_side_by_side_and_sum_to_the_host(tmp_path):
    trace = tmp_path / "trace"
    trace.write_text(ascii_trace([(0, "w", 9), (10**6, "r", 3)]))
    specs = flows(
        "rw=randrw,iodepth=4,number_ios=500",
        "name=log,rw=write,size=1m,fsync=8",
        "rw=randtrim,number_ios=50",
    )
    result = replay(trace, *specs, "--log-requests", tmp_path / "log.csv")
    half = (CAPACITY - 10 * PAGE - 2**20) // 2
    regions = {name: tuple(flow["region"].values()) for name, flow in result["flows"].items()}
    assert regions == {
        "flow1": (0, 10 * PAGE),
        "flow2": (10 * PAGE, half),
        "log": (10 * PAGE + half, 2**20),
        "flow4": (10 * PAGE + half + 2**20, half),
    }
    for kind in ("read", "write", "trim", "flush"):
        whole, parts = result["host"][kind], [flow[kind] for flow in result["flows"].values()]
        assert whole["requests"] == sum(part["requests"] for part in parts) > 0
        assert whole["bytes"] == sum(part["bytes"] for part in parts)
        for cause, total_ns in whole["causes_ns"].items():
            assert total_ns == sum(part["causes_ns"][cause] for part in parts)
    rows = logged(tmp_path / "log.csv")
    assert len(rows) == 2 + 500 + 256 + 32 + 50
    for row in rows:
        start, size = regions[row["flow"]]
        assert row["op"] == "flush" or start <= int(row["offset"]) <= start + size - PAGE
        assert int(row["latency_ns"]) == sum(map(int, list(row.values())[6:]))


def test_flows_that_do_not_fit_are_refused_unless_they_may_overlap():
    specs = flows("rw=write,size=60%,number_ios=1", "rw=write,size=50%,number_ios=1")
    assert "do not fit side by side: flow1, flow2" in refusal("replay", *TEXTBOOK, *specs)
    assert replay(*specs, "--overlay")["flows"]["flow2"]["region"]["offset_bytes"] == 0
    assert replay(specs[1], specs[1])["flows"]["flow2"]["region"]["offset_bytes"] == CAPACITY // 2


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (flows("rw=read,name=a", "rw=read,name=a"), "two flows are named 'a'"),
        (flows("rw=read,name=a.b", "rw=read"), "has a dot"),
        (flows("rw=read,weight=0", "rw=read"), "more than 0"),
        ([*flows("rw=read", "rw=read"), "--weight=db=2"], "The flows are flow1, flow2"),
        ([*flows("rw=read"), "--fairness"], "two flows or more"),
        ([*flows("rw=read,number_ios=9"), "--precondition=load"], "writes nothing"),
    ],
)
def test_bad_flows_are_refused(flags, cause):
    assert cause in refusal("replay", *TEXTBOOK, *flags)


@pytest.mark.parametrize("pace", ["iodepth=64", "rate_iops=100000"])
@pytest.mark.parametrize(("arbitration", "ratio"), [("weighted", 3), ("round-robin", 1)])
def test_saturating_flows_share_the_drive_by_their_weights(arbitration, ratio, pace, tmp_path):
    load = f"rw=randread,{pace},number_ios=20000"
    keys = sets(f"host.arbitration={arbitration}", "host.queue_depth=8")
    replay(
        *flows(f"{load},weight=3", load),
        *keys,
        "--precondition=fill",
        "--log-requests",
        tmp_path / "log",
    )
    early = [row["flow"] for row in logged(tmp_path / "log")[:20000]]
    assert early.count("flow1") / early.count("flow2") == pytest.approx(ratio, rel=0.01)


@pytest.mark.parametrize(("places", "pace"), [(1024, ""), (48, ""), (1024, ",rate=1g")])
def test_a_weight_that_cannot_hold_is_refused_with_a_depth_at_which_it_does(places, pace):
    """Three quarters of 48 places are more than 32 requests."""
    load = f"rw=randread,iodepth=32,runtime=100ms,time_based{pace}"
    flags = (*flows(f"{load},weight=3", load), *sets("host.arbitration=weighted"))
    said = refusal("replay", *TEXTBOOK, *flags, *sets(f"host.queue_depth={places}"))
    result = replay(*flags, *sets(re.search(r"--set (host.queue_depth=\d+)", said)[1]))
    first, second = (flow["read"]["requests"] for flow in result["flows"].values())
    assert first / second == pytest.approx(3, rel=0.05)


def test_by_arrival_flows_share_the_drive_by_their_depths():
    load = "rw=write,runtime=1,time_based"
    result = replay(*flows(f"{load},iodepth=6", f"{load},iodepth=2"), *sets("host.queue_depth=1"))
    first, second = (flow["write"]["requests"] for flow in result["flows"].values())
    assert first / second == pytest.approx(3, rel=0.01)


def test_an_arbitration_that_never_had_a_choice_is_told():
    specs = flows(*["rw=write,number_ios=9"] * 2)
    said = succeed("replay", *TEXTBOOK, *specs, *sets("host.arbitration=round-robin")).stderr
    assert "nothing to decide" in said


def test_slowdown_and_fairness():
    """On one die, each of 2 + 1 slots waits for the others. Alone, the first waits for one."""
    load = "rw=write,runtime=1,time_based"
    result = replay(*flows(f"{load},iodepth=2", load), *ONE_DIE, "--fairness")
    assert result["flows"]["flow2"]["alone"]["mean_latency_ns"] == WRITE_NS
    slowdowns = [flow["slowdown"] for flow in result["flows"].values()]
    assert slowdowns == pytest.approx([3 / 2, 3], rel=0.001)
    assert result["fairness"] == pytest.approx(1 / 2, rel=0.001)


def test_explain_names_the_flow_that_a_request_waited_behind(tmp_path):
    specs = flows(
        "name=bulk,rw=write,number_ios=1", "name=db,rw=read,number_ios=1,startdelay=100us"
    )
    result = replay(*specs, *ONE_DIE, "--precondition=fill", "--out", tmp_path)
    assert result["flows"]["db"]["read"]["latency_ns"]["max"] == WRITE_NS - 100_000 + READ_NS
    story = succeed("explain", tmp_path).stdout.partition("The slowest write")[0]
    assert "of the flow db," in story
    assert "the flow bulk: 1 program" in story


def test_stonewall_starts_a_phase_with_figures_of_its_own(tmp_path):
    specs = flows("name=load,rw=write,size=40k", "name=<b>&,rw=read,size=20k,stonewall")
    expect = "--expect=phases.load.flash.programs == 10"
    done = succeed("replay", *TEXTBOOK, *specs, expect, "--out", tmp_path)
    assert "phase" in done.stdout
    load, reads = json.loads((tmp_path / "result.json").read_text())["phases"].values()
    assert (load["virtual_ns"], load["flash"]["reads"]) == (10 * WRITE_NS, 0)
    assert (reads["virtual_ns"], reads["flash"]["reads"]) == (5 * READ_NS, 5)
    starts = [
        each["start_ns"] for each in json.loads((tmp_path / "details.json").read_text())["phases"]
    ]
    assert starts == [0, 10 * WRITE_NS]
    assert "The slowest reads of the phase <b>&" in succeed("explain", tmp_path).stdout
    succeed("report", tmp_path)
    assert "<b>&" not in (tmp_path / "report.html").read_text()
    assert "&lt;b&gt;&amp;" in (tmp_path / "plots/iops.svg").read_text()


def test_a_name_stays_text_in_the_log(tmp_path):
    replay(*flows('name==1+"2",rw=write,number_ios=1'), "--log-requests", tmp_path / "log")
    assert [*logged(tmp_path / "log")[0].values()][:6] == [
        "0",
        '\'=1+"2"',
        "write",
        "0",
        "4096",
        str(WRITE_NS),
    ]


def test_the_log_never_replaces_an_input(tmp_path):
    (trace := tmp_path / "trace").write_text(ascii_trace([(0, "w", 0)]))
    assert "is also a trace" in refusal("replay", trace, "--log-requests", trace)


def test_a_recording_carries_its_flows_and_phases(recording):
    events = "1000 flow 1 1 queue 2\n1000 phase all of it\n1000 write 0 4096 - 1"
    text = recording.replace("1000 write 0 4096 -", events).replace(" fua\n", " fua 1\n")
    for flags in ([], ["--queue-depth=1"]):
        result = json.loads(succeed("replay", "-", "--json", *flags, stdin=text.encode()).stdout)
        assert result["flows"]["queue 2"]["write"]["requests"] == 1
        assert result["flows"]["flow1"]["read"]["requests"] == 1
        assert result["phases"]["all of it"]["flash"]["programs"] == 1


HOT_AND_COLD = "rw=randwrite,iodepth=8,random_distribution=zoned:90/10:10/90"


def test_ageing_with_the_load_reaches_its_own_steady_state():
    """Which is where the same load ends after 40 drive-fulls."""
    keys = sets("nand.blocks=64")
    long = replay(*flows(f"{HOT_AND_COLD},io_size=4000%"), *keys, "--precondition=fill")
    done = succeed(
        "replay",
        *TEXTBOOK,
        *flows(f"{HOT_AND_COLD},io_size=300%"),
        *keys,
        "--precondition=load",
        "--json",
    )
    aged = json.loads(done.stdout)
    assert (aged["precondition"]["mode"], done.stderr) == ("load", "")
    assert aged["host"]["write"]["bytes"] == 3 * CAPACITY // 4
    settled = long["trend"]["quarter4"]["write_amplification"]
    assert aged["flash"]["write_amplification"] == pytest.approx(settled, rel=0.02)


def test_drifting_write_amplification_is_told():
    def warning(spec):
        return succeed("replay", *TEXTBOOK, *flows(spec), "--precondition=steady").stderr

    assert "still drifting" in warning("rw=write,iodepth=8,io_size=100%")
    assert warning("rw=randwrite,iodepth=8,io_size=100%") == ""
