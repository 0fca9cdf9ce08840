# SPDX-License-Identifier: MIT
"""Each paper's headline claim, by the paper's own figure, on a few of its study's runs."""

import csv
import json

import pytest
from cli_support import CHECKOUT, succeed

from nvme_ftl.searches.study import experiments, figures, file, traces
from nvme_ftl.searches.study.formula import Formulas
from nvme_ftl.searches.sweep import run_all

PAPERS = ("dynamic-allocation", "fmmu", "ftl-mm", "lsftl", "vbp-fast")


@pytest.fixture
def measure(tmp_path):
    """Runs the cells of one experiment that have these labels, and gives a function of formulas."""

    def run(paper, name, **labels):
        study = file.read(paper, full=False)
        experiment = study.experiments[name]
        narrowed = experiment._replace(vary=dict(experiment.vary))
        for key, kept in labels.items():
            axis = next(axis for axis in narrowed.vary if axis.rpartition(".")[2] == key)
            values = narrowed.vary[axis]
            narrowed.vary[axis] = {k: values[k] for k in kept} if isinstance(values, dict) else kept
        loads = traces.Traces(study.traces, {}, tmp_path)
        grid = experiments.plan(study, {name: narrowed}, loads, {})[name]
        outcomes = iter(run_all(list(grid.cells.values()), tmp_path / "runs", None))
        formulas = Formulas({name: grid.apply(lambda _: next(outcomes).result)}, study.formulas)
        return lambda formula: list(formulas.evaluate(formula, name).cells.values())

    return run


def near(*papers):
    return pytest.approx(list(papers), rel=figures.TOLERANCE)


def is_near_range(values, low, high):
    return all(0.85 * low <= value <= 1.15 * high for value in values)


def test_vbp_fast_responds_5_5_to_7_8_times_faster_than_fast(measure):
    """On Fin1 it gains more than that, which is a known miss."""
    of = measure("vbp-fast", "timed", trace=["Fin1", "Radius"], scheme=["fast", "vbp-fast"])
    fin1, radius = of("speedup")
    assert fin1 >= 5.5 and 5.5 <= radius <= 7.8


def test_on_long_writes_bast_scales_worse_with_more_chips_and_fast_does_not(measure):
    """Trace 4 at 5% log, in Tables III and IV."""
    of = measure(
        "ftl-mm",
        "scaling",
        log=["5%"],
        load=["trace4"],
        scheme=["bast", "fast", "oracle"],
        chips=["1x1", "2x2", "4x4"],
    )
    assert of("rocu.at(scheme='bast')") == near(0.76, 0.54)
    assert of("rocu.at(scheme='fast', chips='2x2')") == near(1.00)


@pytest.mark.full
def test_lsftl_cuts_translation_time_its_gc_and_erases(measure):
    of = measure("lsftl", "main", trace=["Cello"], scheme=["DFTL", "LSFTL"])
    cut = "1 - {}.over(scheme='DFTL').at(scheme='LSFTL')".format
    assert is_near_range(of(cut("translation_ns")), 0.5335, 0.7031)
    assert is_near_range(of(cut("gc_ns")), 0.848, 0.8909)
    assert is_near_range(of(cut("erases")), 0.3437, 0.3999)


def test_fmmu_reaches_the_ideal_in_random_loads_with_its_unit_at_17_percent(measure):
    of = measure("fmmu", "synthetic", load=["random-write", "random-read"], unit=["FMMU"])
    assert of("iops") == near(283e3, 1165e3)
    assert of("utilisation.map_unit.at(load='random-read')") == near(0.17)


def test_dynamic_allocation_doubles_the_iops_of_small_reads_on_mlc(measure):
    """Table VI. Its 3.2 times on small writes is a known miss."""
    of = measure(
        "dynamic-allocation",
        "fresh",
        drive=["MLC"],
        pace=["saturated"],
        trace=["fin2", "tpcc"],
        allocation=["CWDP", "F"],
    )
    assert of("gain.at(allocation='F')") == near(2.0)


@pytest.mark.parametrize("paper", PAPERS)
def test_the_manual_has_every_figure_and_a_reason_of_today_for_each_miss(paper):
    study = file.read(paper, full=False)
    with (CHECKOUT / "docs/validation/papers.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["study"] == paper]
    names = {each.name for each in study.figures if not each.name.startswith("Other traces")}
    assert {row["figure"] for row in rows} == names
    given = [
        each.why if isinstance(each.why, dict) else {"": each.why or ""} for each in study.figures
    ]
    reasons = {" ".join(why.split()) for table in given for why in table.values()}
    assert {row["why"] for row in rows if row["verdict"] in figures.MISSES} <= reasons - {""}


@pytest.mark.full
@pytest.mark.parametrize("paper", PAPERS)
def test_only_ftl_mms_figures_point_the_opposite_way_and_every_miss_has_a_reason(paper, tmp_path):
    done = succeed("reproduce", paper, "--json", "--out", tmp_path, timeout=3600)
    rows = json.loads(done.stdout)["figures"]
    opposite = [row for row in rows if row["verdict"] == "opposite"]
    assert paper == "ftl-mm" or not opposite
    assert [row for row in rows if row["verdict"] in figures.MISSES and not row["why"]] == []
    if paper == "ftl-mm":
        shares = [row["ours"] for row in rows if row["figure"].startswith("OCU")]
        assert len(shares) == 12 and all(0 < share <= 101 for share in shares)
