# SPDX-License-Identifier: MIT
"""fio in a guest sees what SSD-iq (Haas et al. 2025) measured on the real drives."""

import pytest
from guest.support import CHECKOUT, run, sets

pytestmark = pytest.mark.full

PROFILES = ("micron-7450-max", "solidigm-d7-p5520")
# For each figure: the tolerance, and the two drives' measurements.
MEASURED = {
    "sequential MB/s": (0.1, 1459, 2026),
    "steady IOPS": (0.1, 159_400, 120_500),
    "steady amplification": (0.1, 1.89, 3.53),
    "light write mean us": (0.1, 10, 9),
    "light read median us": (0.1, 65, 70),
    "loaded read mean us": (0.2, 97, 137),
    "loaded read p99 us": (0.35, 371, 413),
}


@pytest.mark.parametrize("profile", PROFILES)
def test_fio_is_within_the_tolerance_of_the_measurements(tmp_path, profile):
    drive = (f"--profile={profile}", *sets("ftl.capacity=8GiB", "media.data=none"))
    script = CHECKOUT / "examples/behaviour/calibrated.sh"
    # The profiles were fitted to latencies that already include the measuring host's time.
    done = run(tmp_path, *drive, "--precondition=steady", "--guest-speed=32", "--script", script)

    def fio(load, kind):
        return done.json(f"{load}.json")["jobs"][0 if kind == "read" else -1][kind]

    light, loaded = fio("loaded-10000", "read"), fio("loaded-40000", "read")
    assert {
        "sequential MB/s": fio("sequential", "write")["bw_bytes"] / 1e6,
        "steady IOPS": fio("steady", "write")["iops"],
        "steady amplification": done.json("steady-drive.json")["flash"]["write_amplification"],
        "light write mean us": fio("loaded-10000", "write")["lat_ns"]["mean"] / 1000,
        "light read median us": light["clat_ns"]["percentile"]["50.000000"] / 1000,
        "loaded read mean us": loaded["lat_ns"]["mean"] / 1000,
        "loaded read p99 us": loaded["clat_ns"]["percentile"]["99.000000"] / 1000,
    } == {
        name: pytest.approx(figures[PROFILES.index(profile)], rel=tolerance)
        for name, (tolerance, *figures) in MEASURED.items()
    }
