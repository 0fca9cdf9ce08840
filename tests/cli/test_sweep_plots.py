# SPDX-License-Identifier: MIT
"""A comparison's bars, in groups."""

import csv

import pytest
from cli_support import TEXTBOOK, ascii_trace, succeed

from nvme_ftl.results.report import sweep_groups, sweep_labels, sweep_lines


def runs(figures, baseline):
    return [
        {"settings": {"trace": trace, "gc.policy": policy}, "figures": {"x": value}}
        | {"is_baseline": policy == baseline}
        for (trace, policy), value in figures.items()
    ]


def test_each_group_is_relative_to_its_own_baseline():
    figures = {("/t/a.csv.gz", "p"): 2, ("/t/a.csv.gz", "q"): 4, ("b", "p"): 80, ("b", "q"): 10}
    (axes,) = sweep_groups.chart(runs(figures, "q"), "trace", "x").axes
    assert [bar.get_height() for bar in axes.patches] == pytest.approx([0.5, 8, 2, 1, 1, 1])
    assert [tick.get_text() for tick in axes.get_xticklabels()] == ["a", "b", "geometric mean"]
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("trace", "x\nrelative to q")


@pytest.mark.parametrize(
    ("paths", "labels"),
    [(["x/a.1.csv", "x/a.2.csv"], ["a.1.csv", "a.2.csv"]), (["/x/a.z", "/y/a.z"], ["x/a", "y/a"])],
)
def test_a_label_keeps_what_tells_files_apart(paths, labels):
    varied = runs({(path, "p"): 1 for path in paths}, "p")
    assert list(sweep_labels.short(varied, "trace").values()) == labels


def test_a_report_groups_by_trace_unless_a_baseline_is_zero(tmp_path):
    """Writes take 510 or 1,010 us, and two at one die take half as long again on average."""
    for name, pages in (("one", [0]), ("two", [0, 4])):
        (tmp_path / name).write_text(ascii_trace((0, "w", page) for page in pages))
    vary = [f"--vary=trace={tmp_path}/one,{tmp_path}/two", "--vary=nand.program_time=500us,1ms"]
    columns = ["--column=host.write.latency_ns.mean", "--column=flash.erases"]
    succeed("compare", *TEXTBOOK, *vary, *columns, "--out", tmp_path / "out")
    succeed("report", tmp_path / "out")
    with (tmp_path / "out/plots/host-write-latency_ns-mean.csv").open() as table:
        relative = [float(row["relative"]) for row in csv.DictReader(table)]
    assert relative == pytest.approx([1, 1010 / 510] * 2)
    assert "relative" not in (tmp_path / "out/plots/flash-erases.csv").read_text()


def test_a_line_of_near_values_keeps_its_markers_inside_the_plot():
    near = [{"settings": {"n": n}, "figures": {"x": x}} for n, x in (("1", 2.3), ("2", 2.4))]
    (axes,) = sweep_lines.chart(near, "n", "x").axes
    assert axes.get_ylim() == pytest.approx((0, 2.4 * 1.05))


def test_a_plot_names_the_rows_that_could_not_measure_its_figure(tmp_path):
    load = ("--precondition=steady", "--workload=rw=randwrite", "--set=ftl.capacity=16MiB")
    vary = ("--vary=workload.number_ios=300,4000", "--column=flash.write_amplification")
    succeed("compare", *TEXTBOOK, *load, *vary, "--out", tmp_path / "out")
    succeed("report", tmp_path / "out")
    plot = tmp_path / "out/plots/flash-write_amplification"
    assert "cautions): 300<" in plot.with_suffix(".svg").read_text()
    with plot.with_suffix(".csv").open() as table:
        assert ["waves" in row["caution"] for row in csv.DictReader(table)] == [True, False]
