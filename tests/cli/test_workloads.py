# SPDX-License-Identifier: MIT
"""--workload, in fio's words."""

import pytest
from cli_support import (
    CAPACITY,
    PAGE,
    READ_NS,
    TEXTBOOK,
    WRITE_NS,
    nvme_ftl,
    refusal,
    sets,
    workload,
)

pytestmark = pytest.mark.parser


def test_a_lone_write_takes_bus_then_program_time():
    write = workload("rw=write,bs=4k,number_ios=1")["host"]["write"]
    assert write["latency_ns"]["max"] == WRITE_NS
    assert (write["causes_ns"]["bus"], write["causes_ns"]["cell"]) == (10_000, 500_000)


@pytest.mark.parametrize(
    ("spec", "size_bytes"),
    [
        ("size=1m", 2**20),
        ("size=1MiB,io_size=3M,bs=64k", 3 * 2**20),
        ("size=25%,bs=1m", CAPACITY // 4),
        ("offset=75% bs=1m", CAPACITY // 4),
        ("size=16k,number_ios=100", 100 * PAGE),
        ("size=16k,time_based,runtime=51ms", 100 * PAGE),  # 510 us each
        ("size=16k,runtime=1", 4 * PAGE),
        ("filesize=1m,offset=256k", 768 * 1024),
        ("filesize=1m,size=8m", 2**20),
        ("rw=write:4k,size=1m", 2**19),
        ("number_ios=30,ramp_time=5100us", 30 * PAGE),
    ],
)
def test_how_much_is_written(spec, size_bytes):
    assert workload(f"rw=write,{spec}")["host"]["write"]["bytes"] == size_bytes


def test_the_mix_and_the_sizes_follow_their_shares():
    host = workload("rw=randrw,rwmixread=70,bssplit=4k/50:8k/:16k/,number_ios=20000")["host"]
    assert host["read"]["requests"] == pytest.approx(14_000, abs=260)  # 4 standard deviations
    mean_bytes = (host["read"]["bytes"] + host["write"]["bytes"]) / 20_000
    assert mean_bytes == pytest.approx(0.5 * 4096 + 0.25 * 8192 + 0.25 * 16384, rel=0.02)


def test_a_rate_spaces_requests_without_drift():
    result = workload("rw=read,rate_iops=3000,number_ios=3001", "--precondition=fill")
    assert result["virtual_ns"] == pytest.approx(10**9 + READ_NS, abs=1)


def test_iodepth_caps_a_rate_as_in_fio():
    result = workload("rw=write,rate_iops=1000000,iodepth=1,number_ios=10")
    assert result["host"]["write"]["latency_ns"]["max"] == WRITE_NS
    assert result["virtual_ns"] == 10 * WRITE_NS


def test_fsync_flushes_after_so_many_writes():
    assert workload("rw=write,fsync=4,number_ios=10")["host"]["flush"]["requests"] == 2


def test_thinktime_counts_the_completions_that_fio_has_reaped():
    """It reaps one whenever its queue is full, so it first sleeps after the fifth request."""
    result = workload("rw=write,size=16k,iodepth=4,thinktime=2ms,thinktime_blocks=2,number_ios=6")
    assert result["host"]["write"]["requests"] == 6
    result = workload("rw=write,iodepth=4,thinktime=2ms,thinktime_blocks=2,number_ios=6")
    assert result["virtual_ns"] == 3 * WRITE_NS + 2_000_000


def test_syncs_that_wait_together_share_a_flush():
    """io_uring has four workers for them, which take turns as one and three."""
    spec = "rw=randwrite,fsync=1,iodepth=32,number_ios=4000"
    flushes = workload(spec, *sets("buffer.size=4MiB"))["host"]["flush"]["requests"]
    assert flushes == pytest.approx(2 * 4000 / 4, abs=1)


@pytest.mark.parametrize(
    "spec",
    [
        "--bs=8k --name=a --rw=write --size=80k --name=b --rw=read --size=160k",
        "--name=global --bs=8k --name=a --rw=write --size=80k --name=b --size=160k",
        "bs=8k,name=a,rw=write,size=80k,name=b,rw=read,size=160k",
    ],
)
def test_each_name_starts_a_job_as_on_fios_command_line(spec):
    flows = workload(spec)["flows"]
    assert (flows["a"]["write"]["requests"], flows["b"]["read"]["requests"]) == (10, 20)
    assert (flows["a"]["read"]["requests"], flows["b"]["write"]["requests"]) == (0, 0)
    assert flows["b"]["region"]["offset_bytes"] == (0 if "--" in spec else 80 * 1024)


MQSIM_FLOW = {
    "Synthetic_Generator_Type": "QUEUE_DEPTH",
    "Read_Percentage": 100,
    "Address_Distribution": "RANDOM_UNIFORM",
    "Average_Request_Size": 16,
    "Average_No_of_Reqs_in_Queue": 4,
    "Total_Requests_To_Generate": 500,
}


@pytest.mark.parametrize(
    ("changes", "spec"),
    [
        ({}, "rw=randread,bs=8k,iodepth=4,number_ios=500"),
        (
            {"Read_Percentage": 30, "Address_Distribution": "STREAMING", "Stop_Time": 10**6},
            "rw=rw,rwmixread=30,bs=8k,iodepth=4,time_based,runtime=1000000ns",
        ),
        (
            {"Synthetic_Generator_Type": "BANDWIDTH", "Bandwidth": 819200},
            "rw=randread,bs=8k,rate_iops=100,rate_process=poisson,number_ios=500",
        ),
        (
            {
                "Address_Distribution": "RANDOM_HOTCOLD",
                "Percentage_of_Hot_Region": 10,
                "Working_Set_Percentage": 50,
            },
            "rw=randread,bs=8k,random_distribution=zoned:90/10:10/90,size=50%,iodepth=4,number_ios=500",
        ),
    ],
)
def test_mqsims_workload_is_refused_with_a_command_that_runs(changes, spec, tmp_path):
    leaves = "".join(f"<{name}>{value}</{name}>" for name, value in (MQSIM_FLOW | changes).items())
    flow = f"<IO_Flow_Parameter_Set_Synthetic>{leaves}</IO_Flow_Parameter_Set_Synthetic>"
    (path := tmp_path / "workload.xml").write_text(
        f"<MQSim_IO_Scenarios><IO_Scenario>{flow}</IO_Scenario></MQSim_IO_Scenarios>"
    )
    assert f"nvme-ftl replay --workload {spec}\n" in refusal("replay", path)
    assert workload(spec)["host"]["read"]["requests"] > 0


BLOCKS = 4000
ZIPF = {s: [k**-s for k in range(1, BLOCKS + 1)] for s in (0.8, 1, 1.2)}
PARETO_POWER = 7.2126  # log(0.2) / log(0.8)


@pytest.mark.parametrize(
    ("name", "weights"),
    [
        ("random", [1] * BLOCKS),
        *((f"zipf:{s}", weights) for s, weights in ZIPF.items()),
        ("zoned:90/10:10/90", [9 * 9] * (BLOCKS // 10) + [1] * (BLOCKS * 9 // 10)),
        (
            "pareto:0.2",
            [(k + 1) ** (1 / PARETO_POWER) - k ** (1 / PARETO_POWER) for k in range(BLOCKS)],
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_distribution_touches_as_many_blocks_as_theory_says(name, weights):
    """A buffer that holds everything programs each block once, however often it is written."""
    draws, total = 20_000, sum(weights)
    misses = [(1 - weight / total) ** draws for weight in weights]
    deviation = sum(miss * (1 - miss) for miss in misses) ** 0.5
    spec = f"rw=randwrite,size={BLOCKS * PAGE},number_ios={draws},fsync={draws}"
    buffer = sets("buffer.size=64MiB", "buffer.hold=100%")
    programs = workload(f"{spec},random_distribution={name}", *buffer)["flash"]["programs"]
    assert programs == pytest.approx(BLOCKS - sum(misses), abs=4 * deviation)


def test_one_seed_gives_one_result():
    spec = "rw=randwrite,iodepth=8,number_ios=2000"
    first = workload(spec, "--seed=7")["host"]
    assert workload(spec, "--seed=7")["host"] == first == workload(f"{spec},randseed=7")["host"]
    assert workload(spec, "--seed=8")["host"] != first


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("", "say what to do"),
        ("rw=randwirte", "randwrite"),
        ("rw=read,iodpeth=3", "iodepth"),
        ("rw=read,bs=1000", "host.lba_size"),
        ("rw=read,bs=0", "more than 0"),
        ("rw=read,bs=4q", "cannot read 'q'"),
        ("rw=read,bs=-4k", "0 or more"),
        ("rw=read,iodepth=0", "more than 0"),
        ("rw=read,number_ios=1e99", "number"),
        ("rw=read,size=1t", "needs a capacity"),
        ("rw=read,size=0", "region"),
        ("rw=read,offset=100%", "the drive ends"),
        ("rw=read,rwmixread=50", "randrw"),
        ("rw=rw,rwmixread=101", "at most 100"),
        ("rw=read,bssplit=4k/50:8k/40", "90%"),
        ("rw=read,random_distribution=zipf:1.2", "random rw"),
        ("rw=randread,random_distribution=zoned:50/20:50/20", "40%"),
        ("rw=randread,random_distribution=normal", "zipf"),
        ("rw=read,rate_process=poisson", "needs rate_iops"),
        ("rw=read,time_based", "runtime"),
        ("rw=read,runtime=9999999h", "146 years"),
        ("rw=read,runtime=1w", "the units of time"),
    ],
)
def test_a_bad_word_is_refused_with_its_cause(spec, cause):
    assert cause in refusal("replay", *TEXTBOOK, "--workload", spec)


@pytest.mark.parametrize(
    "jobs, needed",
    [
        ("[a]\nsize=1g\nnumjobs=4\noffset_increment=1g", "4096MiB"),
        ("[a]\nnumjobs=4\noffset_increment=1g", "4096MiB"),
        ("[a]\nsize=2g\n[b]\noffset=2g\nsize=1g", "3072MiB"),
    ],
)
def test_the_advised_capacity_holds_every_job_and_clone(tmp_path, jobs, needed):
    job = tmp_path / "job.fio"
    job.write_text(f"[global]\nrw=write\ndirect=1\nnumber_ios=1\n{jobs}\n")
    replay = ["replay", "--profile", "textbook", "--fio", job, "--set"]
    assert f"needs a capacity of {needed}" in refusal(*replay, "ftl.capacity=1GiB")
    nvme_ftl(*replay, f"ftl.capacity={needed}")


def test_a_runtime_that_can_never_pass_is_refused():
    spec = "rw=read,time_based,runtime=1"
    assert "number_ios" in refusal("replay", "--profile=instant", "--workload", spec)


def test_a_mixed_sequential_load_writes_in_order_as_fio_does():
    """Reads have a cursor of their own, so whole blocks are overwritten and GC copies nothing."""
    for scheme in ("page", "fast"):
        flags = ("--precondition=fill", *sets(f"ftl.scheme={scheme}"))
        result = workload("rw=rw,bs=4k,size=192m", *flags)
        assert result["flash"]["erases"] > 0
        assert result["flash"]["write_amplification"] == 1


def test_time_based_outlasts_io_size():
    result = workload("rw=write,io_size=16k,time_based,runtime=51ms")
    assert result["host"]["write"]["requests"] == 51_000_000 // WRITE_NS


def test_a_rate_counts_a_larger_request_as_several_of_the_smallest():
    result = workload("rw=read,bssplit=4k/50:16k/50,rate_iops=1000,time_based,runtime=1")
    assert result["host"]["read"]["bytes"] == pytest.approx(1000 * PAGE, abs=4 * PAGE)


@pytest.mark.parametrize("size", ["", ",size=99%"])
def test_a_percent_offset_rounds_up_to_a_block(size):
    """1% is 1.92 MiB, so it starts at 2 MiB, and 190 requests reach the end and no further."""
    large_pages = sets("nand.page_size=64KiB", "ftl.map_unit=64KiB", "nand.pages=4")
    result = workload(f"rw=write,bs=1m,offset=1%{size}", *large_pages)
    assert result["host"]["write"]["bytes"] == 190 * 2**20
    assert result["flash"]["programs"] == 190 * 16  # none straddles a page


def test_trims_are_not_flushed():
    host = workload("rw=trim,fsync=1,number_ios=10")["host"]
    assert (host["trim"]["requests"], host["flush"]["requests"]) == (10, 0)


@pytest.mark.parametrize("runtime", ["0.051", "51msec", "51000us", "0.00085m", "51000000ns"])
def test_a_runtime_in_any_unit(runtime):
    result = workload(f"rw=write,time_based,runtime={runtime}")
    assert result["host"]["write"]["requests"] == 100


def test_reads_that_find_nothing_are_why_a_runtime_cannot_pass():
    spec = "rw=randread,time_based,runtime=1"
    assert "--precondition fill" in refusal("replay", *TEXTBOOK, "--workload", spec, "--no-place")


def test_a_runtime_that_stops_passing_later_is_refused_too():
    spec = "rw=trim,size=16k,time_based,runtime=1"  # only the first four have anything to log
    assert "no time" in refusal("replay", *TEXTBOOK, "--precondition=fill", "--workload", spec)


def test_passing_the_end_of_the_clock_is_named():
    """At 1 kB/s a request takes 268,435 s, and 2^62 ns hold 17,180 of them."""
    drive = sets("host.link_rate=1kB/s", "nand.page_size=1MiB", "ftl.map_unit=1MiB")
    done = nvme_ftl("replay", *TEXTBOOK, *drive, "--workload=rw=read,bs=256m,number_ios=20000")
    assert done.returncode == 1
    assert "request 17181 would arrive after the drive's clock ends" in done.stderr
