# SPDX-License-Identifier: MIT
"""The runs behind the manual's pictures: an SLC cache, suspension, and trim."""

import statistics

import behaviour
import pytest

DIES, PLANES, PAGE_BYTES = 8, 2, 16 * 1024  # of the default profile
ERASE_NS = 3_000_000


def die_bound_mb_s(program_us):
    """Each die programs both of its planes at once, after their transfers of 18 KiB at 1.6 GB/s."""
    return DIES * PLANES * PAGE_BYTES / (program_us + PLANES * 18 * 1024 / 1600)


def test_sequential_writes_drop_when_the_slc_cache_fills_and_recover_after_a_rest(tmp_path):
    out = behaviour.measure("slc-cache", tmp_path)
    # The cache is 18 blocks x 21 pages in each plane: 94.5 MiB, or 11.8 slices of 8 MiB.
    for burst in (0, 1):
        rates = behaviour.burst_rates_mb_s(out, burst)
        assert rates[1:11] == pytest.approx([die_bound_mb_s(200)] * 10, rel=0.02)
        assert max(rates[13:]) <= 1.02 * die_bound_mb_s(1200)


@pytest.mark.full  # tests/core/nand/modern_cells.c has the mechanism
def test_suspension_cuts_the_read_tail_under_writes(tmp_path):
    out = behaviour.measure("suspension", tmp_path)
    plain_ns, suspending_ns = (behaviour.read_latencies_ns(out, index) for index in (0, 1))
    assert min(len(plain_ns), len(suspending_ns)) > 9000  # 5,000 a second, for 2 s
    assert statistics.quantiles(plain_ns, n=1000)[-1] > ERASE_NS / 2  # some wait out an erase
    assert suspending_ns[-1] < ERASE_NS / 3  # none does


@pytest.mark.full  # tests/core/host/requests.c has the mechanism
def test_trimming_half_the_drive_lowers_write_amplification(tmp_path):
    out = behaviour.measure("trim", tmp_path)
    kept, trimmed = (behaviour.amplifications(out, index) for index in (0, 1))
    # FIFO's theory: x = exp((x - 1) / u) and 1 / (1 - x). With 37.5% in use that is 1.098, and with
    # 75% it is 2.2. Greedy is a little better, and the free blocks in reserve a little worse.
    assert trimmed[-1] == pytest.approx(1.098, rel=0.03)
    assert kept[0] == pytest.approx(2.2, rel=0.05)
    assert max(trimmed) < min(kept)
