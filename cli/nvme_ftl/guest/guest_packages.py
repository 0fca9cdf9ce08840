# SPDX-License-Identifier: MIT
"""--package: the guest's system with more of Debian, which dpkg installs once, in a guest."""

import io
import itertools
import re
import tarfile
import tempfile
from collections.abc import Sequence
from pathlib import Path

from ..building import debian, guest_apt, products, system
from ..building.debian import deb, mirror
from ..building.guest_build import SCRIPTS
from ..building.guest_folder import Guest
from ..building.layer import Layer
from ..building.tree import PROGRAM, Node, host_file
from ..support import digests
from ..support.client import Display
from ..support.errors import BadInput, RunFailed
from ..support.progress import note, once, showing, warn
from . import booting
from .inputs import Job
from .options import GuestOptions
from .relay import Relay

_HEADERS = "linux-headers"  # stands for those of the guest's own kernel
_UNCONFIGURED = "/var/lib/dpkg/unconfigured"  # which start-install writes
_DPKG = {
    "Inst": "--unpack --auto-deconfigure",
    "Conf": "--configure",
    "Remv": "--remove --force-depends",
}
_NO_SERVICES = ("/usr/sbin/policy-rc.d", Node(PROGRAM, b"#!/bin/sh\nexit 101\n"))


class _StepCounter(io.StringIO):
    """Takes the guest's console, and shows only how far dpkg has got."""

    def __init__(self, progress: Display, steps: int) -> None:
        super().__init__()
        self._progress, self._steps = progress, steps

    def flush(self) -> None:
        begun = len(re.findall(r"^(Unpacking|Setting up|Removing) ", self.getvalue(), re.MULTILINE))
        self._progress.update(min(begun, self._steps), self._steps + 1)


def _fetch(
    names: Sequence[str], guest: Guest, folder: Path
) -> tuple[list[tuple[str, str]], list[Path]]:
    """apt's steps, and the packages that they name."""
    headers = f"{_HEADERS}-{guest.release}"
    with guest_apt.today(guest.host_programs) as today:
        if _HEADERS in names and not today.has(headers):
            raise RunFailed(
                f"--package: Debian no longer has {headers}, which the guest's kernel needs. "
                "Take a later nvme-ftl, or run packaging/renew-lock in a clone."
            )
        wanted = [headers if name == _HEADERS else name for name in names]
        if unknown := [name for name in wanted if not today.has(name)]:
            raise BadInput(
                f"--package: Debian {debian.RELEASE} (main) has no package {', '.join(unknown)}"
            )
        steps = today.plan(wanted, system.contents(guest.system.nodes(), system.DPKG_STATUS))
        files = today.files([name for step, name in steps if step == "Inst"])
    today.mirror.download(files, folder)
    return steps, [
        deb.decompress(mirror.place(f, folder), folder / f"{f.package}.deb") for f in files
    ]


def _commands(steps: Sequence[tuple[str, str]]) -> bytes:
    lines = []
    for step, group in itertools.groupby(steps, key=lambda pair: pair[0]):
        names = (f"{name}.deb" if step == "Inst" else name for _, name in group)
        lines.append(f"dpkg --no-triggers {_DPKG[step]} {' '.join(names)}\n")
    return "".join([*lines, "dpkg --configure --pending\n"]).encode()


def _install(names: Sequence[str], guest: Guest, folder: Path) -> None:
    note(f"fetching {', '.join(names)} for the guest, from Debian")
    with tempfile.TemporaryDirectory(dir=folder) as temporary:
        scratch = Path(temporary)
        steps, debs = _fetch(names, guest, scratch)
        files = {f"/job/packages/{each.name}": host_file(each) for each in debs}
        job = Job("install", _commands(steps), (*files.items(), _NO_SERVICES))
        size_mib = sum(node.size_bytes for node in files.values()) >> 20
        options = GuestOptions(memory_mib=1024 + 2 * size_mib)
        count = f"{len(debs)} package{'s' * (len(debs) != 1)}"
        note(f"installing {count} in a guest; later runs start from there")
        console = folder / "console.log"
        ready = booting.prepare(job, options, guest, guest.system, [], 0, console, scratch)
        with showing("installing packages") as progress:
            relay = Relay(console, _StepCounter(progress, len(steps)), None)
            ending = ready.run((), relay, None)
        tree = guest.system.tree()
        try:
            if ending.status or _UNCONFIGURED not in tree.add_tar(ready.sent):
                raise booting.failure(ending, console)
        except tarfile.TarError as error:
            raise booting.failure(ending, console) from error
        (folder / "unconfigured.txt").write_bytes(system.contents(tree.nodes, _UNCONFIGURED))
        system.link_programs(tree, [])
        Layer(folder).write(tree, copy_contents=True)


def system_with(names: Sequence[str], guest: Guest) -> Layer:
    if not names:
        return guest.system
    identity = system.contents(guest.system.nodes(), system.DPKG_STATUS).decode()
    recipe = (Path(__file__), SCRIPTS / "start-install", guest.system.folder / "index.json")
    folder = products.product(
        "guest-packages",
        digests.key(identity, *recipe, *names),
        "installing packages for the guest",
        lambda draft: _install(names, guest, draft.absolute()),
    )
    if failed := (folder / "unconfigured.txt").read_text().split():
        once(
            warn,
            f"--package: dpkg could not configure {', '.join(failed)}; see {folder}/console.log",
        )
    return Layer(folder)
