# SPDX-License-Identifier: MIT
"""Job files with no guest. tests/guest/test_fio_words.py holds the same to fio itself."""

import csv
import json
from collections import Counter

import pytest
from cli_support import CAPACITY, PAGE, READ_NS, TEXTBOOK, WRITE_NS, refusal, sets, succeed

pytestmark = pytest.mark.parser

GLOBAL = "[global]\ndirect=1\nioengine=io_uring\n"
MS = 10**6


@pytest.fixture
def job(tmp_path):
    def write(words, head=GLOBAL + "[job]\n"):
        (tmp_path / "job.fio").write_text(head + words.replace(" ", "\n"))
        return "--fio", tmp_path / "job.fio"

    return write


@pytest.fixture
def play(job, tmp_path):
    """Returns the result, and each request as (arrival, flow, op, offset, size), by arrival."""

    def run(words, *flags):
        log = tmp_path / "log.csv"
        done = succeed("replay", *TEXTBOOK, *job(words), *flags, "--json", "--log-requests", log)
        with log.open() as file:
            rows = [
                (int(t), f, op, int(at), int(size))
                for t, f, op, at, size, *_ in [*csv.reader(file)][1:]
            ]
        return json.loads(done.stdout), sorted(rows, key=lambda row: row[0])

    return run


def offsets(rows):
    return [row[3] for row in rows]


@pytest.mark.parametrize("blocks", [1, 64, 4096, 4161])
def test_the_random_map_touches_each_block_once_a_loop(play, blocks):
    touched = offsets(play(f"rw=randread size={blocks * PAGE} loops=2")[1])
    assert sorted(touched[:blocks]) == list(range(0, blocks * PAGE, PAGE))
    assert touched[blocks:] == touched[:blocks]  # randrepeat


def test_the_map_keeps_mixed_sizes_apart_and_can_be_left_out(play):
    rows = play("rw=randread size=4m bsrange=4k-32k")[1]
    touched = [at + step for *_, at, size in rows for step in range(0, size, PAGE)]
    assert len(set(touched)) == len(touched) > 1024 - 8
    distinct = len(set(offsets(play("rw=randread size=16m norandommap")[1])))
    assert distinct / 4096 == pytest.approx(1 - 1 / 2.71828, abs=0.02)


