# SPDX-License-Identifier: MIT
"""A bad trace is an error with file, line and cause, never a shorter run."""

import pytest
from cli_support import TEXTBOOK, refusal, refusal_of_text, replay_text
from trace_samples import SAMPLES

pytestmark = pytest.mark.parser

SPC, ASCII = SAMPLES["spc"], SAMPLES["ascii"]


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (SPC + "0,16,40x6,w,0.1\n" + SPC, 4, "a size in bytes but found '40x6'"),
        (SPC + "0,,4096,w,0.1\n", 4, "a sector number but found nothing"),
        (SPC + "0,-16,4096,w,0.1\n", 4, "'-16'"),
        (SPC + "0,16,4096,x,0.1\n", 4, "R, W"),
        (SPC + "0,16,4096", 4, "R, W"),
        (SPC + "0,16,4096,w,0,25\n", 4, "decimal point"),
        (SPC + "0,16,4096,w,nan\n", 4, "a time"),
        (SPC + "0,16,4096,w,1e30\n", 4, "'1e30' is too large for a time"),
        (SPC + "0,16,4096,w,99999999999\n", 4, "too large for a time"),
        (SPC + "0,99999999999999999999,4096,w,0.1\n", 4, "a sector number"),
        (SPC + f"0,{2**55},4096,w,0.1\n", 4, "a sector number"),
        (SPC + f"0,16,{2**29},w,0.1\n", 4, "beyond the limit"),
        (SPC + "the disk was swapped here\n" + SPC, 4, "malformed spc"),
        (SPC + "\0\0\0\0\n", 4, r"\x00"),
        (SPC + "1" * 200_000, 4, "longer than"),
        ("0,16,4096,x,0.0\n" + SPC, 1, "R, W"),
        (ASCII + "9600000 0 32 16 2\n", 4, "0 (write) or 1 (read)"),
        (ASCII + "9600000 0 32 16 1 7\n", 4, "the end of the line"),
        (SAMPLES["msr"] + "1.28166E+17,web,0,Read,0,512,1\n", 4, "ticks"),
        (SAMPLES["msr"] + "128166372003136007,web,0,Read,0,51", 4, "response time"),
        (SAMPLES["blkparse"] + "8,16 1 7 0.2 4528 D W 32 + 1", 13, "[process]"),
        (SAMPLES["iolog3"] + "2800 /dev/sdb erase 0 512\n", 8, "'erase'"),
        (SPC + "#REF!,16,4096,w,0.1\n", 4, "'#REF!'"),
        ("0;16;4.096;w;0,5\n", 1, "spc line: expected a size in bytes"),
        ("ASU,Size,LBA,Opcode,Timestamp\n" + SPC, 2, "size before the address"),
        ("fio version 4 iolog\n", 1, "version"),
        (b"\x07tae\1\0\0\0\0\0\n", 1, "blkparse"),
        ((ASCII * 2).encode("utf-16")[:-1], 6, "cut short"),
        ("0.5 0 16 8 0\n", 1, "--time-unit"),
    ],
    ids=lambda value: repr(value)[-30:],
)
def test_a_bad_line_is_named(text, line, cause):
    message = refusal_of_text(text)
    assert f"standard input:{line}: " in message
    assert cause in message


def test_a_trace_without_requests_quotes_its_first_line():
    assert "'Dear diary'" in refusal_of_text("Dear diary\nnothing happened\n")
    assert "'fio version 2 iolog'" in refusal_of_text("fio version 2 iolog\ndisk add\n")
    assert "empty" in refusal_of_text("")


def test_a_wrong_format_is_refused():
    assert "malformed msr" in refusal_of_text(SPC, "--format", "msr")
    assert "blkparse" in refusal_of_text(SPC, "--format", "blktrace")


def test_a_file_that_cannot_be_read_is_named(tmp_path):
    assert "nothing.csv: No such file" in refusal("replay", *TEXTBOOK, tmp_path / "nothing.csv")
    assert "is a folder" in refusal("replay", *TEXTBOOK, tmp_path)


def test_disksim_times_replay_once_their_unit_is_given():
    text = "0.5 0 16 8 1\n2.75 0 16 8 1\n"
    assert replay_text(text, "--time-unit", "ms")["virtual_ns"] == 2_250_000 + 60_000
    assert replay_text(text, "--queue-depth", 1)["virtual_ns"] == 2 * 60_000


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("3,W,1048576,8192,1600000000000000\n", "Alibaba"),
        ("1600000000,2048,16,1,0\n1600000000,2048,8,0,0\n", "Tencent"),
        ("1600000000;2048;16;0;1283\n", "Tencent"),
        ("0 2048 16 1 0\n0 2048 8 0 0\n1 4096 8 1 0\n", "fourth column is always 0 or 1"),
        (
            "Timestamp,Response,IOType,LUN,Offset,Size\n1500000000.0,0.0005,W,0,4096,8192\n",
            "SYSTOR",
        ),
        ("version,time,op,size,lbn\n1,7000000,2a,8192,2048\n", "CloudPhysics"),
        ("fio-1 [000] ..... 10.0001: block_rq_issue: 259,0 WS 8192 () 2048 + 16 [fio]\n", "ftrace"),
        ("0 0 1048576 4096 0\n250 0 2097152 8192 0\n", "as bytes would be"),
        ("0 0 1048576 1048576 0\n", "as bytes would be"),
        ("time,device,offset_bytes,size_bytes,is_write\n0,0,4096,4096,1\n", "'offset_bytes'"),
        ("# time,device,offset_bytes,size_bytes,type\n0,0,4096,100,1\n", "'offset_bytes'"),
        ("time,device,sector,sectors,is_write\n0,0,8,8,1\n", "0 for a write"),
        ("device,offset_bytes,size_bytes,op,timestamp_us\n0,4096,4096,W,1000\n", "'offset_bytes'"),
        ("device,lba,size_kb,op,time\n0,8,4,W,1\n", "'size_kb'"),
        ("time,lba,size,op,device\n0,8,4096,W,1\n", "column 1 'time'"),
        ("Timestamp,Offset,Size,IOType,VolumeID\n0,2048,16,1,0\n", "column 2 'Offset'"),
    ],
)
def test_a_file_that_would_be_misread_is_refused_as_what_it_is(text, cause):
    assert cause in refusal_of_text(text, "--queue-depth=1")


def test_naming_the_format_settles_that_large_round_numbers_are_sectors():
    written = replay_text("0 0 1024 512 0\n", "--format=ascii")["host"]["write"]["bytes"]
    assert written == 512 * 512
