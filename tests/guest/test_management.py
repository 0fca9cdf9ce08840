# SPDX-License-Identifier: MIT
"""nvme-cli manages the drive: namespaces, formats, sanitize, self-tests, and their logs.

Statuses and offsets are those of the NVMe specifications, as libnvme's headers give them.
"""

import json
import re
import struct

import pytest
from guest.support import SMALL, nvme_ftl, run_script, sets, write

MIB = 2**20
BUFFERED = (*SMALL, *sets("buffer.size=1MiB"))  # 24 MiB
D = "/dev/nvme0"
HELPERS = """
    make() { nvme create-ns $1 --nsze=$2 --ncap=$2 "${@:3}"; }
    attach() { nvme attach-ns $1 -n $2 -c 0; }
    refused() { name=$1; shift; ! "$@" > "$name.said" 2>&1; }
"""
TWO_NAMESPACES = f"""{HELPERS}
    nvme delete-ns {D} -n 1; make {D} 2048 --flbas=1; make {D} 16384 --flbas=0
    attach {D} 1; attach {D} 2
"""
REFUSALS = {
    "too large": (f"make {D} 16385 --flbas=0", 0x115),
    "thin": (f"nvme create-ns {D} --nsze=16 --ncap=8 --flbas=0", 0x11B),
    "no such format": (f"make {D} 8 --flbas=2", 0x10A),
    "protection": (f"make {D} 8 --flbas=0 --dps=1", 0x10A),
    "zoned": (f"make {D} 8 --flbas=0 --csi=2", 0x129),
    "attached": (f"attach {D} 1", 0x118),
    "no such controller": (f"nvme detach-ns {D} -n 1 -c 5", 0x11C),
    "delete unallocated": (f"nvme delete-ns {D} -n 9", 0x02),
    "delete invalid": (f"nvme delete-ns {D} -n 33", 0x0B),
    "format": (f"nvme admin-passthru {D} --opcode=0x80 -n 1 --cdw10=2", 0x10A),
    "erase": (f"nvme admin-passthru {D} --opcode=0x80 -n 1 --cdw10=0x600", 0x02),
    "beyond": (f"nvme verify {D}n1 -s 2047 -c 1", 0x80),
    "copy from beyond": (f"nvme copy {D}n1 --sdlba=0 --slbs=2048 --blocks=0", 0x80),
    "copy to beyond": (f"nvme copy {D}n1 --sdlba=2047 --slbs=0 --blocks=1", 0x80),
    "copy too much": (f"nvme copy {D}n1 --sdlba=0 --slbs=0,0,0 --blocks=2000,2000,2000", 0x183),
    "unequal": (f"nvme compare {D}n2 -s 1 -c 0 -z 512 -d /tmp/b", 0x285),
    "no deallocate": (f"nvme sanitize {D} -a 2 --no-dealloc", 0x02),
    "self-test code": (f"nvme admin-passthru {D} --opcode=0x14 --cdw10=5", 0x02),
    "no context": (f"nvme get-log {D} -i 13 -l 512", 0x0C),
    "telemetry": (f"nvme get-log {D} -i 7 -l 256", 0x02),
}


def status(run, name):
    return int(re.findall(r"\(0x([0-9a-f]+)\)", run.text(f"{name}.said"))[-1], 16) & 0x7FF


@pytest.fixture(scope="module")
def divided(tmp_path_factory):
    folder = tmp_path_factory.mktemp("divided")
    refusals = "\n".join(f"refused '{name}' {line}" for name, (line, _) in REFUSALS.items())
    script = f"""{TWO_NAMESPACES}
        yes first | head -c 1M > /tmp/a; seq 999999 | head -c 1M > /tmp/b
        dd if=/tmp/a of={D}n1 bs=1M oflag=direct; dd if=/tmp/b of={D}n2 bs=1M oflag=direct
        {refusals}
        cmp -n 1M /tmp/a {D}n1; cmp -n 1M /tmp/b {D}n2
        nvme compare {D}n2 -s 0 -c 7 -z 4096 -d /tmp/b
        nvme copy {D}n2 --sdlba=4096 --slbs=8,0 --blocks=7,7
        dd if={D}n2 of=copied bs=8k skip=256 count=1 iflag=direct
        nvme write-uncor {D}n2 -s 5000 -c 0
        refused uncorrectable nvme verify {D}n2 -s 4999 -c 2; nvme verify {D}n2 -s 4999 -c 0
        nvme device-self-test {D} -s 2
        sleep 1; nvme get-log {D} -i 6 -l 564 -b > self-test
        nvme write-zeroes {D}n2 -s 5000 -c 0
        for n in 1 2; do nvme id-ns {D} -n $n -o json > $n.json; done
        nvme id-ctrl {D} -o json > controller.json
        nvme telemetry-log {D} -O telemetry; nvme endurance-log {D} -g 1 -o json > group.json
        nvme detach-ns {D} -n 2 -c 0; nvme format {D} -n 0xffffffff -l 0 -s 1 --force
        nvme get-log {D} -i 13 -l 4096 --lsp=1 -b > events
    """
    flags = ("--image", folder / "drive.img", "--record", folder / "recording")
    return run_script(folder, script, *BUFFERED, *sets("host.model=My drive (2)"), *flags), folder


