# SPDX-License-Identifier: MIT
"""The slowest requests and the timeline, on cases worked out by hand."""

import itertools
import json

import pytest
from cli_support import CHECKOUT, TEXTBOOK, ascii_trace, refusal, sets, succeed

from nvme_ftl.support import units

US = 1000
MS = 1000 * US
CHAIN = "What it waited for, in order:"
DIE = "channel 0 way 0 die 0"

# One die with 6 blocks of 4 pages. The fill leaves pages 0-3, 4-7 and 8-11 in blocks 0, 1 and 2.
TINY = [
    *sets("nand.channels=1", "nand.ways=1", "nand.blocks=6", "nand.pages=4", "ftl.spare=50%"),
    "--precondition=fill",
]


def explained(folder, requests, *flags, count=1):
    text = ascii_trace(requests).encode()
    succeed("replay", *TEXTBOOK, "-", "--out", folder, *flags, stdin=text)
    done = succeed("explain", folder, f"--count={count}")
    return [" ".join(line.split()) for line in done.stdout.splitlines()], done.stderr


def writes(*pages):
    return [(index * 10 * MS, "w", page) for index, page in enumerate(pages)]


def test_the_erase_behind_the_slowest_read_is_named(tmp_path):
    """
    Four writes kill block 0. The fifth, at 40 ms, opens the last block but one, which starts GC.
    The erase follows that write's 510 us, and so runs from 40.51 to 43.51 ms.
    """
    lines, _ = explained(tmp_path, [*writes(0, 1, 2, 3, 4), (41 * MS, "r", 9)], *TINY)
    assert lines[2:9] == [
        "1. A read of 4 KiB at offset 36,864 arrived at 0.041000 s and took 2.57 ms:",
        "2.51 ms behind garbage collection, or waiting for it to free space",
        "50 us in the cells, for its own work",
        "10 us on the channel, for its own data",
        CHAIN,
        f"+0 ns for 2.51 ms {DIE} GC erased block 0 (begun earlier)",
        f"+2.51 ms for 60 us {DIE} its own read, of block 2 page 1",
    ]


def test_the_copies_behind_the_slowest_read_are_named(tmp_path):
    """Now block 0 keeps two live pages. GC reads both, for 60 us each, behind the fifth write."""
    lines, _ = explained(tmp_path, [*writes(0, 1, 4, 8, 0), (40 * MS + US, "r", 9)], *TINY)
    start = lines.index(CHAIN)
    assert lines[start + 1 : start + 4] == [
        f"+0 ns for 509 us {DIE} host I/O: 1 program (begun earlier)",
        f"+509 us for 120 us {DIE} GC copied pages: 2 reads",
        f"+629 us for 60 us {DIE} its own read, of block 2 page 1",
    ]


def test_a_merge_on_other_dies_is_part_of_the_chain(tmp_path):
    """
    BAST with one log. Blocks go to the two channels by turns, and the fill takes eight, so the log
    is on channel 0. The second write needs it, and logical block 0 is merged onto channel 1: a read
    of 60 us, then four programs of 510 us in a row. The two erases then go ahead of the write.
    """
    geometry = sets("nand.ways=1", "nand.blocks=8", "nand.pages=4", "ftl.spare=50%")
    scheme = sets("ftl.scheme=bast", "hybrid.log_blocks=1")
    lines, _ = explained(tmp_path, writes(1, 5), *geometry, *scheme, "--precondition=fill")
    assert lines[lines.index(CHAIN) + 1 :] == [
        "+0 ns for 2.1 ms 2 dies GC copied pages: 1 read, 4 programs",
        f"+2.1 ms for 6 ms {DIE} GC erased 2 blocks",
        f"+8.1 ms for 510 us {DIE} its own program, of block 5 page 0",
    ]


def test_a_miss_shows_its_translation_page_and_then_its_data(tmp_path):
    """The first read writes the cache's dirty lines back. The second only loads its own."""
    scheme = sets("ftl.scheme=dftl", "map.cache_size=64B")
    requests = [(0, "r", 0), (10 * MS, "r", 3)]
    lines, _ = explained(tmp_path, requests, *scheme, "--precondition=fill", count=2)
    load, read = lines[-2:]
    assert load.startswith("+0 ns for 60 us channel")
    assert load.endswith("translation pages, for its own map entry: 1 read")
    assert read == "+60 us for 60 us channel 1 way 1 die 0 its own read, of block 0 page 0"


