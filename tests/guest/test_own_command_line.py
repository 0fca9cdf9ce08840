# SPDX-License-Identifier: MIT
"""-device nvme-ftl without `run`."""

import json

import pytest
from guest.support import nvme_ftl

MACHINE = ("qemu", "--", "-M", "q35", "-nodefaults", "-display", "none", "-S", "-monitor", "stdio")


def test_the_properties_do_what_the_flags_do(tmp_path):
    device = "nvme-ftl,profile=textbook,set=nand.blocks=32;nand.read_time=80us,seed=5"
    device += f",precondition=fill,result={tmp_path}/result.json"
    done = nvme_ftl(*MACHINE, "-device", device, input="quit\n")
    assert done.returncode == 0, done.stderr
    result = json.loads((tmp_path / "result.json").read_text())
    assert (result["drive"]["nand.read_time"], result["seed"]) == (80_000, 5)
    assert result["precondition"]["written_bytes"] == 24 * 2**20


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("profile=missing.ini", "missing.ini"),
        ("set=nand.chanels=2", "nand.channels"),
        ("set=nand.channels=2,set=nand.ways=2", "give 'set' once"),
        ("precondition=ful", "ful"),
        ("result=missing/result.json", "missing/result.json"),
        ("record=missing/recording", "missing/recording"),
        ("throw-away=on", "needs an image"),
        ("image=missing/drive.img", "missing/drive.img"),
        ("power-cut=soon", "none of write:N"),
        ("power-cut=write:0", "none of write:N"),
        ("logical_block_size=4096", "logical_block_size"),
        ("atomic.awun=3", "atomic.awun"),
    ],
)
def test_a_bad_property_stops_qemu_with_its_cause(tmp_path, properties, message):
    done = nvme_ftl(*MACHINE, "-device", f"nvme-ftl,{properties}", input="quit\n", cwd=tmp_path)
    assert done.returncode == 1
    assert message in done.stderr.rpartition(f"{properties}: ")[2]


def test_a_drive_whose_merges_could_time_out_gets_a_warning():
    device = "nvme-ftl,profile=textbook,set=ftl.scheme=fast;nand.pages=512;nand.blocks=32"
    done = nvme_ftl(*MACHINE, "-device", device, input="quit\n")
    assert done.returncode == 0, done.stderr
    assert "Linux resets the drive after 30 s" in done.stderr
