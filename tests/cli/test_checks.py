# SPDX-License-Identifier: MIT
"""--expect, --baseline and --junit."""

import json
from xml.etree import ElementTree

import pytest
from cli_support import TEXTBOOK, nvme_ftl, refusal, sets, succeed

WRITES = ["replay", *TEXTBOOK, "--workload=rw=write,number_ios=10"]  # 510 us each


@pytest.mark.parametrize(
    ("expectation", "status"),
    [
        ("host.write.latency_ns.p99 < 5ms", 0),
        ("host.write.latency_ns.max<=0.51ms", 0),
        ("host.write.latency_ns.max < 510 us", 1),
        ("host.write.latency_ns.max == 510000", 0),
        ("host.write.bytes == 40KiB", 0),
        ("host.write.iops > 2k", 1),
        ("flash.write_amplification != 1", 1),
        ("drive.gc.policy == greedy", 0),
        ("drive.nand.read_time_2 == 50us", 0),
        ("recovery.ns < 1ms", 0),
        ("map.hit_ratio == 100%", 0),
        ("utilisation.dies > 26%", 1),  # one of four at a time
        ("host.read.latency_ns.p99 < 5ms", 1),  # there were no reads to be fast
    ],
)
def test_an_expectation_sets_the_exit_status(expectation, status):
    assert nvme_ftl(*WRITES, "--expect", expectation).returncode == status


@pytest.mark.parametrize(
    ("expectation", "cause"),
    [
        ("host.write.latency_ns.p98 < 5ms", "no field"),
        ("host.write.latency_ns < 5ms", "host.write.latency_ns.p99"),
        ("< 5ms", "FIELD OP VALUE"),
        ("", "FIELD OP VALUE"),
        ("virtual_ns = 5", "FIELD OP VALUE"),
        ("host.write.iops > 5ms", "not a value"),
        ("host.write.iops > 5%", "not a value"),
        ("virtual_ns < nan", "not a value"),
        ("drive.gc.policy < greedy", "=="),
    ],
)
def test_a_bad_expectation_is_refused_before_the_run(expectation, cause):
    assert cause in refusal(*WRITES, "--expect", expectation)


@pytest.fixture
def baseline(tmp_path):
    succeed(*WRITES, "--out", tmp_path)
    return tmp_path / "result.json"


@pytest.mark.parametrize(
    ("tolerances", "status"),
    [([], 1), (["1%"], 1), (["3%"], 0), (["*.causes_ns.cell=1%", "3%"], 1)],
)
def test_a_baseline_is_matched_within_a_tolerance(baseline, tolerances, status):
    succeed(*WRITES, "--baseline", baseline)
    slower = sets("nand.program_time=510us")  # 2% more cell time
    flags = [f"--tolerance={tolerance}" for tolerance in tolerances]
    assert nvme_ftl(*WRITES, *slower, "--baseline", baseline, *flags).returncode == status


def test_a_baseline_that_checks_nothing_is_refused(baseline):
    assert "no figure like" in refusal(*WRITES, "--baseline", baseline, "--tolerance=hots.*=5%")
    assert "no figure" in refusal(*WRITES, "--baseline", baseline, "--tolerance=any")
    for text, cause in [("{", "not JSON"), ("[]", "not a result"), ('{"format": 1}', "no figures")]:
        baseline.write_text(text)
        assert cause in refusal(*WRITES, "--baseline", baseline)


def test_a_failed_check_keeps_the_result_and_reports_to_junit(tmp_path):
    report = tmp_path / "reports/junit.xml"
    checks = ["--expect=flash.erases == 0", "--expect=virtual_ns < 1ms"]
    done = nvme_ftl(*WRITES, *checks, "--junit", report, "--out", tmp_path, "--json")
    assert done.returncode == 1
    assert done.stdout == (tmp_path / "result.json").read_text()
    assert json.loads(done.stdout)["virtual_ns"] == 5_100_000
    cases = ElementTree.parse(report).iter("testcase")
    failed = {case.get("name"): case.find("failure") is not None for case in cases}
    assert failed == {"run": False, "flash.erases == 0": False, "virtual_ns < 1ms": True}


def test_a_run_that_fails_replaces_an_earlier_report(tmp_path):
    report = tmp_path / "junit.xml"
    succeed(*WRITES, "--junit", report)
    refusal("replay", "-", "--junit", report, stdin=b"<b>\x01\n")
    assert "<b>" in ElementTree.parse(report).find(".//failure").get("message")
