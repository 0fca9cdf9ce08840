#!/usr/bin/python3
# SPDX-License-Identifier: MIT
"""keep.py CHECKOUT FOLDER: saves what a release promises, and files that it made. See README.md."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

SMALL = "--profile textbook --set nand.blocks=32"
WRITES = "--workload rw=randrw,iodepth=4,number_ios=3000"
TRACE = "".join(f"{n * 100_000} 0 {n * 72 % 4096} 8 {n % 2}\n" for n in range(200))
SCRIPT = """
    yes | dd of=/dev/nvme0n1 bs=64k count=8 iflag=fullblock oflag=direct
    dd if=/dev/nvme0n1 of=/dev/null bs=4k count=20 iflag=direct
    nvme write-zeroes /dev/nvme0n1 --start-block=1 --block-count=0
    nvme flush /dev/nvme0n1
    nvme get-log /dev/nvme0 --log-id=0xd9 -l 32768 --xfer-len=32768 -b > "$OUT/counters"
"""
STUDY = """
title = "A user's study"
[traces]
small = { requests = 500, span_mib = 8, reads = 0.3 }
[experiments.gc]
set = "profile=textbook nand.blocks=32 trace=small queue-depth=4"
vary."gc.policy" = ["greedy", "cost-benefit"]
[[figure]]
name = "Requests"
value = "gc.host.read.requests + gc.host.write.requests"
paper = 500
"""
RUNS = [
    f"replay {SMALL} --precondition fill {WRITES} --timeline 0,2ms --out results/workload",
    f"replay {SMALL} --set ftl.scheme=dftl trace.ascii --loop 2 --out results/trace",
    f"replay {SMALL} --workload rw=write,number_ios=100 --out results/plain",
    f"replay {SMALL} --set media.data=none --precondition steady {WRITES} --image aged.img",
    f"compare {SMALL} {WRITES} --vary ftl.scheme=page,fast --out results/comparison",
    f"run {SMALL} --script script.sh --record recording --out results/guest",
]
# These are made once and only read later. The first two leave the files that others replace.
PLUGGED = "--set gc.policy=windowed --set ftl.separation=by-count"
MORE_RUNS = [
    "report results/plain",
    "reproduce study.toml --out results/study",
    f"run {SMALL} --precondition steady --script script.sh --record aged-recording --out ../unkept",
    f"replay {SMALL} --plugin plugins/windowed.c --plugin plugins/by_count.c {PLUGGED} "
    f"--set media.data=none --precondition fill {WRITES} --image plugged.img",
]
# Besides one for each scheme.
IMAGES = {
    "zoned": "ftl.scheme=zoned zoned.size=8KiB",
    "fdp": "fdp.handles=2",
    "dynamic-slc": "nand.pages=12 nand.bits_per_cell=3 slc.dynamic=on",
    "streams": "ftl.separation=sepbit",
}


def flags(parser: argparse.ArgumentParser) -> dict[str, str]:
    """Each flag or operand, with how many values it takes and whether it may be repeated."""
    return {
        name: " ".join(
            [
                {0: "switch", None: "value"}.get(action.nargs, str(action.nargs)),
                *(["repeated"] if isinstance(action, argparse._AppendAction) else []),
                *(["required"] if action.required else []),
                *map(str, action.choices or ()),
            ]
        )
        for action in parser._actions
        for name in action.option_strings or [str(action.metavar)]
    }


def commands() -> dict[str, dict[str, str]]:
    """Of whichever nvme_ftl is first on the path."""
    from nvme_ftl.commands import main

    parsers = {name: argparse.ArgumentParser(add_help=False) for name in main.COMMANDS}
    for name, parser in parsers.items():
        main.add_command(name, parser)
    return {name: flags(parser) for name, parser in parsers.items()}


def keywords() -> dict[str, list[str]]:
    """Of each Python call."""
    from nvme_ftl.api.keywords import names
    from nvme_ftl.guest.running import run
    from nvme_ftl.load.replaying import replay
    from nvme_ftl.searches.crash.testing import crash_test
    from nvme_ftl.searches.sweep.comparing import compare

    return {call.__name__: sorted(names(call)) for call in (replay, run, compare, crash_test)}


def properties(listing: str) -> dict[str, str]:
    """From QEMU's -device NAME,help."""
    return dict(re.findall(r"^  ([\w.-]+)=<([^>]+)>", listing, re.MULTILINE))


