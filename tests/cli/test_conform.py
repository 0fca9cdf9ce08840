# SPDX-License-Identifier: MIT
"""`conform` shrinks a user's drive, whatever it promises, until the suite can try it."""

from cli_support import succeed


def test_a_zoned_drive_with_atomic_writes_is_tried():
    drive = ("--profile=zoned-small", "--set=host.atomic_write_size=16KiB")
    assert "Passed 4 trials" in succeed("conform", *drive, "--trials=4").stdout
