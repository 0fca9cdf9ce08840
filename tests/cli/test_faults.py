# SPDX-License-Identifier: MIT
"""--fault in a replay, and the order in which fault-test tries them."""

from collections import Counter

import pytest
from cli_support import refusal

import nvme_ftl
from nvme_ftl.results import stored, summary
from nvme_ftl.results.explain import story
from nvme_ftl.searches.faults import choice, told

WRITES = {"profile": "textbook", "workload": "rw=write,number_ios=10"}  # 510 us each


def test_a_slow_write_is_in_the_result_and_is_explained(tmp_path):
    result = nvme_ftl.replay(**WRITES, fault="slow,nth=3,delay=5ms", out=tmp_path)
    assert result["virtual_ns"] == 10 * 510_000 + 5_000_000
    tree, details = stored.run_in(tmp_path)
    assert "struck a write of 4 KiB at offset 8,192 at 1.02 ms" in summary.render(tree)
    assert "5 ms added by the fault slow,nth=3,delay=5ms" in " ".join(
        story.render(details, 1).split()
    )


def test_a_fault_that_never_struck_fails_a_replay_and_a_comparison():
    with pytest.raises(nvme_ftl.RunFailed, match=r"'error,nth=11' never struck. The load had 10 "):
        nvme_ftl.replay(**WRITES, fault="error,nth=11")
    with pytest.raises(nvme_ftl.RunFailed, match="never struck"):
        nvme_ftl.compare(**WRITES, fault="error,nth=11", vary={"seed": [1, 2]})


def test_a_fault_that_needs_a_kernel_is_refused():
    with pytest.raises(nvme_ftl.BadInput, match="--fault hang needs a guest"):
        nvme_ftl.replay(**WRITES, fault="hang")


@pytest.mark.filterwarnings("ignore::nvme_ftl.Caution")
def test_damage_stays_in_an_image_until_it_is_rewritten(tmp_path):
    image = {"profile": "textbook", "image": tmp_path / "drive.img"}
    nvme_ftl.replay(**WRITES | image, fault="unreadable,offset=1MiB")

    def errors(op):
        return nvme_ftl.replay(**image, workload=f"rw={op},number_ios=300")[f"host.{op}.errors"]

    assert [errors(op) for op in ("read", "read", "write", "read")] == [1, 1, 0, 0]


@pytest.mark.parametrize("line", ["fault slow,delay=5ms,rate=1", "shelve 1000000000"])
def test_a_window_may_not_leave_out_a_line_whose_effect_lasts(tmp_path, line):
    (path := tmp_path / "recording").write_text(
        f"nvme-ftl-record 1\n0 write 0 4096 -\n1000000 {line}\n9000000 write 0 4096 -\n"
        "20000000 end 2\n"
    )
    assert "recording:3: --window would leave out" in refusal("replay", path, "--window=5ms,1s")


def test_a_recording_with_a_fault_is_not_looped_without_it(tmp_path):
    (path := tmp_path / "recording").write_text(
        "nvme-ftl-record 1\n0 fault slow,delay=5ms\n0 write 0 4096 -\n9000000 write 0 4096 -\n"
        "20000000 end 2\n"
    )
    assert "can be replayed only once" in refusal("replay", path, "--loop=2")


RECORDING = """nvme-ftl-record 1
1 read 0 4096 -
2 reset
3 write 0 4096 fua
4 reset
5 write_zeroes 4096 4096 -
6 write 8192 4096 fua
7 flush 0 0 -
99 write 0 4096 -
"""


def test_positions_count_from_the_jobs_start_and_lie_after_its_last_reset():
    requests = choice.requests_in(RECORDING.splitlines(), 10)
    specs = {each.spec for each in choice.ordered([requests], [["lost", "lying-flush"]], "", 1)}
    lost = {"lost,op=write,nth=2", "lost,op=write,nth=3"}
    assert specs == lost | {"lying-flush,op=write,nth=2", "lying-flush,op=flush,nth=1"}


@pytest.mark.parametrize("seed", range(5))
def test_a_rare_kind_of_block_gets_its_turn_as_soon_as_a_common_one(seed):
    records = ["0 journal 0 4096 0 0 0 ", "0 file 4096 4096 0 0 0 /a", "0 file 8192 4096 0 0 0 /b"]
    listing = "".join(f"{each}\0" for each in records)
    offsets = [0] * 1000 + [4096] * 100 + [8192]
    requests = [choice.Request("write", nth, 0, at) for nth, at in enumerate(offsets, 1)]
    first = choice.ordered([requests], [["error"]], listing, seed)[:4]
    assert Counter(each.block for each in first) == {"the journal": 2, "files": 2}
    assert "error,op=write,nth=1101" in [each.spec for each in first]


def test_failed_calls_are_named():
    line = "    my-db 2-81      [000] .....     4.1: sys_exit: NR {} = -{}\n".format
    assert told.failed_calls(line(75, 5) + line(1, 30) * 2) == [
        "my-db 2's fdatasync failed with EIO",
        "my-db 2's write failed with EROFS 2 times",
    ]
