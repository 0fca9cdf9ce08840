# SPDX-License-Identifier: MIT
"""The device does what it advertises, refuses the rest, and keeps what earlier releases had.

Offsets and codes are those of the NVMe base and OCP datacenter specifications.
"""

import json
import re
import struct
import subprocess
import uuid
from pathlib import Path
from typing import NamedTuple

import pytest
from guest.support import CHECKOUT, SMALL, nvme_ftl, run_script, sets, write
from released import keep
from released.kept import since

INVALID_OPCODE, INVALID_FIELD, INVALID_NAMESPACE = 0x01, 0x02, 0x0B
INVALID_LOG_PAGE, NOT_CHANGEABLE = 0x109, 0x10E
GET_LOG, IDENTIFY, SET_FEATURE, GET_FEATURE, EVENT_REQUEST = 0x02, 0x06, 0x09, 0x0A, 0x0C
SAVEABLE, CHANGEABLE = 1, 4
ZONED, ENDURANCE_GROUP, PERSISTENT_EVENTS, ESTABLISH_CONTEXT = 2, 1, 0x0D, 1 << 8
UNCORRECTABLE = 0x04
EVERY = range(256)
DRIVERS_OWN = (0x07, 0x0C, 0x0D, 0x0F, 0x16)  # features that Linux lets no program set
# A feature that can be set, with a value to set.
VALUES = {0x04: 350, 0x05: 7, 0x06: 0, 0x0A: 1, 0x0B: 0x101, 0x19: 0}


class Command(NamedTuple):
    queue: str
    opcode: int
    nsid: int = 0
    dword10: int = 0
    dword11: int = 0
    dword14: int = 0
    size_bytes: int = 4096


class Answer(NamedTuple):
    status: int
    result: int
    data: bytes

    def number(self, offset, size_bytes):
        return int.from_bytes(self.data[offset : offset + size_bytes], "little")


