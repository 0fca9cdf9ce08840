# SPDX-License-Identifier: MIT
"""QEMU's command line, for a guest whose every run is the same."""

from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ..drive import Drive
from ..errors import BadInput
from .options import GuestOptions

_DEFAULT_MEMORY_MIB = 1024
_KERNEL_MEMORY_MIB = 128

# Emulation is slow at byte-wise string copies, and at five levels of page tables.
_CPU = "max,erms=off,fsrm=off,la57=off"
_KERNEL_ARGUMENTS = (
    "console=ttyS0 quiet panic=-1 oops=panic",
    "nokaslr mitigations=off tsc=reliable tsc_early_khz=1000000 no_timer_check",
    "cryptomgr.notests initcall_blacklist=jent_mod_init init_on_alloc=0 nowatchdog",
    # Virtual time is cheap, so a slow profile may hold a command for longer than Linux expects.
    "nvme_core.io_timeout=3600 nvme_core.admin_timeout=3600",
)


class Files(NamedTuple):
    kernel: Path
    initramfs: Path
    console: Path | None  # None is the terminal
    output: Path  # what the guest sends


def option(kind: str, properties: Mapping[str, object]) -> str:
    """In QEMU's options a comma is written twice."""
    pairs = (f"{name}={value}" for name, value in properties.items() if value not in (None, ""))
    return ",".join([kind, *(pair.replace(",", ",,") for pair in pairs)])


def drive_arguments(drive: Drive, result: Path, record: Path | None = None) -> list[str]:
    properties = {
        "profile": drive.profile,
        "set": ";".join(drive.settings),
        "seed": drive.seed,
        "precondition": drive.precondition,
        "result": result,
        "record": record,
        "x-progress": "on",
    }
    return ["-device", option("nvme-ftl", properties)]


def _memory_mib(options: GuestOptions, initramfs: Path) -> int:
    files_mib = 2 * (initramfs.stat().st_size >> 20)  # the archive, and what it unpacks to
    if options.memory_mib is None:
        # In steps, so that a small change of the inputs does not change the machine.
        return _DEFAULT_MEMORY_MIB * (1 + 2 * -(-max(files_mib - 256, 0) // _DEFAULT_MEMORY_MIB))
    # Linux unpacks into a tmpfs that may take half of the memory.
    if options.memory_mib < (least_mib := 2 * files_mib + _KERNEL_MEMORY_MIB):
        raise BadInput(f"--memory: the guest and its files need at least {least_mib}MiB")
    return options.memory_mib


def arguments(files: Files, options: GuestOptions) -> list[str]:
    """Everything but the drives."""
    if files.console:
        console = option("file", {"id": "console", "path": files.console})
    else:
        console = "stdio,id=console,mux=on,signal=off"
    settings = [
        ("-machine", "q35,accel=tcg,sata=off,smbus=off,i8042=off,smm=off"),
        ("-cpu", _CPU),
        ("-bios", "qboot.rom"),  # two seconds quicker than SeaBIOS
        ("-m", f"{_memory_mib(options, files.initramfs)}M"),
        ("-display", "none"),
        ("-icount", f"shift=0,sleep=off,idle={'skip' if files.console else 'pace'}"),
        ("-rtc", "base=2020-01-01,clock=vm"),
        ("-seed", "1"),
        ("-kernel", str(files.kernel)),
        ("-initrd", str(files.initramfs)),
        ("-append", " ".join(_KERNEL_ARGUMENTS)),
        ("-chardev", console),
        ("-serial", "chardev:console"),
        ("-chardev", option("file", {"id": "output", "path": files.output})),
        ("-device", f"nvme-ftl-port,chardev=output,speed={options.speed}"),
    ]
    return ["-nodefaults", "-no-user-config", "-no-reboot", *(w for s in settings for w in s)]
