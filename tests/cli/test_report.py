# SPDX-License-Identifier: MIT
"""details.json, and the page made from it."""

import csv
import html
import json
import re
import subprocess

import pytest
from cli_support import READ_NS, TEXTBOOK, WRITE_NS, ascii_trace, nvme_ftl, refusal, succeed

from nvme_ftl.results.report import distributions

UNDER_GC = ["--precondition=fill", "--workload=rw=randrw,iodepth=8,number_ios=60000"]
HOSTILE = "=<script>document.title='x'<\\script>\"$^$&"

# Reports what a browser made of the page in a frame.
PROBE = """<iframe src="report.html" width="%d" onload="
const page = this.contentDocument;
document.body.textContent = JSON.stringify({
    widths: [...page.images].map(image => image.naturalWidth),
    headings: [...page.querySelectorAll('h2')].map(heading => heading.textContent),
    scripts: page.scripts.length, text: page.body.innerText,
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth})"></iframe>"""


def in_browser(report, scratch, width):
    """The page is shown from an empty folder, so it must hold all that it needs."""
    scratch.mkdir()
    (scratch / "report.html").write_bytes(report.read_bytes())
    (scratch / "probe.html").write_text(PROBE % width)
    flags = ["--headless", "--no-sandbox", "--disable-gpu", "--allow-file-access-from-files"]
    flags += ["--disable-background-networking", f"--user-data-dir={scratch}/user", "--dump-dom"]
    command = ["chromium", *flags, (scratch / "probe.html").as_uri()]
    shown = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True)
    return json.loads(html.unescape(re.search("<body>(.*)</body>", shown.stdout, re.S)[1]))


def replayed(folder, *arguments, **options):
    succeed("replay", *TEXTBOOK, "--out", folder, *arguments, **options)
    return [json.loads((folder / f"{name}.json").read_text()) for name in ("result", "details")]


def rows(path):
    with path.open() as file:
        return list(csv.DictReader(file))


def test_details_of_two_requests(tmp_path):
    """A write, and its read 10 ms later. 10.06 ms needs steps of 20 us, to fit in 512."""
    text = ascii_trace([(0, "w", 0), (10**7, "r", 0)])
    _, details = replayed(tmp_path, "-", stdin=text.encode())
    series = details["series"]
    assert (series["step_ns"], series["length_ns"]) == (20_000, 10**7 + READ_NS)
    seen = [
        (index, kind, step[kind]["max_latency_ns"])
        for index, step in enumerate(series["steps"])
        for kind in ("read", "write")
        if step[kind]["requests"]
    ]
    assert seen == [(25, "write", WRITE_NS), (502, "read", READ_NS)]
    assert [die["busy_ns"]["host"] for die in details["dies"]] == [WRITE_NS + READ_NS, 0, 0, 0]
    assert details["wear"] == [[0, 1024]]


def test_details_add_up_to_the_result(tmp_path):
    result, details = replayed(tmp_path, *UNDER_GC)
    steps = details["series"]["steps"]
    assert 256 < len(steps) <= 512
    for kind in ("read", "write"):
        figures, bands = result["host"][kind], details["latency"][kind]["bands"]
        assert sum(step[kind]["requests"] for step in steps) == figures["requests"]
        assert sum(step[kind]["latency_ns"] for step in steps) == figures["latency_ns"]["total"]
        assert sum(band["causes_ns"]["gc"] for band in bands) == figures["causes_ns"]["gc"] > 0
        assert [0.99, figures["latency_ns"]["p99"]] in details["latency"][kind]["percentiles"]
    assert sum(step["programs"] for step in steps) == pytest.approx(result["flash"]["programs"])
    gc_ns = sum(die["busy_ns"]["gc"] for die in details["dies"])
    assert sum(step["gc_busy_ns"] for step in steps) == pytest.approx(gc_ns)
    assert sum(erases * blocks for erases, blocks in details["wear"]) == result["flash"]["erases"]


