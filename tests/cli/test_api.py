# SPDX-License-Identifier: MIT
"""`import nvme_ftl`, and seeds in a comparison."""

import importlib.util
import math
import re
import statistics
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from cli_support import PAGE, WRITE_NS, ascii_trace, succeed

import nvme_ftl

pytestmark = pytest.mark.filterwarnings("ignore::nvme_ftl.Caution")  # these runs are short
WRITES = {"rw": "write", "number_ios": 3}


def test_a_replay_prints_nothing_and_keeps_what_it_had_to_say(tmp_path, capfd):
    (trace := tmp_path / "trace").write_text("a title\n" + ascii_trace([(0, "w", 0)]))
    keys = {"nand.ways": 1, "nand.multi_plane": False}
    loads = [WRITES, "rw=read,size=4k"]
    with pytest.warns(nvme_ftl.Caution, match="unwritten data"):
        result = nvme_ftl.replay(trace, workload=loads, profile="textbook", set=keys, no_place=True)
    assert (result["host.write.bytes"], result["drive.nand.ways"]) == (4 * PAGE, 1)
    assert list(result.flows["write.requests"]) == [1, 3, 0]
    assert "skipped 1 title" in result.notes[0]
    assert "unwritten data" in result.warnings[0]
    assert "flow3" in str(result)
    assert capfd.readouterr() == ("", "")


def test_eight_threads_each_get_their_own_cautions_and_notes(tmp_path):
    together = threading.Barrier(8)

    def call(number):
        (trace := tmp_path / f"trace{number}").write_text("a title\n" + ascii_trace([(0, "w", 0)]))
        job = {**WRITES, "name": f"job{number}", "weight": 2, "number_ios": 20_000, "size": "50%"}
        together.wait()
        return nvme_ftl.replay(trace, workload=job, profile="textbook")

    with ThreadPoolExecutor(8) as threads:
        for number, result in enumerate(threads.map(call, range(8))):
            for said, name in (
                (result.cautions, "job"),
                (result.warnings, "job"),
                (result.notes, "trace"),
            ):
                assert re.findall(rf"\b{name}\d\b", " ".join(said)) == [f"{name}{number}"]


def test_without_pandas_a_table_is_a_list(monkeypatch):
    result = nvme_ftl.replay(workload=[WRITES, WRITES])
    monkeypatch.setattr(importlib.util, "find_spec", lambda _name: None)
    assert [row["flow"] for row in result.flows] == ["flow1", "flow2"]


def test_failures_are_exceptions(capfd):
    with pytest.raises(TypeError, match="profil"):
        nvme_ftl.replay(workload=WRITES, profil="textbook")
    with pytest.raises(nvme_ftl.BadInput, match="--precondition"):
        nvme_ftl.replay(workload=WRITES, precondition="old")
    with pytest.raises(nvme_ftl.BadInput, match="one value"):
        nvme_ftl.replay(workload=WRITES, profile=["textbook", "default"])
    with pytest.raises(nvme_ftl.BadInput, match="out takes a value"):
        nvme_ftl.replay(workload=WRITES, out=True)
    with pytest.raises(nvme_ftl.BadInput, match="is not write:N"):
        nvme_ftl.run(script=__file__, power_cut="write:²")
    with pytest.raises(nvme_ftl.BadInput, match="replay --fio"):
        nvme_ftl.compare(script=__file__, vary="precondition=load")
    with pytest.raises(nvme_ftl.RunFailed, match=r"FAILED host\.write\.requests > 3") as failure:
        nvme_ftl.replay(workload=WRITES, profile="textbook", expect="host.write.requests > 3")
    assert failure.value.result["virtual_ns"] == 3 * WRITE_NS
    assert capfd.readouterr() == ("", "")


def test_one_flow_of_several_can_be_varied():
    loads = [WRITES, {**WRITES, "name": "log"}]
    table = nvme_ftl.compare(workload=loads, vary={"workload.log.number_ios": range(1, 3)}).table
    assert list(table["host.write.requests"]) == [3 + 1, 3 + 2]


def test_seeds_give_a_mean_and_its_interval_and_a_report_draws_lines(tmp_path):
    load = {
        "workload": "rw=randwrite,iodepth=4,number_ios=2000",
        "profile": "textbook",
        "precondition": "steady",
        "set": "nand.blocks=32",
    }
    vary = {"gc.policy": ["greedy", "fifo"], "ftl.spare": ["25%", "50%", "30%"]}
    row = nvme_ftl.compare(**load, vary=vary, seeds=3, seed=5, out=tmp_path).table.iloc[0]
    load["set"] = [load["set"], "ftl.spare=25%"]
    field = "flash.write_amplification"
    each = [nvme_ftl.replay(**load, seed=seed)[field] for seed in (5, 6, 7)]
    assert row[field] == pytest.approx(statistics.fmean(each))
    student = 4.3027  # of 2 degrees of freedom, from the tables
    assert row[f"interval.{field}"] == pytest.approx(
        student * statistics.stdev(each) / math.sqrt(3), rel=1e-4
    )
    assert row[f"interval.{field}"] > 0

    succeed("report", tmp_path)
    plot = tmp_path / "plots/flash-write_amplification"
    drawing = plot.with_suffix(".svg").read_text()
    assert drawing.index(">25%<") < drawing.index(">30%<") < drawing.index(">50%<")
    assert all(f">{text}<" in drawing for text in ("ftl.spare", "write amplification", "fifo"))
    assert plot.with_suffix(".pdf").read_bytes().startswith(b"%PDF")
