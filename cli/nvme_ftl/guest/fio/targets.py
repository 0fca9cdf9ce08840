# SPDX-License-Identifier: MIT
"""Finds a drive for each device, file and folder that a job names, so that none is in memory.

A device that the guest lacks becomes a link to a drive that the job does not name. All files and
folders share one file system, on one more such drive.
"""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import PurePosixPath

from ...support.errors import BadInput
from . import named_files
from .named_files import join_names, split_names
from .reading import ANOTHER_ENGINE, JobFile, Option, Section, number, text

_NO_STORAGE = ("null", "cpuio", "exec", "net", "netsplice")  # engines
_NOT_FOR_DRIVES = re.compile(
    r"rbd|rados|gfapi\w*|nbd|nfs|rdma|libpmem|pmemblk|dev-dax|mtd|http|libhdfs|libiscsi|dfs|ime_\w+"
    r"|sg|libzbc"
)
_FILE_ENGINES = re.compile(r"file\w+|dir\w+|falloc|ftruncate|e4defrag")
_NOT_STORAGE_DEVICES = re.compile(r"/dev/(null|zero|full|u?random|std(in|out|err))|-")
_DEVICE = re.compile(r"/dev/(?!shm(/|$))..*|\\\\\.\\.*")  # the second is Windows' form
_NAMESPACE = re.compile(r"/dev/(?:nvme|ng)(\d+)n1")
_SYSTEM = "bin boot dev etc job lib lib64 proc results root run sbin sys usr"
_PATH_OPTIONS = ("filename", "filename_format", "opendir")


@dataclass
class Use:
    """What one job names. Paths are as fio would open them."""

    section: Section
    options: Mapping[str, Option]
    paths: list[str] = field(default_factory=list)
    makes_files: bool = False  # it names none, and fio would invent several

    @property
    def engine(self) -> str:
        return text(self.options, "ioengine")

    @property
    def pattern(self) -> str:
        """The job's `rw`, without a modifier."""
        return text(self.options, "rw").partition(":")[0] or "read"

    @property
    def is_nameless(self) -> bool:
        return not self.paths and self.engine not in _NO_STORAGE

    @property
    def storage(self) -> list[str]:
        if self.engine in _NO_STORAGE:
            return []
        return [path for path in self.paths if not _NOT_STORAGE_DEVICES.fullmatch(path)]


def _is_device(path: str) -> bool:
    return bool(_DEVICE.fullmatch(path))


def _inside(folders: Sequence[str], names: Sequence[str]) -> list[str]:
    joined = [f"{folder}/{name}" for folder in folders for name in names]
    return [posixpath.normpath(path) for path in joined] or list(names)


def _own_paths(use: Use, job_file: JobFile) -> list[str]:
    """Returns the paths of a job that has no `filename`."""
    options, name = use.options, use.section.name
    folders = split_names(text(options, "directory"))
    if "read_iolog" in options:
        if redirect := text(options, "replay_redirect"):
            return [redirect]
        return named_files.iolog_targets(text(options, "read_iolog"), job_file) or []
    if "opendir" in options:
        return [f"{text(options, 'opendir')}/*"]
    if form := text(options, "filename_format").replace("$jobname", name):
        clones = range(number(options, "numjobs") or 1) if _is_device(form) else [0]
        return _inside(folders, [form.replace("$jobnum", str(clone)) for clone in clones])
    return [name] if _is_device(name) else _inside(folders, ["*"] * bool(folders))


def _uses(job_file: JobFile) -> list[Use]:
    """fio adds a job's `filename` to the global ones, each under the `directory` of its time."""
    uses, jobs = [], job_file.jobs()
    inherited: tuple[list[str], list[str]] = ([], [])
    for section in job_file.sections:
        folders, paths = inherited
        for name, value, _ in section.options:
            if name == "directory":
                folders = split_names(value or "")
            elif name == "filename":
                paths = paths + _inside(folders, split_names(value or ""))
        if section.is_global:
            inherited = folders, paths
            continue
        use = Use(*next(jobs))
        if _NOT_FOR_DRIVES.fullmatch(use.engine):
            raise BadInput(
                f"--fio: job {section.name} has ioengine={use.engine}, which is not for an NVMe "
                f"drive. {ANOTHER_ENGINE}"
            )
        own = _own_paths(use, job_file) if "read_iolog" in use.options or not paths else []
        use.paths = own if "read_iolog" in use.options else paths or own
        use.makes_files = use.is_nameless and (
            number(use.options, "nrfiles") > 1 or bool(_FILE_ENGINES.fullmatch(use.engine))
        )
        uses.append(use)
    return uses