def test_the_tails_causes_are_those_of_the_slowest_bands():
    bands = [
        {"requests": 995, "causes_ns": {"cell": 995 * 50, "gc": 0}},
        {"requests": 5, "causes_ns": {"cell": 5 * 50, "gc": 5 * 3000}},
    ]
    assert distributions.tail_causes(bands, 0.01) == pytest.approx({"cell": 50, "gc": 1500})
    assert distributions.tail_causes(bands, 1) == pytest.approx({"cell": 50, "gc": 15})


def test_a_runs_page_shows_in_a_browser(tmp_path):
    folder = tmp_path / HOSTILE
    result, _ = replayed(folder, *UNDER_GC)
    assert succeed("report", folder).stdout == f"{folder}/report.html\n"
    page = in_browser(folder / "report.html", tmp_path / "view", width=400)
    assert len(page["widths"]) == 7 and min(page["widths"]) > 500
    assert {"IOPS", "Percentiles", "Busy time by die", "Wear"} < set(page["headings"])
    assert HOSTILE in page["text"] and (page["scripts"], page["overflow"]) == (0, 0)

    assert (folder / "plots/iops.png").read_bytes().startswith(b"\x89PNG")
    writes = sum(
        float(row["write_iops"]) * (int(row["end_ns"]) - int(row["start_ns"])) / 1e9
        for row in rows(folder / "plots/iops.csv")
    )
    assert writes == pytest.approx(result["host"]["write"]["requests"])


def test_a_comparisons_page_keeps_names_as_text(tmp_path):
    (tmp_path / HOSTILE).write_text(ascii_trace([(0, "w", 0)]))
    sweep = [HOSTILE, f"--vary=trace={HOSTILE},missing", "--out=sweep"]
    assert nvme_ftl("compare", *TEXTBOOK, *sweep, cwd=tmp_path).returncode == 1
    succeed("report", tmp_path / "sweep")
    page = in_browser(tmp_path / "sweep/report.html", tmp_path / "view", width=1000)
    assert HOSTILE in page["text"] and "missing failed" in page["text"] and page["scripts"] == 0
    assert page["widths"] and min(page["widths"]) > 500
    assert rows(tmp_path / "sweep/plots/host-write-latency_ns-mean.csv") == [
        {"trace": f"'{HOSTILE}", "host.write.latency_ns.mean": "510000.0"}
    ]


def test_a_comparisons_page_gives_changes_as_its_table_does(tmp_path):
    # A write is 10 us on the bus and its program: 510, 765 and 10,200 us.
    sweep = ["--vary=nand.program_time=500us,755us,10190us", "--workload=rw=write,number_ios=1"]
    printed = succeed("compare", *TEXTBOOK, *sweep, "--out", tmp_path / "sweep").stdout
    succeed("report", tmp_path / "sweep")
    page = in_browser(tmp_path / "sweep/report.html", tmp_path / "view", width=1000)
    for text in (printed, page["text"]):
        assert re.search(r"765 us\s+\+50\.0%", text) and re.search(r"10\.2 ms\s+x20\b", text)


@pytest.mark.parametrize("load", ["rw=trim,number_ios=1", "rw=read,number_ios=1"])
def test_a_run_of_next_to_nothing_has_a_page(tmp_path, load):
    replayed(tmp_path, "--workload", load)
    assert "Warning" not in succeed("report", tmp_path).stderr
    assert "Wear" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("command", ["report", "explain"])
def test_what_is_not_a_result_is_refused_by_name(tmp_path, command):
    assert f"{tmp_path}/none is not a folder" in refusal(command, tmp_path / "none")
    assert f"{tmp_path} holds no result.json" in refusal(command, tmp_path)
    replayed(tmp_path, "--workload=rw=write,number_ios=1")
    details = tmp_path / "details.json"
    for text, cause in [
        (details.read_text()[:100], "details.json is damaged"),
        ('{"format": 2}', "newer version"),
        ('{"format": 1}', "not as a run leaves them"),
    ]:
        details.write_text(text)
        assert cause in refusal(command, tmp_path)
    details.unlink()
    assert "no details.json" in refusal(command, tmp_path)


