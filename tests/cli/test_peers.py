# SPDX-License-Identifier: MIT
"""`describe` reads MQSim's and FEMU's drives. The samples are written here, in their formats."""

import json
import shlex

import pytest
from cli_support import ascii_trace, refusal, replay_text, succeed, workload

XML = """<?xml version="1.0" encoding="us-ascii"?>
<Execution_Parameter_Set>
  <Host_Parameter_Set>
    <PCIe_Lane_Bandwidth>1.0</PCIe_Lane_Bandwidth> <PCIe_Lane_Count>39</PCIe_Lane_Count>
  </Host_Parameter_Set>
  <Device_Parameter_Set>
    <Ideal_Mapping_Table>true</Ideal_Mapping_Table>
    <Data_Cache_DRAM_tCL>11</Data_Cache_DRAM_tCL>
    <Overprovisioning_Ratio>0.25</Overprovisioning_Ratio>
    <Plane_Allocation_Scheme>WCDP</Plane_Allocation_Scheme>
    <Flash_Channel_Count>2</Flash_Channel_Count> <Chip_No_Per_Channel>3</Chip_No_Per_Channel>
    <Flash_Channel_Width>2</Flash_Channel_Width> <Channel_Transfer_Rate>256</Channel_Transfer_Rate>
    <Newer_Knob>7</Newer_Knob>
    <Flash_Parameter_Set>
      <Flash_Technology>MLC</Flash_Technology>
      <Page_Read_Latency_LSB>30000</Page_Read_Latency_LSB>
      <Page_Read_Latency_CSB>40000</Page_Read_Latency_CSB>
      <Page_Read_Latency_MSB>50000</Page_Read_Latency_MSB>
      <Block_No_Per_Plane>256</Block_No_Per_Plane> <Page_No_Per_Block>16</Page_No_Per_Block>
      <Page_Capacity>4096</Page_Capacity>
    </Flash_Parameter_Set>
  </Device_Parameter_Set>
</Execution_Parameter_Set>
"""
LINE = "femu,femu_mode=1,nchs=2,luns_per_ch=4,pgs_per_blk=32,devsz_mb=192,pg_rd_lat=35000,mdts=5"
SCRIPT = """#!/bin/sh
channels=2 # not -device femu,nchs=9
OPTIONS="-device femu"
OPTIONS=${OPTIONS}",femu_mode=1,nchs=${channels}"
OPTIONS+=',luns_per_ch=4,pgs_per_blk=32,devsz_mb=192,pg_rd_lat=35000,mdts=5'
qemu-system-x86_64 -m 4G \\
    $OPTIONS \\
    -nographic
"""


def described(*arguments):
    return json.loads(succeed("describe", "--json", *arguments).stdout)


def saved(folder, name, text, encoding="utf-8"):
    (folder / name).write_text(text, encoding=encoding)
    return folder / name


def test_mqsims_drive_is_printed_as_a_profile_that_has_its_times(tmp_path):
    printed = succeed("describe", saved(tmp_path, "ssdconfig.xml", XML)).stdout
    profile = saved(tmp_path, "ours.ini", printed)
    drive = described("--profile", profile)["drive"]
    # MQSim's own defaults are 2 dies of 2 planes, and MLC has no centre bit.
    assert drive["capacity_bytes"] == 2 * 3 * 2 * 2 * 256 * 16 * 4096 * 3 // 4
    assert (drive["ftl.allocation"], drive["nand.read_time_2"]) == ("WCDP", 50_000)
    assert (drive["gc.choices"], drive["gc.background_blocks"]) == (8, 12)  # log2(256), and 5%
    read = replay_text(ascii_trace([(0, "r", 0)]), "--profile", profile)["host"]["read"]
    # The cells, 512 MB/s of bus, and 39 lanes that carry 128 bytes in 156.
    assert read["latency_ns"]["max"] == 30_000 + 8000 + 128
    lost = printed.partition("\n\n")[0]
    assert "Data_Cache_DRAM_tCL=11" in lost and "Newer_Knob=7" in lost and "Lane" not in lost


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_from_windows_and_a_profile_flag_give_the_same(tmp_path, encoding):
    windows = saved(tmp_path, "other.xml", XML.replace("\n", "\r\n"), encoding)
    assert described("--profile", windows)["drive"] == described(saved(tmp_path, "a", XML))["drive"]


def test_femus_drive_is_the_same_from_its_line_or_its_script(tmp_path):
    found = described(LINE)
    drive = found["drive"]
    assert (drive["capacity_bytes"], drive["nand.blocks"]) == (192 * 2**20, 256)
    assert (drive["nand.ways"], drive["nand.read_time"], drive["ftl.spare"]) == (4, 35_000, 0.25)
    assert "mdts=5" in found["not_carried_over"]
    assert any(each.startswith("gc_thres_pcent=75 keeps 64") for each in found["not_carried_over"])
    for source in (f"qemu -m 1G -device {LINE} -nographic", saved(tmp_path, "run.sh", SCRIPT)):
        assert described(source)["drive"] == drive
    assert described(LINE, "--set=nand.read_time=9us")["drive"]["nand.read_time"] == 9000


def lost_of(found):
    return "\n".join(found["not_carried_over"])


@pytest.mark.parametrize(
    ("rate", "acts_as"),
    [(533, "=2000MB/s"), (400, "=1000MB/s"), (1200, "takes no time"), (333, None), (500, None)],
)
def test_a_bus_rate_that_mqsim_truncates_is_named(tmp_path, rate, acts_as):
    found = described(saved(tmp_path, "a.xml", XML.replace(">256</Chan", f">{rate}</Chan")))
    assert found["drive"]["nand.bus_rate"] == 2 * rate * 10**6
    if acts_as:
        assert acts_as in lost_of(found) and f"takes the stated {rate} MT/s" in lost_of(found)
    else:
        assert "Channel_Transfer_Rate" not in lost_of(found)