def log(page, command_set=0, size_bytes=4096):
    dword10 = page | (size_bytes // 4 - 1) << 16
    dword10 |= ESTABLISH_CONTEXT * (page == PERSISTENT_EVENTS)
    return Command(
        "admin", GET_LOG, 0, dword10, ENDURANCE_GROUP << 16, command_set << 24, size_bytes
    )


def identify(structure, nsid=0, command_set=0):
    return Command("admin", IDENTIFY, nsid, structure, command_set << 24)


def feature(opcode, number, select=0, value=0):
    return Command("admin", opcode, int(number == 0x05), number | select << 8, value)


IDENTITY = {"controller": identify(1), "namespace": identify(0, 1), "descriptors": identify(3, 1)}
COMMANDS = {
    **IDENTITY,
    "counters": log(0xD9, size_bytes=32768),
    "zoned effects": log(5, ZONED),
    "second namespace": identify(0, 2),
    "namespace 33": identify(0, 33),
    **{("identify", cns, csi): identify(cns, 1, csi) for cns in range(32) for csi in (0, ZONED)},
    **{("log", page): log(page) for page in EVERY},
    **{("capability", number): feature(GET_FEATURE, number, select=3) for number in EVERY},
    **{("get", number): feature(GET_FEATURE, number) for number in EVERY},
    **{("set", n): feature(SET_FEATURE, n, value=VALUES.get(n, 0)) for n in EVERY},
    **{("read back", number): feature(GET_FEATURE, number) for number in VALUES},
    "errors for deallocated blocks": feature(SET_FEATURE, 0x05, value=1 << 16),
    **{("io", opcode): Command("io", opcode, 1) for opcode in EVERY if opcode != UNCORRECTABLE},
    ("io", UNCORRECTABLE): Command("io", UNCORRECTABLE, 1),  # last, as reads then fail
    # An event request is answered only when there is an event.
    **{("admin", op): Command("admin", op) for op in EVERY if op != EVENT_REQUEST},
}


def lines(commands):
    return "".join(" ".join(map(str, command)) + "\n" for command in commands.values())


def answers(commands, text):
    rows = [row.split(" ") for row in re.findall(r"^-?\d+ \d+ [0-9a-f]*$", text, re.MULTILINE)]
    return {
        name: Answer(int(status), int(result), bytes.fromhex(data).ljust(command.size_bytes, b"\0"))
        for (name, command), (status, result, data) in zip(commands.items(), rows, strict=True)
    }


@pytest.fixture(scope="module")
def boots(tmp_path_factory):
    """A volatile drive and a protected one lose power with a buffered write, and restart."""
    folder = tmp_path_factory.mktemp("advertised")
    source = Path(__file__).with_name("survey.c")
    subprocess.run(["gcc", "-O2", source, "-o", folder / "survey"], check=True)
    buffered = (*SMALL, *sets("buffer.size=1MiB"))
    flags = [*buffered, "--image", folder / "volatile.img", "--next-drive"]
    flags += [*buffered, *sets("buffer.protected=on"), "--image", folder / "protected.img"]
    flags += ["--copy", folder / "survey", "--copy", write(folder, "identity", lines(IDENTITY))]
    flags += ["--copy", write(folder, "commands", lines(COMMANDS))]
    first = """
        survey /dev/nvme0n1 < /root/identity
        for n in 0 1; do dd if=/dev/urandom of=/dev/nvme${n}n1 bs=4k count=1 oflag=direct; done
        ftl-stats --power-cut
    """
    second = """
        dd if=/dev/urandom of=/dev/nvme0n1 bs=128k count=1 oflag=direct
        nvme id-ns /dev/nvme0n1 -o json > written.json
        blkdiscard -o 0 -l 65536 /dev/nvme0n1
        nvme id-ns /dev/nvme0n1 -o json > trimmed.json
        for n in 0 1; do survey /dev/nvme${n}n1 < /root/commands > $n; done
    """
    return run_script(folder / "1", first, *flags), run_script(folder / "2", second, *flags)


@pytest.fixture(scope="module")
def drives(boots):
    return [answers(COMMANDS, boots[1].text(str(index))) for index in (0, 1)]


@pytest.fixture(params=["volatile", "protected"])
def drive(request, drives):
    return drives[request.param == "protected"]


def listed(page, first=0):
    return {number for number in EVERY if page.number(first + 4 * number, 4) & 1}


def test_exactly_the_commands_of_the_effects_log_are_known(drive):
    effects = drive["log", 5]
    for queue, first in (("admin", 0), ("io", 1024)):
        sent = [opcode for opcode in EVERY if (queue, opcode) in drive]
        known = {opcode for opcode in sent if drive[queue, opcode].status != INVALID_OPCODE}
        assert known == listed(effects, first) & set(sent)
    assert {drive["io", opcode].status for opcode in listed(effects, 1024)} == {0}


def test_identify_names_the_optional_commands_of_the_effects_log(drive):
    controller, effects = drive["controller"], drive["log", 5]
    admin_by_bit = {0: 0x81, 1: 0x80, 2: 0x10, 3: 0x0D, 4: 0x14, 5: 0x19, 7: 0x1C, 8: 0x7C, 9: 0x86}
    io_by_bit = {0: 0x05, 1: 0x04, 2: 0x09, 3: 0x08, 5: 0x0D, 7: 0x0C, 8: 0x19}
    for offset, first, opcodes in ((256, 0, admin_by_bit), (520, 1024, io_by_bit)):
        for bit, opcode in opcodes.items():
            assert controller.number(offset, 2) >> bit & 1 == (opcode in listed(effects, first))
    assert drive["identify", 6, 0].data[0] == 0  # no size for Verify
    assert controller.number(536, 4) >> 19 & 1 == 0  # no metadata


def test_the_only_command_set_is_nvm_and_there_is_one_endurance_group(drive):
    assert drive["identify", 0x1C, 0].data == b"\1".ljust(4096, b"\0")
    for structure in (0x05, 0x06, 0x07, 0x1A, 0x1B):
        assert drive["identify", structure, 0].status == 0
        assert drive["identify", structure, ZONED].status == INVALID_FIELD
    assert drive["zoned effects"].status == INVALID_FIELD
    assert drive["controller"].number(340, 2) == drive["identify", 0x19, 0].number(0, 2) == 1


def test_a_new_drive_has_the_first_of_32_namespaces(drive):
    assert drive["controller"].number(516, 4) == 32
    assert (drive["second namespace"].status, any(drive["second namespace"].data)) == (0, False)
    assert drive["namespace 33"].status == INVALID_NAMESPACE


def test_exactly_the_listed_log_pages_can_be_read(drive):
    pages = listed(drive["log", 0])
    assert pages >= {0x01, 0x02, 0x03, 0x04, 0x05, 0xC0, 0xD9}
    for page in EVERY:
        assert drive["log", page].status == (0 if page in pages else INVALID_LOG_PAGE)


def test_a_feature_can_be_read_and_set_as_its_capabilities_say(drive):
    known = {number for number in EVERY if drive["capability", number].status == 0}
    assert known >= {0x01, 0x02, 0x04, 0x05, 0x07, 0x08, 0x09, 0x0A, 0x0B, 0x0E}
    assert (0x06 in known) == drive["controller"].data[525] & 1
    for number in EVERY:
        statuses = drive["get", number].status, drive["set", number].status
        if number in DRIVERS_OWN:
            assert statuses[0] == (0 if number in known else INVALID_FIELD), number
        elif number not in known:
            assert statuses == (INVALID_FIELD, INVALID_FIELD), number
        else:
            capability = drive["capability", number].result
            assert not capability & SAVEABLE
            assert statuses == (0, 0 if capability & CHANGEABLE else NOT_CHANGEABLE), number
    for number in known & VALUES.keys():
        assert drive["read back", number].result == VALUES[number], number
    assert drive["namespace"].data[24] & 4 == 0
    assert drive["errors for deallocated blocks"].status == INVALID_FIELD


def test_the_firmware_is_this_release_in_identify_and_in_its_log(drive):
    version = (CHECKOUT / "VERSION").read_bytes().strip().ljust(8)
    assert drive["controller"].data[64:72] == drive["log", 3].data[8:16] == version


def identifiers(drive):
    """EUI-64, NGUID and UUID, by their types."""
    found, rest = {}, drive["descriptors"].data
    while rest[0]:
        found[rest[0]], rest = rest[4 : 4 + rest[1]], rest[4 + rest[1] :]
    return found[1], found[2], found[3]


def test_identifiers_agree_and_are_well_formed(drive):
    eui64, nguid, unique = identifiers(drive)
    assert drive["namespace"].data[104:128] == nguid + eui64
    assert eui64[:3] == nguid[8:11] == drive["controller"].data[73:76][::-1]
    assert (uuid.UUID(bytes=unique).variant, unique[6] >> 4) == (uuid.RFC_4122, 8)


def test_identifiers_repeat_from_run_to_run_and_differ_between_drives(boots, drives):
    assert identifiers(answers(IDENTITY, boots[0].process.stdout)) == identifiers(drives[0])
    assert not set(identifiers(drives[0])) & set(identifiers(drives[1]))


def test_the_ocp_page_has_its_specifications_version_and_counts_cuts(drives):
    volatile, protected = (drive["log", 0xC0] for drive in drives)
    assert (volatile.number(494, 2), volatile.data[98:104]) == (3, bytes([0, 0, 0, 0, 0, 2]))
    places = {"capacitor health": (128, 2), "protected": (160, 16), "incomplete": (112, 4)}
    assert [volatile.number(*place) for place in places.values()] == [0xFFFF, 0, 1]
    assert [protected.number(*place) for place in places.values()] == [100, 1, 0]


def test_blocks_in_use_follow_writes_and_trims_at_once(boots, drives):
    assert [boots[1].json(f"{step}.json")["nuse"] for step in ("written", "trimmed")] == [256, 128]
    assert drives[0]["log", 0xC0].number(152, 8) == 128


def counters(page):
    magic, version, header_bytes, entry_bytes, count = struct.unpack_from("<8s4I", page)
    assert (magic, version) == (b"NVME-FTL", 1)
    places = range(header_bytes, header_bytes + count * entry_bytes, entry_bytes)
    return {struct.unpack_from("<68sI", page, place) for place in places}


def test_the_counters_page_has_every_released_counter_with_its_type(stored, drives):
    then = counters((stored / "results/guest/guest/counters").read_bytes())
    assert then - counters(drives[0]["counters"].data) == set()


def test_a_guests_run_leaves_every_released_file(stored, boots):
    names = {path.name for path in (stored / "results/guest").iterdir()}
    assert names <= {path.name for path in boots[1].folder.iterdir()}
    then = json.loads((stored / "results/guest/result.json").read_text())
    assert then.keys() <= boots[1].result.keys()


def test_the_devices_have_every_released_property(interface):
    for name, then in interface["devices"].items():
        today = keep.properties(nvme_ftl("qemu", "--", "-device", f"{name},help").stdout)
        assert then
        # As in QEMU, a property that starts with x- is no promise.
        assert {each for each in then.items() if not each[0].startswith("x-")} <= today.items()


@since("0c433cd")
def test_a_python_program_of_the_release_runs_its_guests(release, tmp_path):
    keep.run_python(release, "guests", tmp_path)
