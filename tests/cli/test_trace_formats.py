# SPDX-License-Identifier: MIT
"""Every format, packing and way of saving a file gives the same requests."""

import bz2
import gzip
import io
import lzma
import re
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from cli_support import (
    PAGE,
    READ_NS,
    WRITE_NS,
    assert_is_the_sample,
    iolog,
    refusal_of_text,
    replay,
    replay_text,
)
from trace_samples import BLKPARSE_SUMMARY, SAMPLES

pytestmark = pytest.mark.parser


def piped(*command):
    return lambda data: subprocess.check_output(command, input=data)


def tar(*members):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for index, data in enumerate(members):
            entry = tarfile.TarInfo(f"trace{index}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def zipped(data):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("trace", data)
    return packed.getvalue()


COMPRESSORS = {
    "gzip": gzip.compress,
    "bzip2": bz2.compress,
    "xz": lzma.compress,
    "zstd": piped("zstd"),
}
COMPRESSORS["lz4"] = piped("lz4")
PACKERS = COMPRESSORS | {"zip": zipped, "tar.gz": lambda data: gzip.compress(tar(data))}

SAVED_AS = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "BOM": lambda text: "\ufeff" + text,
    "UTF-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 without BOM": lambda text: text.encode("utf-16-be"),
    "joined by cat": lambda text: text.replace("\n", "\n\ufeff", 1),
    "UTF-16, big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "title and header": lambda text: "Monday's run, 2024\n\nTime,Disk,Offset,Size,Type\n" + text,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n \t\n,,,\n"),
    "comments": lambda text: "# 1 2 3 4 5\n" + text.replace("\n", "\n# read 0 512\n"),
    "spaces": lambda text: re.sub(r",(?!16 )", " , ", text).replace("\n", "  \n "),
    "upper case": str.upper,
    "lower case": str.lower,
    "semicolons": lambda text: re.sub(r"(?<=\S) +|,(?!16 )", ";", text),
    "tabs": lambda text: re.sub(r" +|,(?!16 )", "\t", text),
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_format_is_detected_or_named(name, tmp_path):
    path = tmp_path / "a trace, unnamed"
    path.write_text(SAMPLES[name])
    assert_is_the_sample(replay(path))
    assert_is_the_sample(replay(path, "--format", name))


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize("way", SAVED_AS)
def test_the_way_a_file_was_saved_changes_nothing(name, way):
    assert_is_the_sample(replay_text(SAVED_AS[way](SAMPLES[name])))


@pytest.mark.parametrize(
    "text",
    [
        "0;16;4096;w;0\n0;16;4096;r;0,001\n0;32;8192;w;0,0025\n",
        '"0","16","4096","w","0"\n0,16,4096,r,"0,001"\n0,32,8192,w,"0.0025"\n',
        "0,16,4096.0,w,0.0,\n0,16,4096,r,1e-3,extra\n0,32,8192,w,2.5E-03,1,2\n",
        "asu,lba,size,op,time\n0,16,4096,w,0.0\nasu,lba,size,op,time\n"
        "0,16,4096,r,0.00099999999999999999999\n0,32,8192,w,0.0025\n",
    ],
)
def test_numbers_as_spreadsheets_write_them(text):
    assert_is_the_sample(replay_text(text))


def test_the_summary_of_blkparse_changes_nothing():
    assert_is_the_sample(replay_text(SAMPLES["blkparse"] + BLKPARSE_SUMMARY))


def test_blkparse_without_dispatches_uses_queued_requests():
    lines = [line for line in SAMPLES["blkparse"].splitlines(True) if "  D " not in line]
    assert replay_text("".join(lines))["host"]["write"]["requests"] == 3


@pytest.mark.parametrize(("name", "device"), [("blkparse", "8,16"), ("msr", "web_0"), ("msr", "0")])
def test_a_device_is_chosen_by_its_name(name, device):
    other = SAMPLES[name].replace("8,16", "8,32").replace("web,0", "web,1")
    assert_is_the_sample(replay_text(other + SAMPLES[name], "--device", device))


def test_blkparse_flushes_and_discards():
    events = ["FN [jbd2]", "FWS 0 + 0 [jbd2]", "FWFS 8 + 8 [jbd2]", "DS 0 + 64 [fstrim]", "N 0 [a]"]
    text = "".join(f"8,0 0 {n} {n}.0 1 D {event}\n" for n, event in enumerate(events))
    host = replay_text(text)["host"]
    assert [host[kind]["requests"] for kind in ("flush", "write", "trim")] == [3, 1, 1]
    assert host["trim"]["bytes"] == 64 * 512


def test_an_iolog_without_times_runs_one_request_at_a_time():
    result = replay_text(iolog("write 0 4096", "write 4096 4096", "sync 0 0", "read 0 4096"))
    assert result["virtual_ns"] == 2 * WRITE_NS + READ_NS
    assert result["host"]["flush"]["requests"] == 1


@pytest.mark.parametrize("packer", PACKERS)
def test_a_packed_trace_replays_from_a_file_or_a_pipe(packer, tmp_path):
    packed = PACKERS[packer](SAMPLES["msr"].encode())
    (tmp_path / "trace").write_bytes(packed)
    assert_is_the_sample(replay(tmp_path / "trace"))
    assert_is_the_sample(replay_text(packed))


@pytest.mark.parametrize("packer", COMPRESSORS)
def test_joined_archives_are_read_to_their_end(packer):
    lines = SAMPLES["spc"].encode().splitlines(True)
    assert_is_the_sample(replay_text(b"".join(map(COMPRESSORS[packer], lines))))


LONG = "".join(f"{n}000000 0 {n * 7919 % 40000 * 8} 8 1\n" for n in range(40_000)).encode()


@pytest.mark.parametrize("packer", PACKERS)
@pytest.mark.parametrize("lost", ["half", "the last bytes"])
def test_a_truncated_archive_is_never_a_shorter_run(packer, lost):
    packed = PACKERS[packer](LONG)
    end = packed.rindex(b"PK\1\2") if packer == "zip" else len(packed)
    message = refusal_of_text(packed[: end // 2 if lost == "half" else end - 3])
    assert re.search(r"standard input:\d+: the archive is truncated", message)


def test_the_checksum_of_gzip_is_verified():
    stored = gzip.compress(SAMPLES["ascii"].encode(), compresslevel=0)
    assert "damaged" in refusal_of_text(stored.replace(b"9500000", b"9600000"))


def test_an_archive_of_several_traces_is_refused():
    assert "more than one file" in refusal_of_text(tar(LONG, LONG))


def test_lines_survive_the_edges_of_buffers():
    for data in (LONG, LONG.decode().replace("\n", "\r\n").encode("utf-16")):
        read = replay_text(data)["host"]["read"]
        assert (read["requests"], read["latency_ns"]["max"]) == (40_000, READ_NS)


@pytest.mark.parametrize("packer", COMPRESSORS)
def test_a_damaged_later_stream_is_not_taken_for_the_end(packer):
    stream = COMPRESSORS[packer](SAMPLES["ascii"].encode())
    assert "damaged" in refusal_of_text(stream + b"X" + stream[1:])


@pytest.mark.parametrize("packer", COMPRESSORS)
def test_zeroes_after_the_last_stream_are_padding(packer):
    assert_is_the_sample(replay_text(COMPRESSORS[packer](SAMPLES["spc"].encode()) + bytes(512)))


def test_zstd_with_a_window_of_2_gib():
    assert_is_the_sample(replay_text(piped("zstd", "--long=31")(SAMPLES["spc"].encode())))


@pytest.mark.parametrize("kind", ["zip", "gztar"])
def test_an_archive_of_a_folder_with_any_name(kind, tmp_path):
    (tmp_path / "données 跟踪").mkdir()
    (tmp_path / "données 跟踪/é.csv").write_text(SAMPLES["msr"])
    packed = shutil.make_archive(tmp_path / "packed", kind, tmp_path, "données 跟踪")
    assert_is_the_sample(replay(packed))


def test_an_iologs_sync_file_range_asks_nothing_of_the_drive():
    host = replay_text(iolog("write 0 4096", "sync_file_range 0 0", "syncfs 0 0"))["host"]
    assert (host["write"]["requests"], host["flush"]["requests"]) == (1, 1)


@pytest.mark.parametrize(("name", "second_start_us"), [("iolog2", 2500), ("iolog3", 2700)])
def test_a_log_that_fio_appended_to_follows_on(name, second_start_us):
    result = replay_text(SAMPLES[name] * 2)
    assert result["host"]["write"]["bytes"] == 6 * PAGE
    assert result["virtual_ns"] == (second_start_us + 2500) * 1000 + WRITE_NS


@pytest.mark.parametrize(
    "text",
    [
        "asu,lba,size,op,timestamp_us\n0,16,4096,w,0\n0,16,4096,r,1000\n0,32,8192,w,2500\n",
        "Time (ms)\tDisk\tStartSector\tSectorCount\tIsRead\n"
        "0.0\t0\t16\t8\t0\n1.0\t0\t16\t8\t1\n2.5\t0\t32\t16\t0\n",
        "# time_s device sector sectors type\n0 0 16 8 0\n0.001 0 16 8 1\n0.0025 0 32 16 0\n",
        "Write trace of disk 3\n" + SAMPLES["ascii"],
        "arrival time device first sector size type\n" + SAMPLES["ascii"],
        "Timestamp,Hostname,DiskNumber,Type,Offset,Size,ResponseTime\n" + SAMPLES["msr"],
        "ts pid process lba size op major minor md5\n" + SAMPLES["fiu"],
    ],
)
def test_a_header_that_agrees_is_accepted_and_its_unit_of_time_believed(text):
    assert_is_the_sample(replay_text(text))
