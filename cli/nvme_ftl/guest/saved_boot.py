# SPDX-License-Identifier: MIT
"""A boot that is made once, and resumed by every run of the same machine.

It is saved before the guest has seen its drives, its seed or any file of a job, so it serves them
all.
"""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..building.kernel import Kernel
from ..building.qemu_build import Qemu
from ..support import digests
from ..support.progress import announce
from . import guest_files, machine, watch
from .guest_files import GuestFiles
from .options import GuestOptions
from .relay import Relay
from .saved_state import STATE, SavedState, require_saved

_MOST_BYTES = 1536 * 2**20  # about 16 of them
_OWN_INIT = re.compile(r"(^|\s)(rd)?init=")


def suits(options: GuestOptions, files: GuestFiles) -> bool:
    """A real clock is calibrated to one host, and a debugger and slots have to see the boot."""
    if options.real_clock or options.debugger_port is not None or options.hot_plug:
        return False
    return bool(files.layers) and not any(map(_OWN_INIT.search, options.kernel_arguments))


class SavedBoot(SavedState):
    def __init__(
        self, qemu: Qemu, kernel: Kernel, files: GuestFiles, options: GuestOptions
    ) -> None:
        self._qemu, self._kernel, self._files, self._options = qemu, kernel, files, options
        self._size_mib = machine.memory_mib(options, 0)
        self._command_line = machine.kernel_command_line(options, len(files.layers))
        programs = (qemu.program, kernel.image, files.layers[-1].image)  # the last has the modules
        recipe = map(Path, (__file__, machine.__file__, guest_files.__file__))
        shape = f"{self._size_mib} {options.cpus} {files.early_modules} {self._command_line}"
        key = digests.key(digests.ages([*programs, files.init]), *recipe, shape)
        super().__init__("boots", key, _MOST_BYTES)

    def command(self, files: machine.Files, port: Mapping[str, object] | None = None) -> list[str]:
        """Resumes this boot, unless `port` names a later state. The drives must follow it."""
        port = {"x-resume-boot": self.folder / STATE, **(port or {})}
        arguments = machine.arguments(files, self._options, self._size_mib, port)
        return [str(self._qemu.program), "-S", *arguments]

    def make(self, draft: Path, console: Path) -> None:
        announce("booting the guest once; later runs start from there")
        files = machine.Files([None] * len(self._files.layers), console, Path(os.devnull))
        options, port = self._options._replace(seed=0), {"x-save-boot": draft / STATE}
        initramfs = self._files.write_initramfs()
        command = [
            str(self._qemu.program),
            *machine.arguments(files, options, self._size_mib, port),
            *machine.boot_arguments(self._kernel.image, initramfs, self._command_line),
        ]
        # --timeout is for the job, but a kernel of the user's own may never get that far.
        timeout_s = options.timeout_s if options.kernel or options.kernel_arguments else None
        relay = Relay(console, None, None)
        ending = watch.run(command, self._qemu.environment(), relay, timeout_s)
        require_saved(ending, draft)