def _mount_point(files: Sequence[str]) -> str:
    """The folder that holds them all, if a file system can go there."""
    folders = [posixpath.dirname(posixpath.normpath(f)) for f in files if f.startswith("/")]
    parts = PurePosixPath(posixpath.commonpath(folders or ["/"])).parts
    return "/mnt" if len(parts) < 2 or parts[1] in _SYSTEM.split() else posixpath.join(*parts)


class Targets:
    def __init__(self, job_file: JobFile, drive_count: int, has_modules: bool) -> None:
        """With `has_modules`, a device that gets no drive may yet be a module's."""
        self.uses = _uses(job_file)
        paths = list(dict.fromkeys(path for use in self.uses for path in use.storage))
        self.files = [path for path in paths if not _is_device(path)]
        has_files = bool(self.files) or any(use.makes_files for use in self.uses)
        has_nameless = any(use.is_nameless for use in self.uses)
        if not paths and not has_nameless:
            raise BadInput(
                f"--fio: no job of {job_file.path} would use the drive. One must have an engine "
                "such as io_uring, and a filename that is not /dev/null or the like."
            )
        self.mount_point = _mount_point(self.files) if has_files else None

        self.drive_of: dict[str, int] = {}  # by device
        absent: dict[str, list[str]] = {}  # a namespace has two names
        for device in filter(_is_device, paths):
            namespace = _NAMESPACE.fullmatch(device)
            if namespace and int(namespace[1]) < drive_count:
                self.drive_of[device] = int(namespace[1])
            else:
                absent.setdefault(device.replace("/dev/ng", "/dev/nvme"), []).append(device)
        taken = {*self.drive_of.values(), *([0] if has_nameless and not has_files else [])}
        free = [index for index in range(drive_count) if index not in taken]
        self.file_system_drive = free.pop(0) if has_files and free else None
        self.refusal = None
        if lacking := (has_files and self.file_system_drive is None) + max(
            len(absent) - len(free), 0
        ):
            self.refusal = self._refusal(paths, has_nameless, drive_count, lacking)
            if not has_modules or (has_files and self.file_system_drive is None):
                raise BadInput(self.refusal)
            free = []
        self.aliases = {
            device: index
            for devices, index in zip(absent.values(), free, strict=False)
            for device in devices
        }
        self.awaited = [] if free else [device for each in absent.values() for device in each]
        self.drive_of |= self.aliases

    def _refusal(self, paths: list[str], has_nameless: bool, drives: int, lacking: int) -> str:
        wants = list(filter(_is_device, paths))
        if self.mount_point:
            wants.append("a file system for its files")
        elif has_nameless:
            wants.append("a drive for the jobs that name none")
        return (
            f"--fio: the job needs {', '.join(wants)}, and the guest has {drives} "
            f"drive{'s' * (drives > 1)}. Add {' '.join(['--next-drive'] * lacking)}"
        )

    def bare_drives(self, use: Use) -> list[int]:
        """Returns the drives that the job uses with no file system."""
        if use.is_nameless and not self.mount_point:
            return [0]
        return [self.drive_of[path] for path in use.storage if path in self.drive_of]

    def node_for(self, device: str) -> str:
        """Pass-through commands need the namespace's character device."""
        passes_through = any(u.engine == "io_uring_cmd" and device in u.paths for u in self.uses)
        is_character = passes_through or device.startswith("/dev/ng")
        return f"/dev/{'ng' if is_character else 'nvme'}{self.drive_of[device]}n1"

    def place(self, path: str) -> str:
        """Where a file or a folder is in the guest."""
        if not self.mount_point or _is_device(path) or _NOT_STORAGE_DEVICES.fullmatch(path):
            return path
        whole = PurePosixPath("/", posixpath.normpath(f"/{path}").lstrip("/"))
        if path.startswith("/") and whole.is_relative_to(self.mount_point):
            return path
        return str(self.mount_point / whole.relative_to("/"))

    def _place_folder(self, folder: str) -> str:
        return folder if _is_device(f"{folder.rstrip('/')}/x") else self.place(folder)

    def rewrite(self, section: Section, has_folder: bool) -> list[Option]:
        """The section's options, aimed at the drives. `has_folder` is about the global ones."""
        options = []
        for option in section.options:
            has_folder |= option.name == "directory"
            names = split_names(option.value or "")
            if option.name == "directory":
                option = option._replace(value=join_names([*map(self._place_folder, names)]))
            elif option.name in _PATH_OPTIONS and (not has_folder or option.name == "opendir"):
                option = option._replace(value=join_names([*map(self.place, names)]))
            options.append(option)
        use = next((use for use in self.uses if use.section is section), None)
        if use and use.is_nameless:
            drive = "/dev/ng0n1" if use.engine == "io_uring_cmd" else "/dev/nvme0n1"
            if "read_iolog" in use.options:
                options.append(Option("replay_redirect", drive))
            elif self.mount_point:
                options.append(Option("directory", self.mount_point))
            else:
                options.append(Option("filename", drive))
        return options
