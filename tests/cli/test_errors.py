# SPDX-License-Identifier: MIT
"""An old drive from the command line: retry plug-ins, reclaim's rate, recordings and explain."""

import json

import pytest
from cli_support import CHECKOUT, PAGES, TEXTBOOK, nvme_ftl, refusal, replay, sets, succeed

LAST_STEP = CHECKOUT / "examples/plugins/last_step.c"
WORN = sets("errors.model=tlc-48", "age.erases=2000")
OLD = (*WORN, *sets("age.data=1y"))
READS = ("--precondition=fill", "--workload=rw=randread,number_ios=20000")


def retry_policy(folder, step):
    (folder / "mine.c").write_text(
        "#include <nvme-ftl-plugin.h>\n"
        "static uint32_t next(ftl_policy *policy, const ftl_read *read)\n"
        f"{{ (void)policy, (void)read; return {step}; }}\n"
        'static const ftl_policy_type mine = {"mine", .retry = &(ftl_retry_steps){.next = next}};\n'
        "FTL_PLUGIN(&mine);\n"
    )
    return f"--plugin={folder}/mine.c", *sets("retry.policy=mine")


def test_a_retry_policy_changes_how_long_reads_take_and_not_whether_they_succeed(tmp_path):
    """From step 40 down, a page that first decodes at k does so at k + 3, after 37 - k retries."""
    upwards = replay(*OLD, *READS)["errors"]
    downwards = replay(*OLD, *READS, *retry_policy(tmp_path, "read->last_step - read->attempts"))
    assert downwards["errors"]["retries"] == 37 * upwards["reads"] - upwards["retries"]
    assert downwards["host"]["read"]["errors"] == 0


def test_the_example_that_remembers_needs_far_fewer_retries():
    result = replay(*OLD, *READS, f"--plugin={LAST_STEP}", *sets("retry.policy=last-step"))
    assert result["errors"]["retries_per_read"] < 19.9 / 3


def test_a_retry_policy_may_not_repeat_a_step_or_go_without_a_model(tmp_path):
    stuck = retry_policy(tmp_path, "0")
    done = nvme_ftl("replay", *TEXTBOOK, *OLD, *READS, *stuck)
    assert done.returncode == 1
    assert "mine.so, chose step 0" in done.stderr
    assert "errors.model" in refusal("replay", *TEXTBOOK, *READS, *stuck)


def test_random_reads_rewrite_a_block_for_each_threshold_of_them():
    """96 blocks of 64 pages. On average each ends half way to its next reclaim."""
    reads, threshold, blocks = 1_000_000, 500, PAGES // 64 // 8
    result = replay(
        *sets(f"reclaim.reads={threshold}", "nand.blocks=32"),
        "--precondition=fill",
        f"--workload=rw=randread,norandommap=1,iodepth=8,number_ios={reads}",
    )
    expected = 64 * (reads / threshold - blocks / 2)
    assert result["reclaim"]["moved_units"] == pytest.approx(expected, rel=0.05)
    assert result["gc"]["moved_units"] == 0


def test_a_recording_shelves_the_drive_where_it_says():
    lines = ["nvme-ftl-record 1", "release 0", "seed 1", "precondition fill"]
    lines += ["set errors.model=tlc-72", f"0 shelve {365 * 86400 * 10**9}"]
    lines += ["0 read 0 4096 -", "1000000 end 1", ""]
    result = json.loads(succeed("replay", "--json", "-", stdin="\n".join(lines).encode()).stdout)
    year_old = 1.48e-3 + 3.9e-10 + 6.28e-5 * 365**0.54
    assert result["errors"]["bit_error_rate"] == pytest.approx(year_old)


def test_explain_names_retries_and_reclaim(tmp_path):
    load = "--workload=rw=randread,size=256k,norandommap=1,iodepth=4,io_size=4m"
    replay(*OLD, *sets("ftl.reclaim_retries=24"), "--precondition=fill", load, f"--out={tmp_path}")
    said = succeed("explain", tmp_path).stdout
    assert "retries at other read voltages" in said
    assert "behind read reclaim or refresh" in said


def test_wear_beyond_the_model_is_a_caution():
    small = sets("errors.model=tlc-48", "age.erases=3000", "nand.blocks=32")
    result = replay(*small, "--precondition=steady", "--workload=rw=randread,number_ios=100")
    assert any("extrapolated" in caution for caution in result["cautions"])


def test_a_failed_die_costs_reads_and_no_data_and_an_image_keeps_it(tmp_path):
    """A quarter of the pages are on the die, and each takes three reads to rebuild."""
    drive = (*sets("parity.stripe=3", "nand.blocks=32"), f"--image={tmp_path}/drive.img")
    first = replay(*drive, *READS, "--fault=failed-die,die=2")
    for result in first, replay(*drive, READS[1]):
        assert result["host"]["read"]["errors"] == 0
        assert result["flash"]["reads"] == pytest.approx(20000 * (3 / 4 + 3 / 4), rel=0.02)
    assert "from 0 to 3" in refusal("replay", *TEXTBOOK, *READS, "--fault=failed-die,die=4")
