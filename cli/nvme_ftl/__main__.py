# SPDX-License-Identifier: MIT
"""The command, as pip installs it."""

import sys

from .commands.main import main


def command() -> None:
    sys.exit(main(sys.argv[1:]))


if __name__ == "__main__":
    command()