def plotted(folder, name):
    return list(csv.DictReader((folder / f"plots/{name}.csv").read_text().splitlines()))


def test_rows_whose_settings_end_alike_keep_a_curve_each(tmp_path):
    traces = [tmp_path / name / ("long" * 20) for name in "ab"]
    for trace in traces:
        trace.parent.mkdir()
        trace.write_text(ascii_trace([(0, "w", 0)]))
    varied = ("--vary=seed=1,2", f"--vary=trace={traces[0]},{traces[1]}")
    succeed("compare", *TEXTBOOK, *varied, "--out", tmp_path / "out")
    succeed("report", tmp_path / "out")
    assert len({row["series"] for row in plotted(tmp_path / "out", "write-percentiles")}) == 4


def test_a_row_without_reads_has_no_read_latency_to_win_with(tmp_path):
    field = "host.read.latency_ns.p99"
    flags = ("--workload=number_ios=4", "--vary=workload.rw=read,write", f"--pareto=min:{field}")
    done = succeed("compare", *TEXTBOOK, "--precondition=fill", *flags, "--out", tmp_path, "--json")
    assert [run["pareto_rank"] for run in json.loads(done.stdout)["runs"]] == [0, None]
    succeed("report", tmp_path)
    assert [row[field] for row in plotted(tmp_path, field.replace(".", "-"))] == [str(READ_NS)]


def test_programs_that_the_buffer_put_off_are_not_plotted_as_amplification(tmp_path):
    """Each burst is written out when the drive is idle, and a lone page follows it."""
    bursts = [
        (4 * 10**9 * burst + 2 * 10**9 * (page == 200), "w", 256 * burst + page)
        for burst in range(8)
        for page in range(201)
    ]
    flags = ("--set=buffer.size=1MiB", "--set=buffer.hold=100%", "--out", tmp_path)
    succeed("replay", *TEXTBOOK, "-", *flags, stdin=ascii_trace(bursts).encode())
    succeed("report", tmp_path)
    assert all(0.8 < float(row["write_amplification"]) <= 1 for row in plotted(tmp_path, "space"))


def test_a_bursts_programs_stay_in_its_step_when_a_long_rest_follows(tmp_path):
    burst = [(0, "w", page) for page in range(100)]
    trace = ascii_trace([*burst, (10**12, "w", 0)]).encode()
    succeed("replay", *TEXTBOOK, "-", "--out", tmp_path, stdin=trace)
    steps = json.loads((tmp_path / "details.json").read_text())["series"]["steps"]
    assert steps[0]["programs"] == pytest.approx(100, abs=0.01)


def test_a_folder_never_mixes_the_files_of_two_runs(tmp_path):
    def files():
        return {path.name for path in tmp_path.rglob("*") if path.is_file()}

    replay = ("replay", *TEXTBOOK, "--out", tmp_path)
    succeed(*replay, "--workload=rw=write,number_ios=9", "--timeline=0.0s,1ms")
    succeed("explain", tmp_path)
    succeed("report", tmp_path)
    (tmp_path / "notes").touch()
    before = files()
    assert {"timeline.json", "report.html", "iops.png"} < before
    refusal(*replay, "--workload=rw=wrong")
    assert files() == before
    succeed(*replay, "--workload=rw=trim,number_ios=1")
    assert files() == {"notes", "result.json", "details.json", ".nvme-ftl-files.json"}
    one_write = ascii_trace([(0, "w", 0)]).encode()
    assert nvme_ftl(*replay, "-", "--until-settled", "--loop=2", stdin=one_write).returncode == 1
    assert files() == {"notes"}
    (tmp_path / "console.log").touch()
    assert "a guest's run" in refusal(*replay, "--workload=rw=write,number_ios=1")