def test_a_wait_for_the_bus_does_not_lead_the_chain_to_another_die(tmp_path):
    """
    Pages 0 and 2 share a channel. The read waits out a program until 510 us and senses until 560.
    A write to the other die has the bus from 555 to 565.
    """
    requests = [(0, "w", 4), (US, "r", 0), (555 * US, "w", 2)]
    lines, _ = explained(tmp_path, requests, "--precondition=fill")
    assert lines[lines.index(CHAIN) + 1 :][:2] == [
        f"+0 ns for 509 us {DIE} host I/O: 1 program (begun earlier)",
        f"+509 us for 65 us {DIE} its own read, of block 0 page 0",
    ]


def test_a_buffered_write_waits_for_the_program_that_frees_its_slot(tmp_path):
    """The buffer holds one page. Page 1 is on channel 1; page 0 never reaches flash in its time."""
    requests = [(0, "w", 1), (US, "w", 0)]
    lines, _ = explained(tmp_path, requests, *sets("buffer.size=4KiB", "buffer.hold=0%"))
    assert lines[lines.index(CHAIN) + 1 :] == [
        "+0 ns for 509 us channel 1 way 0 die 0 host I/O: 1 program (begun earlier)"
    ]


@pytest.mark.parametrize(
    "settings",
    [
        *(f"ftl.scheme={name}" for name in ("page", "dftl", "cdftl", "fmmu")),
        *(f"ftl.scheme={name}" for name in ("bast", "fast", "kast", "superblock", "vbp-fast")),
        "ftl.scheme=lsftl nand.partial_programs=3",
        "ftl.allocation=F buffer.size=64KiB gc.span=drive",
        "nand.planes=2 nand.multi_plane=on nand.copy_back=on ftl.allocation=F gc.span=die",
        "nand.erase_suspend=on nand.program_suspend=on",
        "nand.dies=2 nand.die_interleave=off",
        "controller.issue=in-order",
        "host.queue_depth=2 fault.program_failures=0.05%",
    ],
)
def test_a_chain_covers_its_request_from_arrival_to_completion(tmp_path, settings):
    """No chip shares a channel and only flash takes time, so some phase fills every instant."""
    drive = sets(
        "nand.ways=1", "nand.channels=4", "nand.pages=8", "nand.blocks=64", *settings.split()
    )
    load = "--workload=rw=randrw,iodepth=6,bssplit=1k/20:4k/60:16k/20,fsync=40,number_ios=3000"
    succeed("replay", *TEXTBOOK, *drive, "--precondition=fill", load, "--out", tmp_path)
    slowest = json.loads((tmp_path / "details.json").read_text())["slowest"]
    assert sum(not request["is_cut_short"] for request in slowest) >= len(slowest) / 2
    for request in slowest:
        first = request["phases"][0]
        covered_ns = request["arrival_ns"]
        if request["is_cut_short"]:
            covered_ns = max(first["start_ns"], first["reached_ns"])
        for phase in request["phases"]:
            assert max(phase["start_ns"], phase["reached_ns"]) == covered_ns, request["op"]
            covered_ns = phase["end_ns"]
        assert covered_ns == request["arrival_ns"] + request["latency_ns"]


def test_a_suspended_erase_is_shown_as_resumed(tmp_path):
    """The erase starts at 40.51 ms. The read has the die from 41.02 to 41.08, and a write waits."""
    requests = [*writes(0, 1, 2, 3, 4), (40_900 * US, "w", 5), (41 * MS, "r", 9)]
    lines, _ = explained(tmp_path, requests, *TINY, *sets("nand.erase_suspend=on"))
    assert lines[-4:-1] == [
        f"+0 ns for 120 us {DIE} GC erased block 0 (begun earlier)",
        f"+120 us for 60 us {DIE} host I/O: 1 read",
        f"+180 us for 2.51 ms {DIE} GC erased block 0 (resumed)",
    ]


