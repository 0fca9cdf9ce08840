# SPDX-License-Identifier: MIT
"""An application's own figures, beside the drive's."""

import csv

import pytest
from guest.support import CASES, SMALL, nvme_ftl, run_script, write

from nvme_ftl.results import metrics
from nvme_ftl.support.errors import BadInput

SCRIPT = """
    dd if=/dev/zero of=/dev/nvme0n1 bs=4k count=$BLOCKS oflag=direct
    echo "{\\"twice\\": $((2 * BLOCKS)), \\"<b>wait_ns\\": 1500}" > "$OUT/metrics.json"
"""


@pytest.mark.full
def test_a_sweep_of_a_variable_shows_metrics_in_its_table_files_and_report(tmp_path):
    flags = (*SMALL, "--script", write(tmp_path, "script", SCRIPT), "--vary=env.BLOCKS=2,3")
    done = nvme_ftl("compare", *flags, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    heading, _, second, *_ = done.stdout.splitlines()
    assert heading.split()[:5] == [
        "env.BLOCKS",
        "metrics.twice",
        "metrics.<b>wait_ns",
        "write",
        "IOPS",
    ]
    assert second.split()[:5] == ["3", "6", "+50.0%", "1.5", "us"]
    with (tmp_path / "out/compare.csv").open() as file:
        rows = [(row["metrics.twice"], row["host.write.requests"]) for row in csv.DictReader(file)]
    assert rows == [("4", "2"), ("6", "3")]

    assert nvme_ftl("report", tmp_path / "out").returncode == 0
    page = (tmp_path / "out/report.html").read_text()
    assert ("metrics.&lt;b&gt;wait_ns" in page, "<b>wait" in page) == (True, False)

    again = nvme_ftl("compare", *flags, "--out", tmp_path / "out", "--column=metrics.twyce")
    assert "2 of 2 runs are already done" in again.stderr
    assert (again.returncode, "no run has metrics.twyce" in again.stderr) == (2, True)


def test_checks_see_metrics_and_fail_on_one_that_is_missing(tmp_path):
    checks = [f"--expect=metrics.{check}" for check in ("twice == 4", "twice > -1", "absent < 9")]
    done = run_script(tmp_path, SCRIPT, *SMALL, "--env=BLOCKS=2", *checks, status=1)
    assert done.result["metrics"] == {"twice": 4, "<b>wait_ns": 1500}
    assert "2 of 3 checks passed" in done.process.stderr
    assert "FAILED metrics.absent < 9: $OUT/metrics.json gave only twice" in done.process.stderr


def test_bad_metrics_fail_the_run_which_keeps_the_drives_result(tmp_path):
    done = run_script(tmp_path, """echo '{"tps": }' > metrics.json""", *SMALL, status=2)
    assert "guest/metrics.json must be a flat object of numbers" in done.process.stderr
    assert "metrics" not in done.result


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "line 1 column 1"),
        ("[1]", "it is no object"),
        ('{"a": {"b": 1}}', "'a' is {"),
        ('{"a": "1"}', "'a' is \"1\""),
        ('{"a": true}', "'a' is true"),
        ('{"a": NaN}', "'a' is NaN"),
        ('{"a": 1e999}', "'a' is Infinity"),
        ('{"a": 1, "a": 2}', "'a' twice"),
        ('{"a\\n": 1}', "is no name"),
    ],
)
def test_what_is_wrong_with_metrics_is_named(tmp_path, text, cause):
    with pytest.raises(BadInput) as refusal:
        metrics.read(write(tmp_path, "metrics.json", text))
    assert cause in str(refusal.value)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--workload=rw=read --vary=env.A=1", "needs a command, --fio or --script"),
        ("--workload=rw=read --vary=seed=1 --env=A=1", "--env needs --fio or --script"),
        ("--fio=randread --vary=env.A=1,2", "never names ${A}"),
        ("--fio=randread --vary=env.A=1 --env=A=2", "would have no effect"),
        ("--fio=randread --vary=filesystem=zfs", "not one of ext4, xfs, btrfs, f2fs"),
        ("--fio=absent-second-drive.fio --vary=seed=1", "/dev/nvme1n1"),
    ],
)
def test_a_sweep_that_could_not_mean_what_it_says_is_refused(flags, message):
    done = nvme_ftl("compare", *flags.split(), cwd=CASES)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
