#!/usr/bin/env python3
# SPDX-License-Identifier: MIT
"""Print the C table of built-in profiles for the files named on the command line."""

import json
import sys
from pathlib import Path


def main(paths: list[Path]) -> None:
    print('#include "config/config.h"\n\nconst struct builtin_profile builtin_profiles[] = {')
    for path in paths:
        text = json.dumps(path.read_text(encoding="ascii"))
        print(f'    {{"{path.stem}", {text}}},')
    print("    {0},\n};")


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
