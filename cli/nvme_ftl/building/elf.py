# SPDX-License-Identifier: MIT
"""What a program needs in order to load, as binutils and the host's loader tell it."""

import re
import subprocess
from pathlib import Path

from .products import call

LIBRARY_FOLDER = "/usr/lib/x86_64-linux-gnu"

_X86_64 = b"\x3e\x00"


def is_program(path: Path) -> bool:
    """Whether it is an executable or a shared library for x86-64."""
    with path.open("rb") as file:
        header = file.read(20)
    return header.startswith(b"\x7fELF") and header[16:] in (b"\2\0" + _X86_64, b"\3\0" + _X86_64)


def needed_libraries(program: Path) -> list[str]:
    return re.findall(r"\(NEEDED\).*\[(.+)\]", call("readelf", "--dynamic", program))


def host_libraries(program: Path) -> dict[str, Path | None]:
    """Every library that it loads on this machine, by name. None is one that is not found."""
    listing = subprocess.run(
        ["ldd", program], capture_output=True, text=True, errors="surrogateescape", check=False
    ).stdout
    found = re.findall(r"^\t(.+?) => (?:not found|(.+) \(0x\w+\))$", listing, re.MULTILINE)
    return {name: Path(path) if path else None for name, path in found}


def write_stub(library: Path, program: Path, prefix: str, complaint: str) -> None:
    """A library whose functions, those of the program's imports with this prefix, all fail."""
    imports = call("nm", "--dynamic", "--undefined-only", "--format=just-symbols", program)
    symbols = [name.partition("@") for name in imports.split() if name.startswith(prefix)]
    code = "#include <stdio.h>\n#include <stdlib.h>\n" + "".join(
        f'void {name}(void) {{ puts("{complaint}"); exit(1); }}\n' for name, _, _ in symbols
    )
    versions = "".join(
        f"{version} {{ {' '.join(f'{n};' for n, _, v in symbols if v == version)} }};\n"
        for version in sorted({version for _, _, version in symbols if version})
    )
    folder = library.parent
    (folder / "stub.c").write_text(code)
    (folder / "stub.map").write_text(versions or "{ global: *; };")
    linking = f"-Wl,-soname={library.name},--version-script=stub.map"
    call("gcc", "-shared", "-fPIC", "-s", linking, "stub.c", "-o", library.name, cwd=folder)