@pytest.mark.parametrize("name", REFUSALS)
def test_an_invalid_command_gets_its_status(divided, name):
    assert status(divided[0], name) == REFUSALS[name][1]


def test_each_namespace_has_its_size_format_use_and_identifiers(divided):
    run = divided[0]
    first, second, controller = (run.json(f"{name}.json") for name in (1, 2, "controller"))
    assert [first[field] for field in ("nsze", "flbas", "nuse")] == [2048, 1, 256]
    assert [second[field] for field in ("nsze", "flbas", "nuse")] == [16384, 0, 2048 + 16]
    assert first["nguid"] != second["nguid"]
    assert (int(controller["tnvmcap"]), int(controller["unvmcap"])) == (24 * MIB, 8 * MIB)
    assert controller["mn"].strip() == "My drive (2)"
    assert int(run.json("group.json")["unalloc_end_grp_cap"]) == 8 * MIB


def test_each_namespace_has_its_own_figures(divided):
    flows = divided[0].result["flows"]
    assert [flows[name]["write"]["bytes"] for name in ("ns1", "ns2")] == [MIB, MIB + 8192]


def test_a_copy_joins_its_ranges_in_order(divided):
    source = "".join(f"{number}\n" for number in range(1, 3000))
    assert divided[0].text("copied") == source[4096:8192] + source[:4096]


def test_an_uncorrectable_block_fails_reads_and_the_self_test(divided):
    log = (divided[0].folder / "guest/self-test").read_bytes()
    assert status(divided[0], "uncorrectable") == 0x281
    assert struct.unpack_from("<B3xBxBx8xIQBB", log) == (0, 0x27, 0xF, 2, 5000, 2, 0x81)
    assert log[4 + 28] == 0xF


def test_telemetry_holds_the_counters(divided):
    page = (divided[0].folder / "guest/telemetry").read_bytes()
    assert (page[0], page[381], page[512:520]) == (7, 1, b"NVME-FTL")
    assert len(page) == 512 * (1 + struct.unpack_from("<H", page, 8)[0])


def events(run):
    """Returns each event's type and data, oldest first."""
    page = (run.folder / "guest/events").read_bytes()
    count, total_bytes = struct.unpack_from("<IQ", page, 4)
    found, at = [], 512
    for _ in range(count):
        start = at + 3 + page[at + 2]
        end = start + struct.unpack_from("<H", page, at + 22)[0]
        found.append((page[at], page[start:end]))
        at = end
    assert at == total_bytes
    return found[::-1]


def test_the_event_log_tells_what_was_done(divided):
    found = events(divided[0])
    assert [kind for kind, _ in found] == [4, 6, 6, 6, 7, 8]
    changes = [struct.unpack("<I4xQ16xB11xI", data) for kind, data in found if kind == 6]
    assert changes == [(1, 49152, 0, 1), (0, 2048, 1, 1), (0, 16384, 0, 2)]


def test_a_recording_of_it_all_replays(divided):
    run, folder = divided
    assert run.is_replayed_by(nvme_ftl("replay", folder / "recording", "--json"))


def test_the_image_has_lost_the_formatted_namespace_and_kept_the_detached_one(divided, tmp_path):
    image = divided[1] / "drive.img"
    assert b"first\nfirst" not in image.read_bytes()
    assert "--namespace" in nvme_ftl("export", image, tmp_path / "disk").stderr
    assert nvme_ftl("export", image, tmp_path / "disk", "--namespace=2").returncode == 0
    disk = (tmp_path / "disk").read_bytes()
    assert (len(disk), disk[:6]) == (8 * MIB, b"1\n2\n3\n")
    replayed = nvme_ftl("replay", "--workload=rw=read", "--image", image, "--throw-away")
    assert (replayed.returncode, "divided into namespaces" in replayed.stderr) == (2, True)


