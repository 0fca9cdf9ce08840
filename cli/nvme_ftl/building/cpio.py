# SPDX-License-Identifier: MIT
"""Writes an initramfs, in cpio's "newc" format."""

import os
from collections.abc import Mapping
from pathlib import Path

from .tree import Node


def write(path: Path, nodes: Mapping[str, Node]) -> None:
    with path.open("wb") as stream:
        entries = [(name[1:], nodes[name]) for name in sorted(nodes) if name != "/"]
        for name, node in (*entries, ("TRAILER!!!", Node(0))):
            encoded = os.fsencode(name) + b"\0"
            modified_s = min(max(node.modified_ns // 10**9, 0), 2**32 - 1)
            fields = (0, node.mode, node.user, node.group, 1, modified_s, node.size_bytes)
            header = b"".join(b"%08x" % field for field in (*fields, 0, 0, 0, 0, len(encoded), 0))
            header = b"070701" + header + encoded
            stream.write(header + bytes(-len(header) % 4))
            node.copy_to(stream)
            stream.write(bytes(-node.size_bytes % 4))
