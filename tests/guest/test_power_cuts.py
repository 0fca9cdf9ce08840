# SPDX-License-Identifier: MIT
"""Power cuts fall where they are told to."""

import json
import re

from guest.support import SMALL, nvme_ftl, run_fio, run_script, sets

BUFFERED = (*SMALL, *sets("buffer.size=256KiB"))
TEN_WRITES = "[job]\ndirect=1\nrw=write\nsize=40k\nfsync=1\nbuffer_pattern=0x41\n"
SURVEY = """
    nvme smart-log /dev/nvme0 -o json > smart.json
    head -c 65536 /dev/nvme0n1 | tr -d '\\0' | wc -c > bytes
"""


def test_a_cut_at_the_fourth_write_keeps_three(tmp_path):
    done = run_fio(tmp_path, TEN_WRITES, *SMALL, "--power-cut=write:4")
    assert done.result["host"]["write"]["requests"] == 3
    assert "the power was cut" in done.process.stderr


def test_a_copy_counts_as_a_write(tmp_path):
    script = "for to in 8 16 24; do nvme copy /dev/nvme0n1 --sdlba=$to --slbs=0 --blocks=7; done"
    done = run_script(tmp_path, script, *SMALL, "--power-cut=write:2")
    assert done.result["host"]["write"]["requests"] == 1


def test_a_cut_at_the_fourth_flush_loses_the_write_before_it(tmp_path):
    image = ("--image", tmp_path / "drive.img")
    done = run_fio(tmp_path, TEN_WRITES, *BUFFERED, *image, "--power-cut=flush:4")
    assert [done.result["host"][kind]["requests"] for kind in ("write", "flush")] == [4, 3]
    after = run_script(tmp_path, SURVEY, *image)
    assert int(after.text("bytes")) == 3 * 4096
    assert int(after.json("smart.json")["unsafe_shutdowns"]) == 1
    assert after.result["recovery"]["ns"] > 0


def test_a_cut_in_time_falls_on_the_nanosecond(tmp_path):
    script = "for second in 0 1 2 3; do echo second $second; sleep 1; done"
    done = run_script(tmp_path, script, *SMALL, "--power-cut=2.500000001s")
    assert "cut 2,500,000,001 ns into the job" in done.process.stderr
    assert re.findall(r"second (\d)", done.process.stdout) == ["0", "1", "2"]


def test_the_guest_cuts_the_power_of_every_drive(tmp_path):
    script = """
        yes | dd of=/dev/nvme1n1 bs=4k count=1 iflag=fullblock oflag=direct
        nvme admin-passthru /dev/nvme0 --opcode=0xc4 || echo refused without its key
        ftl-stats --power-cut
        echo survived
    """
    image = tmp_path / "second.img"
    done = run_script(tmp_path, script, *SMALL, "--next-drive", *BUFFERED, "--image", image)
    assert "refused without its key" in done.process.stdout
    assert "survived" not in done.process.stdout
    replayed = nvme_ftl("replay", "--image", image, "--workload=rw=read,number_ios=1", "--json")
    assert json.loads(replayed.stdout)["recovery"]["ns"] > 0


def test_a_job_that_ends_before_its_cut_fails(tmp_path):
    done = run_fio(tmp_path, TEN_WRITES, *SMALL, "--power-cut=write:11", status=1)
    assert "ended before the power cut at write:11" in done.process.stderr