def test_a_sanitize_goes_on_after_a_cut_on_a_drive_with_nothing_attached(tmp_path):
    flags = (*BUFFERED, "--image", tmp_path / "drive.img")
    first = f"""
        yes secret | head -c 1M | dd of={D}n1 bs=1M iflag=fullblock conv=fsync
        nvme detach-ns {D} -n 1 -c 0; nvme sanitize {D} -a 3 -n 8; sleep 0.1; ftl-stats --power-cut
    """
    run_script(tmp_path / "1", first, *flags)
    assert b"secret" not in (tmp_path / "drive.img").read_bytes()
    second = f"""{HELPERS}
        nvme get-log {D} -i 0x81 -l 512 -b > during; refused attach attach {D} 1
        sleep 9; nvme get-log {D} -i 0x81 -l 512 -b > after
        attach {D} 1; cmp -n 24M {D}n1 /dev/zero
        nvme get-log {D} -i 13 -l 4096 --lsp=1 -b > events
    """
    run = run_script(tmp_path / "2", second, *flags)
    during, after = ((run.folder / "guest" / name).read_bytes() for name in ("during", "after"))
    assert (during[2] & 7, status(run, "attach")) == (2, 0x1D)
    assert 0 < struct.unpack_from("<H", during)[0] < 0xFFFF
    assert struct.unpack_from("<HHI", after) == (0xFFFF, 1 | 8 << 3 | 1 << 8, 0x83)
    assert [kind for kind, _ in events(run)] == [4, 9, 4, 10]


def test_zoned_and_fdp_drives_take_what_they_can(tmp_path):
    zoned = ("--profile=zoned-small", "--set=ftl.capacity=256MiB")
    placing = (*BUFFERED, *sets("fdp.handles=3", "nand.blocks=64"))
    script = f"""{HELPERS}
        dd if=/dev/urandom of={D}n1 bs=64k count=1 oflag=direct
        refused second make {D} 65536 --flbas=0 --csi=2; nvme delete-ns {D} -n 1
        refused part make {D} 4096 --flbas=0 --csi=2; refused plain make {D} 65536 --flbas=0
        make {D} 65536 --flbas=0 --csi=2; attach {D} 1; cmp -n 64k {D}n1 /dev/zero
        dd if=/dev/urandom of={D}n1 bs=64k count=1 oflag=direct
        nvme copy {D}n1 --sdlba=16 --slbs=0 --blocks=15; cmp -n 64k -i 0:64k {D}n1 {D}n1
        refused behind nvme copy {D}n1 --sdlba=16 --slbs=0 --blocks=15

        nvme delete-ns /dev/nvme1 -n 1; nvme set-feature /dev/nvme1 -f 0x1d -V 1 -c 1
        refused twice make /dev/nvme1 8192 --flbas=0 --nphndls=2 --phndls=1,1
        make /dev/nvme1 8192 --flbas=0 --nphndls=2 --phndls=2,0; make /dev/nvme1 8192 --flbas=0
        attach /dev/nvme1 1; attach /dev/nvme1 2
        for n in 1 2; do nvme fdp status /dev/nvme1n$n -o json > $n.json; done
        dd if=/dev/zero of=/dev/nvme1n2 bs=4k count=1 oflag=direct
    """
    run = run_script(tmp_path, script, *zoned, "--next-drive", *placing)
    statuses = [status(run, name) for name in ("second", "part", "plain", "behind", "twice")]
    assert statuses == [0x116, 0x02, 0x129, 0x1BC, 0x2A]
    handles = [[each["ruhid"] for each in run.json(f"{n}.json")["ruhss"]] for n in (1, 2)]
    assert handles == [[2, 0], [1]]


# The work copies a record within the second namespace, and then says so in the first.
COMMIT = f"""{TWO_NAMESPACES}
    yes record | head -c 4096 | dd of={D}n2 bs=4k oflag=direct conv=fsync
    nvme copy {D}n2 --sdlba=8 --slbs=0 --blocks=7
    %s
    yes done | head -c 4096 | dd of={D}n1 bs=4k oflag=direct conv=fsync
"""
CHECK = f"""
    [ -e {D}n2 ] && head -c 4 {D}n1 | grep -q done || exit 0
    dd if={D}n2 bs=4k skip=1 count=1 | grep -q record
"""


def search(folder, command, work, *flags):
    scripts = ("--script", write(folder, "work.sh", work), "--check", write(folder, "check", CHECK))
    return nvme_ftl(command, *BUFFERED, *scripts, "--out", folder / "out", *flags)


@pytest.mark.full
def test_a_crash_test_finds_a_missing_flush_between_namespaces(tmp_path):
    safe = search(tmp_path / "safe", "crash-test", "set -e" + COMMIT % f"nvme flush {D}n2")
    assert safe.returncode == 0, safe.stdout + safe.stderr
    unsafe = search(tmp_path / "unsafe", "crash-test", "set -e" + COMMIT % "", "--states=allowed")
    assert unsafe.returncode == 1, unsafe.stdout + unsafe.stderr
    assert re.search(r"/dev/nvme0n2 .* at offset (4,096|[4-7],\d\d\d)\b", unsafe.stdout)


@pytest.mark.full
def test_a_fault_test_finds_an_error_that_is_ignored_in_another_namespace(tmp_path):
    work = COMMIT % f"nvme flush {D}n2"
    careless = search(tmp_path, "fault-test", work + "exit 0", "--faults=error", "--tries=20")
    assert careless.returncode == 1, careless.stdout + careless.stderr
    assert "op=write" in json.dumps(json.loads((tmp_path / "out/fault-test.json").read_text()))
