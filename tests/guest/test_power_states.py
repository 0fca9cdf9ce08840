# SPDX-License-Identifier: MIT
"""Power states, APST and temperature, as Linux and nvme-cli meet them."""

import csv

import pytest
from guest.support import FIO, TEXTBOOK, nvme_ftl, run_script, sets

# Its 4 planes and 2 channels make a peak of 5.4 W. A write takes 502 uJ, and a read 60 us.
DRIVE = sets(
    *("power.idle=1W", "power.read=500mW", "power.program=1W", "power.channel=200mW"),
    *("power.cap_0=6W", "power.cap_1=2.1W", "power.sleep_1=5mW"),
    *("power.sleep_1_entry_time=500us", "power.sleep_1_exit_time=9ms"),
    *("thermal.rise_per_watt=10C", "thermal.time_constant=500ms"),
    *("thermal.throttle=55C", "thermal.warning=50C", "ftl.allocation=F"),
)
WRITE = f"{FIO} --rw=write --bs=64k --iodepth=4"
SCRIPT = f"""
nvme id-ctrl /dev/nvme0 -o json > id.json
nvme get-feature /dev/nvme0 -f 0x0c -H > apst.txt
nvme set-feature /dev/nvme0 -f 2 -V 3 2> refusal.txt || :

ftl-stats --phase capped
nvme set-feature /dev/nvme0 -f 2 -V 1
nvme get-feature /dev/nvme0 -f 2 > capped.txt
{WRITE} --size=4m > capped.json

ftl-stats --phase rested
sleep 1
nvme get-feature /dev/nvme0 -f 2 > asleep.txt
cat /sys/class/nvme/nvme0/hwmon*/temp1_input > cool.txt
dd if=/dev/nvme0n1 of=/dev/null bs=4k count=2 iflag=direct status=none
nvme set-feature /dev/nvme0 -f 2 -V 0

ftl-stats --phase warming
{WRITE} --size=24m > warming.json
ftl-stats --phase hot
{WRITE} --size=24m --offset=24m --write_bw_log=hot --log_avg_msec=250 > hot.json &
sleep 1.3
cat /sys/class/nvme/nvme0/hwmon*/temp1_input > hot.txt
nvme smart-log /dev/nvme0 -o json > smart.json
wait
"""


@pytest.fixture(scope="module", name="ran")
def fixture_ran(tmp_path_factory):
    folder = tmp_path_factory.mktemp("power")
    return run_script(folder, SCRIPT, *TEXTBOOK, *DRIVE, "--record")


def test_identify_lists_the_states_and_linux_sets_apst(ran):
    controller = ran.json("id.json")
    assert [controller[name] for name in ("npss", "apsta", "wctemp", "cctemp")] == [2, 1, 323, 358]
    fields = ("max_power", "max_power_scale", "non-operational_state", "entry_lat", "exit_lat")
    states = [[state[name] for name in fields] for state in controller["psds"]]
    assert states == [[600, 0, 0, 0, 0], [210, 0, 0, 0, 0], [50, 1, 1, 500, 9000]]
    assert "Enabled" in ran.text("apst.txt") and "(ITPT): 100 ms" in ran.text("apst.txt")
    assert "Invalid Field" in ran.text("refusal.txt")


def test_set_feature_changes_the_cap(ran):
    """1.1 W of the 4.4 above idle lets one plane of the four program, for 500 us a page."""
    assert "value:0x00000001" in ran.text("capped.txt")
    rate = ran.json("capped.json")["jobs"][0]["write"]["bw_bytes"]
    assert rate == pytest.approx(4096 / 500e-6, rel=0.04)


def test_an_idle_drives_first_read_pays_its_exit_latency(ran):
    assert "value:0x00000002" in ran.text("asleep.txt")
    latency = ran.result["phases"]["rested"]["host"]["read"]["latency_ns"]
    assert (latency["min"], latency["max"]) == (60_000, 9_060_000)
    told = " ".join(nvme_ftl("explain", ran.folder).stdout.split())
    assert "9 ms waking the drive from power state 2" in told and "a wait for power" in told


def test_a_long_write_heats_the_drive_until_it_throttles(ran):
    """At 55 C the drive sheds 3 W, of which 2 are left for writes."""
    assert int(ran.text("cool.txt")) < 30_000
    assert int(ran.text("hot.txt")) == pytest.approx(55_000, abs=1000)
    smart = ran.json("smart.json")
    assert smart["temperature"] == pytest.approx(328, abs=1) and smart["critical_warning"] == 2
    last_kib_s = int(ran.text("hot_bw.1.log").splitlines()[-2].split(",")[1])
    assert last_kib_s == pytest.approx(4 * 2 / 502e-6, rel=0.04)


@pytest.mark.full
def test_the_report_shows_each(ran):
    assert nvme_ftl("report", ran.folder).returncode == 0
    power, heat = (
        list(csv.DictReader(next(ran.folder.rglob(f"{name}.csv")).open()))
        for name in ("power", "temperature")
    )
    assert {row["state"] for row in power} == {"0", "1"}
    assert max(float(row["asleep_share"]) for row in power) > 0.8
    assert max(float(row["throttled_share"]) for row in heat) > 0.99


def test_the_recording_replays_the_changes_of_state(ran):
    assert ran.is_replayed_by(nvme_ftl("replay", ran.folder / "recording.txt", "--json"))