def test_clones_take_their_offsets_and_are_one_flow(play):
    result, rows = play("rw=write numjobs=3 size=8k offset=1m offset_increment=25% [other] size=4k")
    starts = [2**20 + clone * CAPACITY // 4 for clone in range(3)]
    assert sorted(at for _, flow, _, at, _ in rows if flow == "job") == [
        start + step for start in starts for step in (0, PAGE)
    ]
    assert list(result["flows"]) == ["job", "other"]


@pytest.mark.parametrize(("io_size", "requests"), [("100%", 16), ("96k", 24)])
def test_io_size_passes_size_only_in_bytes(play, io_size, requests):
    assert len(play(f"rw=randwrite norandommap size=64k io_size={io_size}")[1]) == requests


def test_each_direction_has_its_sizes(play):
    rows = play(
        "rw=randrw bs=4k,64k number_ios=200 "
        "[split] rw=randrw bssplit=512/100,8k/50:16k/50 number_ios=200"
    )[1]
    assert {(flow, op, size) for _, flow, op, _, size in rows} == {
        ("job", "read", 4096),
        ("job", "write", 65536),
        ("split", "read", 512),
        ("split", "write", 8192),
        ("split", "write", 16384),
    }


def test_a_synchronous_engine_has_depth_1(job):
    done = succeed(
        "replay",
        *TEXTBOOK,
        *job("rw=write iodepth=8 ioengine=psync size=40k cpus_allowed=0-3"),
        "--json",
    )
    assert json.loads(done.stdout)["virtual_ns"] == 10 * WRITE_NS
    assert "its iodepth is 1" in done.stderr


def test_thinktime_follows_the_completion(play):
    rows = play(
        "rw=write iodepth=4 size=24k thinktime=2ms thinktime_blocks=2 thinktime_blocks_type=issue"
    )[1]
    assert [row[0] for row in rows] == [step * (WRITE_NS + 2 * MS) for step in (0, 0, 1, 1, 2, 2)]


def test_thinktime_counts_only_the_completions_that_fio_has_reaped(play):
    """It reaps one whenever its queue is full, so it knows of two after the fifth request."""
    rows = play("rw=write iodepth=4 size=24k thinktime=2ms thinktime_blocks=2")[1]
    assert [row[0] for row in rows] == [0, 0, 0, 0, WRITE_NS, 2 * WRITE_NS + 2 * MS]


def test_a_rate_limits_each_direction_whatever_the_mix(play):
    rows = play("rw=randrw rwmixread=90 iodepth=4 rate=400k,800k runtime=2 time_based")[1]
    counts = Counter(row[2] for row in rows)
    assert (counts["read"], counts["write"]) == pytest.approx((200, 400), abs=1)


def test_a_job_that_is_ahead_drains_before_it_sleeps(play):
    """After the first it is 200 us ahead. It wakes at 710 us, when three more are due."""
    rows = play("rw=write iodepth=8 rate_iops=5000 number_ios=4")[1]
    assert [row[0] for row in rows] == [0, *[WRITE_NS + 200_000] * 3]


def test_a_ramp_is_left_out_and_a_runtime_follows_it(play):
    result, rows = play("rw=write startdelay=10ms ramp_time=5100us runtime=10200us time_based")
    assert rows[-1][0] == 10 * MS + 29 * WRITE_NS
    assert result["virtual_ns"] == 20 * WRITE_NS
    assert result["host"]["write"]["requests"] == result["flash"]["programs"] == 20


def test_stonewall_waits_for_all_before_it(play):
    result, rows = play(
        "rw=write size=4k [slow] rw=write offset=4k size=12k [then] stonewall size=4k"
    )
    assert [row[0] for row in rows if row[1] == "then"] == [3 * WRITE_NS]
    assert list(result["phases"]) == ["job", "then"]


@pytest.mark.parametrize(("pause", "is_held_up"), [("", False), ("launch_time=0", True)])
def test_a_buffer_empties_while_fio_starts_the_next_group(play, pause, is_held_up):
    words = f"rw=write size=64k [then] stonewall offset=1m size=4k {pause}"
    result = play(words, *sets("buffer.size=1MiB", "buffer.hold=0%"))[0]
    assert (result["host"]["read"]["latency_ns"]["max"] > READ_NS) == is_held_up


@pytest.mark.parametrize(("delay_ms", "start_ms"), [(50, 200), (250, 300), (1000, 1000)])
def test_a_delayed_job_starts_when_fio_next_looks(play, delay_ms, start_ms):
    rows = play(f"rw=write size=4k [late] rw=write size=4k startdelay={delay_ms}ms")[1]
    assert [row[0] for row in rows] == [0, start_ms * MS]


def test_exitall_stops_the_others(play):
    result, _ = play("rw=write size=40k exitall [endless] rw=write offset=1m")
    assert result["virtual_ns"] < 25 * WRITE_NS


def test_flushes_reach_only_a_drive_with_a_volatile_cache(play):
    words = "rw=write fsync=4 end_fsync=1 size=40k"
    assert play(words)[0]["host"]["flush"]["requests"] == 0
    assert play(words, *sets("buffer.size=1MiB"))[0]["host"]["flush"]["requests"] == 3


def counts(result, kind, what="requests"):
    return result["host"][kind][what]


BUFFERED = sets("nand.blocks=64", "buffer.size=4MiB")


@pytest.mark.parametrize(
    ("words", "flushes"),
    [
        # The first sync goes alone, and the other 15 share a flush. From then on the two sets take
        # turns, so each of the 250 rounds has two. The last write of a job is not synced.
        ("ioengine=psync numjobs=16 number_ios=250", 2 * 249),
        # io_uring's four workers take turns likewise, as one and three.
        ("iodepth=32 io_size=16000k", 2 * 4000 // 4),
        ("iodepth=32 io_size=16000k ioengine=libaio", 3999),  # it waits for each
        ("iodepth=32 io_size=16000k ioengine=io_uring_cmd", 3999),  # it bypasses the block layer
    ],
)
def test_syncs_that_wait_together_share_a_flush(play, words, flushes):
    result = play(f"rw=randwrite norandommap fsync=1 {words}", *BUFFERED)[0]
    assert (counts(result, "write"), counts(result, "flush")) == (
        4000,
        pytest.approx(flushes, abs=1),
    )


@pytest.mark.parametrize(("engine", "at_once"), [("psync", 1), ("libaio", 1), ("io_uring", 4)])
def test_blocking_trims_go_one_at_a_time(play, engine, at_once):
    words = f"rw=trim ioengine={engine} size=8k numjobs=4 offset_increment=1m"
    arrivals = Counter(row[0] for row in play(words, "--precondition=fill")[1])
    assert (arrivals.total(), max(arrivals.values())) == (8, at_once)


def test_a_blocking_synchronous_write_is_followed_by_a_flush(play):
    assert counts(play("rw=write size=40k sync=1 ioengine=psync", *BUFFERED)[0], "flush") == 10
    assert counts(play("rw=write size=40k sync=1", *BUFFERED)[0], "flush") == 0


@pytest.mark.parametrize(
    ("words", "kib"),
    [
        ("bs=1m filesize=16m numjobs=4 offset_increment=4m", (16 + 12 + 8 + 4) * 1024),
        ("bs=64k filesize=1m size=8m", 1024),
        ("bs=64k filesize=8m size=1m", 1024),
        ("bs=64k filesize=8m size=25% offset=1m", 2048),
        ("bs=64k size=100k", 128),  # the last request runs over
        ("rw=write:4k size=1m", 512),  # the pass ends with the region
        ("size=64k io_size=256k", 256),
        ("size=64k io_size=256k ioengine=psync do_verify=0", 64),  # fio does not reopen its file
        ("size=8Ki", 8),
        ("size=8k number_ios=1.9", 4),
    ],
)
def test_how_much_a_job_writes(play, words, kib):
    assert counts(play(f"rw=write {words}")[0], "write", "bytes") == kib * 1024


def test_a_job_draws_what_fio_does(play):
    """fio 3.39 made 1,898 writes: then a run of sequential ones reached the region's end."""
    assert counts(play("rw=randwrite percentage_random=50 size=16m iodepth=4")[0], "write") == 1898


def test_the_seed_changes_a_job_unless_it_has_its_own(play):
    def first(words, seed):
        return offsets(play(f"rw=randwrite number_ios=4 {words}", f"--seed={seed}")[1])

    assert first("", 1) == first("randseed=0x89", 2) != first("", 2)


def test_kb_base_holds_from_its_own_section_on(job):
    flags = job("kb_base=1000 rw=write bs=512", head=f"{GLOBAL}size=1k\nio_size=64k\n[job]\n")
    done = succeed("replay", *TEXTBOOK, *flags, "--json")
    assert counts(json.loads(done.stdout), "write", "bytes") == 64 * 1024


ONE_SECOND = -(-(10**9) // WRITE_NS)  # writes that start within it


@pytest.mark.parametrize(
    ("words", "writes"),
    [
        ("runtime=1.5", ONE_SECOND),
        ("runtime=1 gtod_reduce=1", 62 + 64 * 30),  # it looks at the clock every 64th turn
    ],
)
def test_when_a_runtime_ends(play, words, writes):
    assert counts(play(f"rw=write time_based {words}")[0], "write") == writes


# Each writes to a die and a channel of its own, so the long one makes 10 while the short one does.
SHORT, LONG = "rw=write:12k size=160k", "rw=write:12k offset=4k time_based runtime=1"


@pytest.mark.parametrize(
    ("words", "writes"),
    [
        (f"{SHORT} [long] {LONG} exitall", 10),
        (f"{SHORT} exitall [long] {LONG} new_group", ONE_SECOND),
        (f"{SHORT} exitall exit_what=stonewall [long] {LONG} new_group", 10),
        (f"{SHORT} exitall exit_what=stonewall [long] {LONG} stonewall", ONE_SECOND),
        (f"{SHORT} exitall exit_what=all [long] {LONG} stonewall", 0),
        (f"{SHORT} exit_what=all [long] {LONG}", ONE_SECOND),
    ],
)
def test_exitall_holds_for_every_job_and_stops_a_group(play, words, writes):
    flows = play(words)[0]["flows"]
    assert (flows["job"]["write"]["requests"], flows["long"]["write"]["requests"]) == (10, writes)


def test_only_the_job_that_ramps_is_left_out(play):
    """The ramp outlasts the other job by 10 writes, in which the drive's figures pause too."""
    ramped = "rw=write:12k offset=4k ramp_time=10200us runtime=2550us time_based"
    result, rows = play(f"{SHORT} [ramped] {ramped}")
    assert Counter(row[1] for row in rows) == {"job": 10, "ramped": 5}
    assert [flow["virtual_ns"] for flow in result["flows"].values()] == [
        10 * WRITE_NS,
        5 * WRITE_NS,
    ]
    assert (counts(result, "write"), result["virtual_ns"]) == (15, 15 * WRITE_NS)
    assert (result["flash"]["programs"], result["flash"]["write_amplification"]) == (25, 1)


def test_number_ios_counts_from_the_ramps_end(play):
    assert counts(play("rw=write ramp_time=5100us number_ios=30")[0], "write") == 30


@pytest.mark.parametrize(
    ("version", "lines", "words", "arrivals"),
    [
        (2, "{w},{w},{w}", "thinktime=2ms", [0, WRITE_NS + 2 * MS, 2 * WRITE_NS + 4 * MS]),
        # A wait lasts until that millisecond of fio's run, whose jobs start at the hundredth.
        (2, "x wait 90 0,{w},x wait 90 0,{w},x wait 103 0,{w}", "iodepth=4", [0, 0, 3 * MS]),
        # A gap counts from the request before, so a job that has fallen behind does not catch up.
        (3, "1 {w},1 {w},1001 {w}", "", [0, WRITE_NS, WRITE_NS + MS]),
    ],
)
def test_a_log_keeps_fios_times(play, tmp_path, version, lines, words, arrivals):
    text = lines.format(w="x write 0 4096").replace(",", "\n")
    (tmp_path / "a.iolog").write_text(f"fio version {version} iolog\n{text}\n")
    assert [row[0] for row in play(f"read_iolog=a.iolog {words}")[1]] == arrivals


def test_thinktime_by_completions_is_refused_in_a_deep_log_with_times(job, tmp_path):
    (tmp_path / "a.iolog").write_text("fio version 3 iolog\n1 x write 0 4096\n")
    flags = job("read_iolog=a.iolog iodepth=4 thinktime=1ms")
    assert "thinktime_blocks_type=issue" in refusal("replay", *TEXTBOOK, *flags)


def test_libaio_waits_for_a_completion_before_it_syncs_in_mid_batch(play):
    """The drive has no cache to flush, so without a batch all four writes would go at once."""
    rows = play("rw=write size=16k ioengine=libaio iodepth=8 iodepth_batch=2 fsync=1")[1]
    assert [row[0] for row in rows] == [step * WRITE_NS for step in range(4)]


def test_a_log_is_found_beside_its_job(play, tmp_path):
    (tmp_path / "three.iolog").write_text(
        "fio version 2 iolog\nx add\nx write 0 4096\nx trim 0 512\nx read 8192 4096\n"
    )
    rows = play("read_iolog=three.iolog")[1]
    assert [row[2:] for row in rows] == [("write", 0, 4096), ("trim", 0, 512), ("read", 8192, 4096)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_job_file_as_people_save_it(encoding, tmp_path):
    (tmp_path / "common.fio").write_text("rw = write ; a comment\n")
    text = (
        "; title\r\n[global]\r\n\tdirect=1\r\ninclude common.fio\r\n\r\n"
        "[4k.write] \r\nsize=${SIZE} # why\r\n[4k.write]\r\nsize=512KiB"
    )
    (tmp_path / "job.fio").write_bytes(text.encode(encoding))
    done = succeed(
        "replay", *TEXTBOOK, "--fio", tmp_path / "job.fio", "--env=SIZE=0x2000", "--json"
    )
    written = {
        name: flow["write"]["bytes"] for name, flow in json.loads(done.stdout)["flows"].items()
    }
    assert written == {"4k_write": 8192, "4k_write-2": 512_000}  # to fio, KiB is 1,000


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("iodeph=4", "job.fio:5: iodeph=4: unknown word"),
        ("directory=/mnt", "run --fio"),
        ("filename=data.db", "run --fio"),
        ("filename=/dev/a [b] filename=/dev/b", "one drive"),
        ("verify=crc32c", "run --fio"),
        ("direct=0", "page cache"),
        ("ioengine=mmap", "run --fio"),
        ("size=1t", "ftl.capacity"),
        ("io_size=101%", "at most 100%"),  # as str_io_size_cb() in fio's options.c does
        ("numjobs=5 offset_increment=25%", "offset_increment"),
        ("size=${NOT_SET_ANYWHERE}", "--env NOT_SET_ANYWHERE"),
        ("[broken", "a section"),
        ("rw=write verify_pattern=0xdeadbeef", "turns verify on"),
        ("verify=null", "run --fio"),
        ("lockfile=exclusive", "run --fio"),
        ("file_service_type=zipf", "run --fio"),
        ("sqthread_poll", "run --fio"),
        ("percentage_sequential=20", "no longer takes"),
        ("size=1.5m", "a plain 1."),
        ("runtime=0.5", "a plain 0."),
        ("thinktime=2.5ms", "a plain 2."),
        ("runtime=10sec", "for microseconds"),
        ("filesize=1m-2m", "a range is for files"),
        ("filesize=1m offset=1m", "the filesize ends"),
        ("bs=16k bs=,8k", "fill its gaps"),
        ("bssplit=4k:8k bsrange=4k-16k", "blend"),
        ("rw=randtrimwrite offset=1m", "does not write what it trimmed"),
        ("rw=trim ioengine=vsync", "writes what it should trim"),
        ("ioengine=vsync iodepth=4", "joins adjacent"),
        ("iodepth=8 iodepth_batch=8 iodepth_batch_complete=8", "would merge"),
        ("rw=write fsync=1 rate_iops=10 rate_process=poisson", "crashes"),
        ("rw=randrw bs=4k,64k random_distribution=zipf:1.2", "differ by kind"),
        ("rw=write size=8k ramp_time=1", "none of it would count"),
        ("size=4k [b] stonewall startdelay=1 size=4k [c] size=4k", "ignore this job's stonewall"),
        ("size=4k [b] startdelay=1 size=4k [c] stonewall size=4k", "would start c first"),
    ],
)
def test_what_replay_cannot_do_is_refused_by_its_word(job, words, cause):
    assert cause in refusal("replay", *TEXTBOOK, *job(words))


def test_a_job_that_would_use_the_page_cache_is_refused(job):
    assert "Add direct=1" in refusal("replay", *TEXTBOOK, *job("rw=write", head="[job]\n"))


def test_a_job_that_includes_itself_or_has_no_section_is_refused(job, tmp_path):
    assert "outside any section" in refusal("replay", *job("rw=read", head=""))
    assert "includes itself" in refusal("replay", *job("", head="[a]\ninclude job.fio"))


def test_compare_sweeps_a_jobs_variable_and_notices_an_edit(job, tmp_path):
    def written():
        flags = ("--no-guest", "--vary=env.N=1,3", "--json", "--out", tmp_path / "out")
        runs = json.loads(
            succeed("compare", *TEXTBOOK, "--fio", tmp_path / "job.fio", *flags).stdout
        )["runs"]
        return [run["result"]["host"]["write"]["bytes"] for run in runs]

    job("rw=write number_ios=${N}")
    assert written() == [PAGE, 3 * PAGE]
    job("rw=write number_ios=${N} bs=8k")
    assert written() == [2 * PAGE, 6 * PAGE]
