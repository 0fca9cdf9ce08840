# SPDX-License-Identifier: MIT
"""A user's program, with every name of the release's Python guide: client.py replays|guests."""

import sys
from pathlib import Path

import nvme_ftl

SMALL = {"profile": "textbook", "set": {"nand.blocks": 32}}
WRITE_NS = 510_000  # the textbook drive moves a page in 10 us, and programs it in 500 us


def raised(kind, call, **keywords):
    try:
        call(**keywords)
    except kind as failure:
        assert isinstance(failure, nvme_ftl.Failure)
        return failure
    raise AssertionError(f"no {kind.__name__}")


def replays():
    load = {"rw": "write", "number_ios": 100}
    result = nvme_ftl.replay(workload=load, out="one", expect="flash.erases == 0", **SMALL)
    assert isinstance(result, nvme_ftl.Result)
    assert result["host.write.latency_ns.max"] == WRITE_NS
    assert result.tree["host"]["write"]["requests"] == 100
    assert (result.folder, type(result.notes), result.warnings) == (Path("one"), list, [])
    assert "write" in str(result)

    Path("trace").write_text("0 0 0 8 0\n1000000 0 0 8 1\n")
    assert nvme_ftl.replay("trace", time_unit="ns", loop=2, **SMALL)["host.read.requests"] == 2
    both = nvme_ftl.replay(workload=[load, load | {"name": "log", "stonewall": 1}], **SMALL)
    assert len(both.flows) == len(both.phases) == 2

    sweep = nvme_ftl.compare(workload=load, vary={"nand.ways": [2, 4]}, seeds=2, **SMALL)
    assert isinstance(sweep, nvme_ftl.Comparison)
    assert [each["drive.nand.ways"] for each in sweep.results] == [2, 4]
    assert len(sweep.table) == 2
    assert "nand.ways" in str(sweep)

    raised(nvme_ftl.BadInput, nvme_ftl.replay, workload=load, profile="none such")
    gate = "host.write.requests == 1"
    failure = raised(nvme_ftl.RunFailed, nvme_ftl.replay, workload=load, expect=[gate], **SMALL)
    assert failure.result["host.write.requests"] == 100


def guests():
    Path("job").write_text("[job]\nrw=write\ndirect=1\nnumber_ios=10\n")
    result = nvme_ftl.run(fio="job", timeout=600, next_drive=[SMALL], **SMALL)
    assert result["host.write.requests"] == result.fio["jobs"][0]["write"]["total_ios"] == 10
    assert result.next_drives[0]["host.write.requests"] == 0

    Path("work").write_text("dd if=/dev/urandom of=/dev/nvme0n1 bs=4k count=4 oflag=direct\n")
    Path("check").write_text("true\n")
    report = nvme_ftl.crash_test(script="work", check="check", cuts=1, states="allowed", **SMALL)
    assert isinstance(report, nvme_ftl.CrashReport)
    assert (report.passed, report.distinct, len(report.cuts), report.failures) == (True, 1, 1, [])


if __name__ == "__main__":
    {"replays": replays, "guests": guests}[sys.argv[1]]()
