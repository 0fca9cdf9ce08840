# SPDX-License-Identifier: MIT
"""The modern profiles. Expected figures are the measurements of Haas et al., "SSD-iq" (2025)."""

import pytest
from cli_support import sets, workload


def scaled(profile, spec, precondition, *settings):
    keys = sets("media.data=none", "ftl.capacity=8GiB", *settings)
    return workload(spec, f"--profile={profile}", f"--precondition={precondition}", *keys)


@pytest.mark.parametrize(
    ("profile", "settings", "iops", "amplification"),
    [
        ("micron-7450-max", ["ftl.spare=64.5%"], 313_000, 1.10),
        ("micron-7450-max", [], 159_400, 1.89),
        ("solidigm-d7-p5520", [], 120_500, 3.53),
    ],
)
def test_steady_random_writes(profile, settings, iops, amplification):
    result = scaled(profile, "rw=randwrite,iodepth=256,number_ios=600000", "steady", *settings)
    assert result["host"]["write"]["iops"] == pytest.approx(iops, rel=0.1)
    assert result["flash"]["write_amplification"] == pytest.approx(amplification, rel=0.1)


@pytest.mark.parametrize(
    ("profile", "mb_per_s", "light_us", "loaded_us", "loaded_p99_us"),
    [("micron-7450-max", 1459, 73, 97, 371), ("solidigm-d7-p5520", 2026, 72, 137, 413)],
)
def test_sequential_writes_and_read_latency(profile, mb_per_s, light_us, loaded_us, loaded_p99_us):
    writes = scaled(profile, "rw=write,bs=512k,iodepth=32,number_ios=4000", "none")["host"]["write"]
    assert writes["iops"] * 2**19 / 1e6 == pytest.approx(mb_per_s, rel=0.1)

    def reads(rate, mix):
        spec = f"rw=randrw,rate_process=poisson,number_ios=200000,rate_iops={rate},rwmixread={mix}"
        return scaled(profile, spec, "steady")["host"]["read"]["latency_ns"]

    assert reads(15_000, 33.7)["mean"] == pytest.approx(light_us * 1000, rel=0.1)
    loaded = reads(45_000, 11.9)
    assert loaded["mean"] == pytest.approx(loaded_us * 1000, rel=0.2)
    assert loaded["p99"] == pytest.approx(loaded_p99_us * 1000, rel=0.35)


@pytest.mark.parametrize(("profile", "program_us"), [("consumer-tlc", 390), ("consumer-qlc", 1860)])
def test_a_consumer_drive_outruns_its_dense_cells_only_within_its_cache(profile, program_us):
    dense_iops = 8 * 4 * 16 / 128 / (program_us * 1e-6)  # dies x planes x KiB, in 128 KiB writes

    def iops(size):
        spec = f"rw=write,bs=128k,iodepth=32,size={size}"
        return workload(spec, f"--profile={profile}")["host"]["write"]["iops"]

    assert iops("256m") > 2 * dense_iops and iops("8g") < dense_iops