def build_client(release: Path, header_folder: Path, library: Path, program: Path) -> None:
    flags = ["-std=c11", "-Wall", "-Werror", f"-I{header_folder}", f"-Wl,-rpath,{library.parent}"]
    subprocess.run(["gcc", *flags, release / "client.c", library, "-o", program], check=True)


def run_python(release: Path, part: str, folder: Path) -> None:
    """Runs a part of the release's client.py against today's package."""
    package = Path(__file__).parents[2] / "cli"
    command = [sys.executable, release / "client.py", part]
    subprocess.run(command, cwd=folder, env={**os.environ, "PYTHONPATH": str(package)}, check=True)


def _make_files(checkout: Path, release: Path, stored: Path) -> dict[str, Any]:
    """Returns the release's interface."""
    from nvme_ftl.building import core

    def nvme_ftl(line: str) -> str:
        return subprocess.check_output([checkout / "nvme-ftl", *line.split()], cwd=stored).decode()

    for name, text in {"trace.ascii": TRACE, "script.sh": SCRIPT, "study.toml": STUDY}.items():
        (stored / name).write_text(text)
    shutil.copytree(checkout / "examples/plugins", stored / "plugins")
    for line in RUNS + MORE_RUNS:
        nvme_ftl(line)
    shutil.copytree(checkout / "studies", stored / "studies")
    shutil.copytree(
        checkout / "profiles", stored / "profiles", ignore=shutil.ignore_patterns("meson.build")
    )
    (stored / "profiles/described.ini").write_text(nvme_ftl("describe --profile consumer-tlc"))
    for path in list((stored / "profiles").iterdir()):
        path.with_suffix(".json").write_text(nvme_ftl(f"describe --json --profile {path}"))

    catalog = json.loads(nvme_ftl("profiles --json"))
    keys = {option.pop("key"): option for option in catalog["options"]}
    client = stored.parent / "client"
    build_client(release, release, core.build().library, client)
    (stored / "images").mkdir()
    schemes = {scheme: f"ftl.scheme={scheme}" for scheme in keys["ftl.scheme"]["choices"]}
    for name, settings in (schemes | IMAGES).items():
        images = [stored / "images" / f"{name}-{end}.img" for end in ("clean", "cut")]
        subprocess.run([client, "store", *images, *settings.split()], check=True)
    return {
        "commands": commands(),
        "keywords": keywords(),
        "profiles": [profile["name"] for profile in catalog["profiles"]],
        "keys": {
            key: {part: value for part, value in row.items() if part not in ("help", "applies")}
            for key, row in keys.items()
        },
        "devices": {
            name: properties(nvme_ftl(f"qemu -- -device {name},help"))
            for name in ("nvme-ftl", "nvme-ftl-port")
        },
    }


def _one_entry_a_line(interface: dict[str, Any]) -> str:
    def part(entries: Any) -> str:
        if isinstance(entries, list):
            return json.dumps(entries)
        rows = (f"  {json.dumps(name)}: {json.dumps(value)}" for name, value in entries.items())
        return "{\n" + ",\n".join(rows) + "\n }"

    return "{\n" + ",\n".join(f' "{name}": {part(v)}' for name, v in interface.items()) + "\n}\n"


def keep(checkout: Path, release: Path) -> None:
    sys.path.insert(0, str(checkout / "cli"))
    for header in (checkout / "ftl-core/include").glob("*.h"):
        shutil.copy(header, release)
    with tempfile.TemporaryDirectory() as scratch:
        stored = Path(scratch, "stored")
        stored.mkdir()
        interface = _make_files(checkout, release, stored)
        plain = ["--sparse", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"]
        subprocess.run(
            ["tar", *plain, "-cJf", release / "stored.tar.xz", "."], cwd=stored, check=True
        )
    (release / "interface.json").write_text(_one_entry_a_line(interface))


if __name__ == "__main__":
    keep(*(Path(word).resolve() for word in sys.argv[1:]))
