# SPDX-License-Identifier: MIT
"""All the files of one boot: the job's own, over the system and the kernel's modules.

They are layers on disks, which cost the guest no memory and no time to unpack. A kernel that
cannot mount those gets them all in its initramfs.
"""

import shlex
import stat
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..errors import BadInput
from . import copies, cpio, guest_build, kernel_modules
from .guest_build import SCRIPTS, Guest
from .inputs import Job
from .kernel import Kernel
from .layer import Layer
from .options import GuestOptions
from .tree import DATA, Node, Tree, host_file

_MOST_INITRAMFS_BYTES = 1950 * 2**20  # it must fit below the PCI hole, which starts at 2 GiB
_NEEDS_LAYERS = (
    "a kernel that has VIRTIO_PCI, VIRTIO_BLK, EROFS_FS and OVERLAY_FS, and its --modules-dir"
)


class GuestFiles(NamedTuple):
    initramfs: Path
    layers: list[Layer]  # the uppermost first; none if the initramfs has everything


def _add_modules(tree: Tree, modules: Mapping[str, bytes | None], kernel: Kernel) -> None:
    """As init loads them: the drives' driver, and once they are there the rest."""
    names = list(modules)
    driver = names[: names.index("nvme") + 1] if "nvme" in names else []
    if kernel.modules and not driver:
        driver, names = ["nvme"], ["nvme", *names]
    for index, name in enumerate(names):
        path = f"/job/modules/{'driver' if index < len(driver) else 'rest'}/{index:03}-{name}"
        tree.add(path, Node(DATA, modules.get(name) or b""))


def _add_job(tree: Tree, job: Job, options: GuestOptions) -> None:
    tree.add_host_folder("/usr/bin", guest_build.tools())
    tree.add_host_folder("/usr/share/nvme-ftl/jobs", guest_build.JOBS)
    tree.add("/job/init", host_file(SCRIPTS / "init")._replace(mode=stat.S_IFREG | 0o755))
    tree.add("/job/start", host_file(SCRIPTS / f"start-{job.kind}"))
    tree.add("/job/input", Node(stat.S_IFREG | 0o755, job.input))
    exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in options.variables)
    tree.add("/job/variables", Node(DATA, exports.encode(errors="surrogateescape")))
    tree.add_folder("/job/changes")
    tree.add_folder("/results")
    tree.add_folder("/results/out", Node(stat.S_IFDIR | 0o1777))  # a service's user may write here
    for path, node in job.files:
        tree.add(path, node)


def _all_in_memory(nodes: Mapping[str, Node], options: GuestOptions, path: Path) -> None:
    if options.shares:
        raise BadInput(f"--share needs {_NEEDS_LAYERS}. Without those, use --copy.")
    size_bytes = sum(node.size_bytes for node in nodes.values())
    if size_bytes > _MOST_INITRAMFS_BYTES:
        raise BadInput(
            f"the guest's files take {size_bytes >> 20} MiB, and more than "
            f"{_MOST_INITRAMFS_BYTES >> 20} MiB need {_NEEDS_LAYERS}"
        )
    cpio.write(path, nodes)


def write(
    folder: Path, job: Job, options: GuestOptions, guest: Guest, system: Layer, kernel: Kernel
) -> GuestFiles:
    below = [system, *([kernel.modules.layer] if kernel.modules else [])]
    tree = Tree(below=system.nodes())
    _add_job(tree, job, options)
    wanted = kernel_modules.to_load(options.modules, kernel.modules, guest.host_programs)
    _add_modules(tree, wanted, kernel)
    planned = copies.plan(options.copies, options.shares)
    copies.add(tree, planned, copies.libraries(planned))

    initramfs, first = folder / "initramfs", Tree()
    first.add("/init", host_file(guest_build.tools() / "ftl-boot"))
    for_layers = kernel.modules.for_layers() if kernel.modules else None
    if for_layers is None:
        nodes = {path: node for layer in below[::-1] for path, node in layer.nodes().items()}
        _all_in_memory(first.nodes | nodes | tree.nodes, options, initramfs)
        return GuestFiles(initramfs, [])
    for index, module in enumerate(for_layers):
        first.add(f"/modules/{index:02}-{module.name}", host_file(module))
    cpio.write(initramfs, first.nodes)
    (top := Layer(folder / "layer")).write(tree, is_indexed=False)
    return GuestFiles(initramfs, [top, *below])
