# SPDX-License-Identifier: MIT
"""Energy from the command line: comparisons, checks, recordings and the fitted profiles."""

import csv
import json

import pytest
from cli_support import TEXTBOOK, nvme_ftl, refusal, sets, succeed

from nvme_ftl.searches.scorecard import scoring

WRITES = (*TEXTBOOK, "--workload=rw=write,number_ios=100")
POWERED = sets("power.idle=1W", "power.program=1W")
SLEEPY = ("power.idle=1W", "power.cap_0=3W", "power.cap_1=2W", "power.sleep_1=5mW")


def test_a_comparison_has_energy_for_the_rows_that_have_power(tmp_path):
    """A hundred writes take 51 ms."""
    table = succeed("compare", *WRITES, "--vary=power.idle=0W,2W", "--out", tmp_path).stdout
    assert "joules" in table and "watts" in table
    rows = csv.DictReader((tmp_path / "compare.csv").open())
    assert [row["energy.joules"] for row in rows] == ["", "0.102"]
    asked = ("--column=energy.by_class.idle", "--out", tmp_path)
    assert "0.102" in succeed("compare", *WRITES, "--vary=power.idle=0W,2W", *asked).stdout
    lacking = nvme_ftl("compare", *WRITES, "--vary=nand.ways=1,2", *asked)
    assert lacking.returncode == 2 and "power.idle above 0" in lacking.stderr


def test_a_check_on_energy_needs_power_figures():
    """Each write takes 510 uJ of idle power, and 500 in the cells."""
    said = succeed("replay", *WRITES, *POWERED, "--expect=energy.joules<0.102").stdout
    assert "0.101 J at 1.98 W: idle 50.5%, host 49.5%" in said
    assert "power.idle above 0" in refusal("replay", *WRITES, "--expect=energy.watts<5")


def recording(folder, lines):
    """Two reads that find no data, and so take no time but that of waking."""
    times = ("power.sleep_1_exit_time=7ms", "host.link_rate=unlimited", "controller.command_time=0")
    keys = "".join(f"set {each}\n" for each in (*SLEEPY, *times))
    (folder / "recording").write_text(
        f"nvme-ftl-record 1\nseed 1\nprecondition none\n{keys}{lines}"
        "10 read 0 4096 -\n10 done 0 0\n"
        "500000000 read 0 4096 -\n507000000 done 1 7000000\n507000000 end 2\n"
    )
    return folder / "recording"


def test_a_recording_sets_states_on_any_drive_that_has_them(tmp_path):
    trace = recording(tmp_path, "0 apst 1 2 100\n5 power_state 1\n")
    result = json.loads(succeed("replay", trace, "--json").stdout)
    assert (result["power"]["state"], result["power"]["asleep_ns"]) == (1, 400_000_000 - 10)
    assert "no power state 1" in refusal("replay", trace, "--set=power.idle=0W")
    trace = recording(tmp_path, "0 apst 0 2 100\n")
    result = json.loads(succeed("replay", trace, "--json", "--set=power.idle=0W").stdout)
    assert result["host"]["read"]["latency_ns"]["max"] == 0
    assert "a power state" in refusal("replay", recording(tmp_path, "0 power_state 32\n"))


@pytest.mark.parametrize(
    ("drive", "start", "within"),
    [("samsung-980-pro", "Power of random", 0.1), ("intel-d7-p5510", "Writes under", 0.25)],
)
def test_the_fitted_profiles_keep_near_their_measurements(drive, start, within):
    (whole,) = scoring.choose([drive])
    sample = [each for each in whole.figures(False) if each.name.startswith(start)]
    rows, _ = scoring.score([whole._replace(figures=lambda _: iter(sample))], False, 2)
    assert len(rows) >= 3 and [row for row in rows if abs(row.error) > within] == []
