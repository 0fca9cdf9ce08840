# SPDX-License-Identifier: MIT
"""What the host gives up on is an error, and a secure erase leaves the drive as new."""

import json

from guest.support import FIO, SMALL, nvme_ftl, run_script, sets


def test_flushes_that_linux_aborts_are_errors_also_in_a_replay(tmp_path):
    """The program takes 10 s. Linux gives up on a flush after 3 to 4 s, and sends it again."""
    drive = (*SMALL, *sets("buffer.size=256KiB", "nand.program_time=10s"))
    script = "dd if=/dev/urandom of=/dev/nvme0n1 bs=4k count=1 oflag=direct conv=fsync"
    done = run_script(tmp_path, script, *drive, "--append=nvme_core.io_timeout=3", "--record")
    flushes = done.result["host"]["flush"]
    assert 10 // 4 <= flushes["aborted"] == flushes["errors"] <= 10 // 3
    assert flushes["requests"] == 1
    replayed = nvme_ftl("replay", done.folder / "recording.txt", "--json")
    assert json.loads(replayed.stdout)["host"] == done.result["host"]


def test_after_a_secure_erase_a_fill_meets_no_erase(tmp_path):
    script = f"""
        nvme format /dev/nvme0n1 --ses=1 --force
        ftl-stats --reset
        {FIO} --rw=write --size=2m >/dev/null
    """
    result = run_script(tmp_path, script, *SMALL, "--precondition=steady").result
    assert (result["flash"]["erases"], result["gc"]["runs"]) == (0, 0)
    assert result["host"]["write"]["latency_ns"]["max"] == 510_000  # a bus transfer and a program
    assert result["wear"]["min"] > 0
