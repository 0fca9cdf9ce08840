# SPDX-License-Identifier: MIT
"""One run's initramfs: the guest's system, then its packages, then our files and the user's."""

import shutil
from pathlib import Path, PurePosixPath

from ..errors import BadInput
from . import copies, cpio, extras, guest_build
from .inputs import Job
from .options import GuestOptions


def write(path: Path, job: Job, options: GuestOptions) -> guest_build.Guest:
    """Returns the guest that it is for, which is built if need be."""
    planned = copies.plan(options.copies)
    libraries = copies.libraries(planned)
    guest = guest_build.ensure()
    modules = extras.modules(options.modules, guest, own_kernel=options.kernel is not None)
    shutil.copyfile(guest.initramfs, path)
    with path.open("ab") as stream:
        if options.packages:
            with extras.packages(options.packages, guest).open("rb") as packages:
                shutil.copyfileobj(packages, stream)
        archive = cpio.Writer(stream)
        guest_build.add_our_files(archive)
        archive.add_file(PurePosixPath("/job/start"), guest_build.SCRIPTS / f"start-{job.kind}")
        archive.add_bytes(PurePosixPath("/job/input"), job.input)
        for index, (name, module) in enumerate(modules.items()):
            archive.add_bytes(PurePosixPath(f"/job/modules/{index:03}-{name}.ko"), module)
        for name, contents in job.files:
            archive.add_bytes(PurePosixPath("/job", name), contents)
        missing = {name: file for name, file in libraries.items() if name not in guest.libraries}
        copies.add(archive, planned, missing)
        archive.finish()
    size_bytes = path.stat().st_size
    if size_bytes > copies.MAX_TOTAL_BYTES + guest.initramfs.stat().st_size:
        raise BadInput(
            f"--package and --copy: {size_bytes >> 20} MiB is more than a guest can be given "
            f"({copies.MAX_TOTAL_BYTES >> 20} MiB)"
        )
    return guest