def test_a_lone_write_through_the_buffer_is_traced_from_its_arrival(tmp_path):
    succeed("replay", "--workload=rw=write,bs=16m,number_ios=1", "--out", tmp_path)
    (request,) = json.loads((tmp_path / "details.json").read_text())["slowest"]
    assert request["phases"]
    assert not request["is_cut_short"]


def test_a_wait_for_recovery_is_named(tmp_path):
    image = CHECKOUT / "tests/core/image/format-1-page-cut.img"
    load = ("--workload=rw=read,number_ios=1", "--out", tmp_path, "--json")
    result = json.loads(succeed("replay", "--image", image, "--throw-away", *load).stdout)
    lines = [" ".join(line.split()) for line in succeed("explain", tmp_path).stdout.splitlines()]
    length = units.duration(result["recovery"]["ns"])
    assert lines[lines.index(CHAIN) + 1] == f"+0 ns for {length} … recovery after a power cut"


def test_the_slowest_are_kept_with_their_work_however_early_they_came(tmp_path):
    """Twelve reads of one page queue 60 us apart. Many lone ones then wrap the log of phases."""
    queue = [(0, "r", 0)] * 12 + [(index * MS, "r", 0) for index in range(1, 70_000)]
    explained(tmp_path, queue, "--exact-times")
    slowest = json.loads((tmp_path / "details.json").read_text())["slowest"]
    assert [each["latency_ns"] for each in slowest] == [60 * US * n for n in range(12, 2, -1)]
    assert [phase["own"] for phase in slowest[0]["phases"]] == [False] * 22 + [True] * 2
    assert slowest[0]["phases"][-1]["end_ns"] == 720 * US


def test_the_timeline_has_the_windows_work_by_channel_and_die(tmp_path):
    """Pages 0 and 2 are on the two dies of channel 0, and share its bus."""
    requests = [(0, "w", 1), (10 * MS, "w", 0), (10 * MS, "w", 2), (20 * MS, "w", 1)]
    _, notes = explained(tmp_path, requests)
    assert "--timeline 9000us,11520us" in notes
    explained(tmp_path, requests, "--timeline=9000us,11.52ms")
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    names = {
        (e["name"], e["pid"], e["tid"]): e["args"]["name"][1:-1] for e in events if e["ph"] == "M"
    }
    assert sorted(
        (
            names["process_name", e["pid"], 0],
            names["thread_name", e["pid"], e["tid"]],
            e["ts"],
            e["dur"],
        )
        for e in events
        if e["ph"] == "X"
    ) == [
        ("channel 0", "bus", 10_000, 10),
        ("channel 0", "bus", 10_010, 10),
        ("channel 0", "way 0 die 0", 10_010, 500),
        ("channel 0", "way 1 die 0", 10_020, 500),
    ]


def test_a_busy_timeline_never_overlaps_on_a_track_and_changes_no_result(tmp_path):
    load = ["replay", "--precondition=fill", "--workload=rw=randrw,iodepth=32,number_ios=150000"]
    observed = succeed(*load, "--json", "--out", tmp_path, "--timeline=1s,1.05s")
    assert observed.stdout == succeed(*load, "--json").stdout
    succeed("explain", tmp_path)
    events = json.loads((tmp_path / "timeline.json").read_text())["traceEvents"]
    spans = sorted((e["tid"], e["ts"], e["dur"]) for e in events if e["ph"] == "X")
    assert len({span[0] for span in spans}) == 4 + 8
    for (track, start, length), (next_track, next_start, _) in itertools.pairwise(spans):
        assert track != next_track or start + length <= next_start + 1e-4


@pytest.mark.parametrize("window", ["5ms", "2ms,1ms", "0,0us", "1ms,2ms,3ms"])
def test_a_window_must_be_two_rising_times(window):
    assert "two rising times" in refusal("replay", "--workload=rw=read", f"--timeline={window}")


def test_a_window_past_the_end_gets_a_warning_and_no_file(tmp_path):
    _, notes = explained(tmp_path, writes(0), "--timeline=1s,2s")
    assert "no flash work fell in the --timeline window; the run lasted 510 us" in notes
    assert not (tmp_path / "timeline.json").exists()
