# SPDX-License-Identifier: MIT
"""The modern profiles. Expected figures are the measurements of Haas et al., "SSD-iq" (2025)."""

import pytest
from cli_support import sets, succeed, workload


def scaled(profile, spec, precondition, *settings):
    capacity = [] if any("capacity" in each for each in settings) else ["ftl.capacity=8GiB"]
    keys = sets("media.data=none", *capacity, *settings)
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


@pytest.mark.full
def test_zipf_writes_amplify_less_than_uniform_ones_on_the_p5520():
    spec = "rw=randwrite,iodepth=256,random_distribution=zipf:0.8,number_ios=8400000"
    last = scaled("solidigm-d7-p5520", spec, "fill")["trend"]["quarter4"]
    assert last["write_amplification"] == pytest.approx(3.36, rel=0.05)


@pytest.mark.full
def test_the_7450_with_less_spare_has_the_rating_of_the_7450_pro():
    spec = "rw=randwrite,iodepth=256,number_ios=300000"
    result = scaled("micron-7450-max", spec, "steady", "ftl.spare=15%")
    assert result["host"]["write"]["iops"] == pytest.approx(85_000, rel=0.05)


@pytest.mark.parametrize(
    ("settings", "pages"),
    [
        ([], 2112),
        (["ftl.capacity=1600GB"], 2112),
        (["ftl.capacity=100GB"], 2112 // 8),
        (["ftl.capacity=8GiB"], 24),  # 22.7, in whole word lines of 3
        (["ftl.capacity=1GiB"], 12),
        (["ftl.capacity=100GB", "nand.pages=64"], 64),
    ],
)
def test_blocks_shrink_with_the_capacity_and_only_once(tmp_path, settings, pages):
    printed = succeed("describe", "--profile=micron-7450-max", *sets(*settings)).stdout
    assert f"\npages = {pages}\n" in printed
    (tmp_path / "again.ini").write_text(printed)
    again = succeed("describe", "--profile", tmp_path / "again.ini").stdout
    assert again.partition("[nand]")[2] == printed.partition("[nand]")[2]


def test_an_image_from_before_blocks_were_scaled_keeps_its_own(tmp_path):
    drive = ("--profile=micron-7450-max", "--set=ftl.capacity=8GiB", "--image", tmp_path / "a.img")
    workload("rw=write,number_ios=9", *drive, "--set=nand.pages=12")
    assert workload("rw=read,number_ios=9", *drive)["drive"]["nand.pages"] == 12


@pytest.mark.parametrize(
    ("size", "depth", "iops"),
    [("4k", 4, 58_102), ("4k", 64, 573_509), ("8k", 4, 35_539), ("64k", 4, 20_827)],
)
def test_the_980_pro_reads_at_depths_left_out_of_its_fit(size, depth, iops):
    """Measured by @Large Research for ICPE 2024."""
    spec = f"rw=randread,bs={size},iodepth={depth},number_ios=20000"
    read = scaled("samsung-980-pro", spec, "fill", "ftl.capacity=2GiB")["host"]["read"]
    assert read["iops"] == pytest.approx(iops, rel=0.15)


def test_the_980_pros_cache_takes_113_thousandths_of_it_at_4_gb_a_second():
    def seconds(megabytes):
        spec = f"rw=write,bs=1m,iodepth=4,number_ios={megabytes * 10**6 // 2**20}"
        return scaled("samsung-980-pro", spec, "none", "ftl.capacity=20GB")["virtual_ns"] / 1e9

    within, beyond = 20 * 113 * 85 // 100, 20 * 113 * 115 // 100
    assert within / seconds(within) == pytest.approx(4000, rel=0.05)
    assert 2000 / (seconds(beyond + 2000) - seconds(beyond)) == pytest.approx(1500, rel=0.15)
