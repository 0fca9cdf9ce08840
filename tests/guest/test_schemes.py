# SPDX-License-Identifier: MIT
"""A guest feels what sets each family of schemes apart: map misses, and merges."""

import pytest
from guest.support import FIO, TEXTBOOK, nvme_ftl, run_on_each, sets

from nvme_ftl.results.fields import flatten

READ_NS = 50_000 + 10_000
WRITE_NS = 10_000 + 500_000
ERASE_NS = 3_000_000
PAGES = 64

FILLED = (*TEXTBOOK, "--precondition=fill")
CACHED_MAPS = {
    **{name: (*FILLED, *sets(f"ftl.scheme={name}")) for name in ("dftl", "cdftl", "fmmu")},
    "lsftl": (*FILLED, *sets("ftl.scheme=lsftl", "nand.partial_programs=4")),
}
FAST = (*FILLED, *sets("nand.blocks=64", "ftl.scheme=fast"))
PAPERS_DRIVE = ("--profile=vbp-fast", "--precondition=fill", *sets("nand.blocks=64"))
HYBRIDS = {
    "fast-random": FAST,
    "fast-sequential": FAST,
    "papers-fast-random": (*PAPERS_DRIVE, *sets("ftl.scheme=fast")),
    "papers-vbp-random": PAPERS_DRIVE,
}


@pytest.fixture(scope="module")
def cached_maps(tmp_path_factory):
    script = """
        for outcome in miss hit; do
            ftl-stats --reset $DRIVE
            dd if=$DRIVE of=/dev/null bs=4k count=1 skip=20011 iflag=direct
            ftl-stats --json $DRIVE > $outcome.json
        done
    """
    return run_on_each(tmp_path_factory.mktemp("cached-maps"), CACHED_MAPS, script)


@pytest.mark.parametrize("scheme", CACHED_MAPS)
@pytest.mark.parametrize(("outcome", "misses"), [("miss", 1), ("hit", 0)])
def test_a_miss_costs_one_more_flash_read_and_is_counted(cached_maps, scheme, outcome, misses):
    figures = cached_maps(scheme).json(f"{outcome}.json")
    assert (figures["map"]["misses"], figures["map"]["hits"]) == (misses, 1 - misses)
    assert (figures["flash"]["reads"], figures["flash"]["programs"]) == (1 + misses, 0)
    assert figures["host"]["read"]["latency_ns"]["total"] == (1 + misses) * READ_NS
    assert figures["host"]["read"]["causes_ns"]["map"] == misses * READ_NS


def test_the_log_page_has_the_maps_figures(cached_maps):
    figures = flatten(cached_maps("dftl").json("miss.json"))
    assert figures["map.time_ns.load"] == READ_NS
    assert figures["map.time_ns.update"] == figures["map.time_ns.gc"] == 0
    assert flatten(cached_maps("dftl").json("hit.json"))["map.hit_ratio"] == 1
    assert figures["map.ram_bytes"] > 0
    assert figures["utilisation.dies"] == pytest.approx(1 / 4)  # one of four, throughout
    assert figures["utilisation.channels"] == pytest.approx(10 / 60 / 2)
    assert figures["utilisation.link"] == figures["utilisation.controller"] == 0


@pytest.fixture(scope="module")
def hybrids(tmp_path_factory):
    script = f"""
        case $NAME in *random) rw=randwrite ;; *) rw=write ;; esac
        {FIO} --rw=$rw --io_size=24m --write_lat_log=fio > fio.json
        ftl-stats --json $DRIVE > counters.json
    """
    return run_on_each(tmp_path_factory.mktemp("hybrids"), HYBRIDS, script)


def latencies_ns(done):
    return sorted(int(line.split(",")[1]) for line in done.text("fio_lat.1.log").splitlines())


def test_random_writes_on_fast_stall_for_merges(hybrids):
    logged_ns = latencies_ns(hybrids("fast-random"))
    merges = hybrids("fast-random").json("counters.json")["merges"]
    full_merge_ns = PAGES * (READ_NS + WRITE_NS) + ERASE_NS
    assert logged_ns[len(logged_ns) // 2] < 2 * WRITE_NS
    assert logged_ns[-1] > 5 * full_merge_ns  # a log block holds pages of many logical blocks
    assert logged_ns[-1] == pytest.approx(merges["longest_stall_ns"], rel=0.05)
    assert merges["full"] > 10 * merges["switch"]


def test_sequential_writes_on_fast_are_nearly_all_switches(hybrids):
    merges = hybrids("fast-sequential").json("counters.json")["merges"]
    blocks_written = 24 * 256 // PAGES
    assert merges["switch"] >= 0.95 * blocks_written
    assert merges["partial"] + merges["full"] <= 0.05 * blocks_written
    assert latencies_ns(hybrids("fast-sequential"))[-1] < ERASE_NS + 2 * WRITE_NS


def test_vbp_fast_shortens_the_stalls(hybrids):
    fast_ns, vbp_ns = (latencies_ns(hybrids(f"papers-{name}-random")) for name in ("fast", "vbp"))
    assert vbp_ns[-1] < fast_ns[-1]
    assert sum(vbp_ns) < sum(fast_ns)


def test_a_drive_whose_merges_could_time_out_in_another_guest_gets_a_warning():
    # 512 full merges, each of 512 copies of 570 us, take 149 s. Our guest waits for an hour.
    drive = (*TEXTBOOK, *sets("ftl.scheme=fast", "nand.pages=512", "nand.blocks=32"))
    assert "warning: one write could wait 15" in nvme_ftl("describe", *drive).stderr
