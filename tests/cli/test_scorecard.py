# SPDX-License-Identifier: MIT
"""`reproduce drives`, and what a run says of its flushes and trims."""

import csv
import json

import pytest
from cli_support import refusal, succeed, workload

from nvme_ftl.searches.scorecard import scoring


def test_the_scorecard_keeps_fitted_and_predicted_figures_apart(tmp_path):
    done = succeed("reproduce", "drives", "--experiment=consumer-flushes", "--out", tmp_path)
    whole = json.loads((tmp_path / "figures.json").read_text())
    assert whole["count"]["fitted"] == {"within": 7, "of": 7}
    assert whole["count"]["predicted"]["of"] == 4
    assert (
        done.stdout.index("970 PRO, 1 job")
        < done.stdout.index("  predicted ")
        < done.stdout.index("970 PRO, 2 jobs")
    )
    row = next(csv.DictReader((tmp_path / "scorecard.csv").open()))
    assert float(row["error"]) == pytest.approx(float(row["ours"]) / 1.15 - 1)
    assert (tmp_path / "scorecard.png").read_bytes().startswith(b"\x89PNG")


def test_the_scorecard_refuses_what_only_a_paper_has(tmp_path):
    assert "wd-zn540" in refusal("reproduce", "drives", "--experiment=zn540")
    assert "loads of its own" in refusal("reproduce", "drives", "--traces", tmp_path)


@pytest.mark.parametrize(
    ("drive", "starts"),
    [
        ("samsung-980-pro", ("Random reads of 1024", "Random reads of 32 KiB", "A write")),
        ("samsung-pm9a3", ("Sequential", "Random reads", "Write at light load")),
        ("kioxia-cm7-r", ("Sequential", "Random reads")),
        (
            "wd-zn540",
            (
                *("Write of 4 KiB", "Append of 4 KiB", "Read of 4 KiB", "Writes of 16 KiB"),
                "Read at depth 16 beside 100 MiB/s of writes, mean",
                *("Reset of a zone with 12.5%", "Finish of a zone with 12.5%"),
            ),
        ),
    ],
)
def test_a_sample_of_each_drives_figures_holds(drive, starts):
    (whole,) = scoring.choose([drive])
    sample = [each for each in whole.figures(False) if each.name.startswith(starts)]
    rows, _ = scoring.score([whole._replace(figures=lambda _: iter(sample))], False, 2)
    assert len(rows) >= len(starts) and [row for row in rows if not row.holds] == []


@pytest.mark.full
def test_three_quarters_of_all_predicted_figures_hold_and_no_run_is_in_doubt():
    rows, cautions = scoring.score(scoring.DRIVES, False, 2)
    predicted = [row.holds for row in rows if row.kind == "predicted"]
    assert sum(predicted) >= 0.75 * len(predicted) and cautions == []


@pytest.mark.parametrize(
    ("words", "flags", "is_doubted"),
    [
        ("fsync=1", [], True),
        ("sync=1", [], True),
        ("fsync=0", [], False),
        ("fsync=1", ["--set=flush.time=1ms"], False),
        ("fsync=1", ["--set=buffer.protected=on"], False),
        ("fsync=1", ["--profile=textbook"], False),
        ("fsync=1", ["--profile=consumer-qlc"], False),
    ],
)
def test_a_flush_that_was_never_fitted_carries_a_caution(words, flags, is_doubted):
    result = workload(f"rw=write,number_ios=9,{words}", "--profile=default", *flags)
    assert any("never fitted" in each for each in result["cautions"]) == is_doubted


@pytest.mark.full
def test_flushes_and_trims_are_in_the_plots_the_explanation_and_a_comparison(tmp_path):
    load = ("--workload=rw=write,fsync=1,number_ios=9", "--workload=rw=trim,number_ios=9")
    drive = ("--profile=consumer-tlc", "--set=slc.blocks=0")
    succeed("replay", *drive, *load, "--out", tmp_path / "run")
    told = succeed("explain", tmp_path / "run").stdout.partition("The slowest flush")[2]
    assert "commit of the map's journal: " in told and "padding of open word lines" in told
    succeed("report", tmp_path / "run")
    plotted = next((tmp_path / "run").rglob("latency.csv")).read_text()
    assert "flush_mean_ns" in plotted and "trim_mean_ns" in plotted

    def heading(*loads):
        out = tmp_path / str(len(loads))
        return succeed("compare", *drive, *loads, "--vary=flush.time=1ms,2ms", "--out", out).stdout

    assert "flush p99" in heading(*load) and "trim mean" in heading(*load)
    assert "trim" not in heading(load[0])