def test_qlc_carries_over_and_a_default_that_does_not_is_named(tmp_path):
    found = described(saved(tmp_path, "a.xml", XML.replace(">MLC<", ">QLC<")))
    times = [found["drive"][f"nand.read_time{ending}"] for ending in ("", "_2", "_3", "_4")]
    assert (found["drive"]["nand.bits_per_cell"], times) == (4, [30_000, 40_000, 50_000, 50_000])
    assert "Page_Read_Latency_TSB is not given" in lost_of(found)
    assert "Enabled_Preconditioning=true" in lost_of(found)


def test_femus_fdp_carries_over_and_takes_writes(tmp_path):
    line = (
        "qemu -device femu-subsys,id=s,fdp=on,fdp.nruh=6,fdp.nrg=2 "
        "-device femu,femu_mode=1,devsz_mb=96,pgs_per_blk=32,nchs=2,luns_per_ch=2,subsys=s"
    )
    found = described(line)
    assert (found["drive"]["fdp.handles"], found["drive"]["fdp.isolation"]) == (6, "persistent")
    assert "fdp.nrg=2" in lost_of(found) and "fdp.nru=128" in lost_of(found)
    profile = saved(tmp_path, "ours.ini", succeed("describe", line).stdout)
    aged = workload("rw=randwrite,number_ios=9", "--profile", profile, "--precondition=steady")
    assert aged["host"]["write"]["requests"] == 9
    assert "does not name it" in lost_of(described(line.removesuffix(",subsys=s")))


@pytest.mark.parametrize(
    ("options", "zone_mib", "capacity_mib", "page_program_ns"),
    [
        ("", 128, 128, 12_196_000 / 4),  # a block on each of 2 planes, of which there are 32 rows
        (",zns_flash_type=3,zns_chnls_per_zone=1,zns_zone_cap=40M", 64, 40, 937_500 / 3),
    ],
)
def test_femus_zones_carry_over(options, zone_mib, capacity_mib, page_program_ns):
    line = f"femu,femu_mode=3,devsz_mb=2048,zns_max_active=5,lba_index=3{options}"
    drive = described(line)["drive"]
    assert (drive["ftl.scheme"], drive["capacity_bytes"]) == ("zoned", 2**31)
    assert (drive["zoned.size"], drive["zoned.capacity"]) == (zone_mib << 20, capacity_mib << 20)
    assert (drive["zoned.max_active"], drive["host.lba_size"]) == (5, 4096)
    assert drive["nand.program_time"] / drive["nand.one_shot_pages"] == page_program_ns


def test_femus_cell_types_carry_over():
    drive = described(f"{LINE},pgtype_lat=1,cell_pages=2")["drive"]
    assert (drive["nand.program_time"], drive["nand.program_time_2"]) == (120_000, 280_000)
    assert described(f"{LINE},nand_cell_type=3")["drive"]["nand.read_time_3"] == 106_000


def test_no_option_of_a_script_is_dropped_in_silence(tmp_path):
    script = f"""
        erase=${{ERASE:-7000000}}; program=300000
        if [ "$1" = slow ]; then program=900000; fi
        qemu -global femu.fw_cpu_ns=800 -device {LINE},oncs=0,blk_er_lat=$erase,pg_wr_lat=$program
    """
    found = described(saved(tmp_path, "run.sh", script))
    keys = ("controller.command_time", "nand.erase_time", "nand.program_time")
    assert [found["drive"][key] for key in keys] == [800, 7_000_000, 900_000]
    assert "oncs=0" in lost_of(found) and "the script sets program" in lost_of(found)
    assert "has no effect" in refusal("describe", LINE, "--set=map.ways=2")


@pytest.mark.parametrize("text", [XML, SCRIPT, None], ids=["mqsim", "script", "line"])
def test_a_peers_drive_as_a_profile_is_refused_with_the_command_that_imports_it(tmp_path, text):
    given = saved(tmp_path, "their drive", text) if text else LINE
    said = refusal("replay", "--profile", given, "--workload", "rw=write")
    _, *arguments, redirection = shlex.split(said.splitlines()[-1])
    assert redirection == ">imported.ini" and "[nand]" in succeed(*arguments).stdout


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (XML[:300], "XML is damaged"),
        ("<MQSim_IO_Scenarios/>", "no Device_Parameter_Set"),
        (XML.replace(">30000<", ">30 us<"), "Page_Read_Latency_LSB is '30 us'"),
        (XML.replace("Count>2<", "Count>0<"), "Flash_Channel_Count must be at least 1"),
        (XML.replace(">0.25<", ">0.001<"), "MQSim's drive, in our keys: ftl.spare"),
        ("-device femu,femu_mode=0", "femu_mode=0 has no FTL"),
        ("-device femu,femu_mode=1,subsys=s", "needs its '-device femu-subsys"),
        ("-device femu,femu_mode=1,nchs=$N", "nchs is '$N'"),
        ("-device femu,femu_mode=1,devsz_mb=16384", "below its flash of 16384 MiB"),
        ("[nand]\nways = 2", "use --profile"),
    ],
    ids=range(10),
)
def test_what_cannot_be_read_is_named(tmp_path, text, cause):
    assert cause in refusal("describe", saved(tmp_path, "drive", text))
