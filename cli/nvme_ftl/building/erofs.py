# SPDX-License-Identifier: MIT
"""Lays a tree out as an uncompressed EROFS file system (Linux's fs/erofs/erofs_fs.h).

mkfs.erofs would copy every file into the image. Here a host file is only given its place, so the
time and the room that a layer takes do not grow with the size of its files.
"""

import os
import posixpath
import stat
import struct
from collections.abc import Iterator, Mapping

from .tree import Extent, Node

BLOCK_BYTES = 4096

_MAGIC = 0xE0F5E1E2
_SUPERBLOCK_OFFSET = 1024
_SUPERBLOCK = struct.Struct("<I8xBxHQ12xII")  # magic, block bits, root, inodes, blocks, their start
_INODE = struct.Struct("<H2xH2xQIIIIQII16x")  # the extended form, with its data in whole blocks
_ENTRY = struct.Struct("<QHBx")  # inode, offset of the name, type
_ENTRY_TYPES = {stat.S_IFREG: 1, stat.S_IFDIR: 2, stat.S_IFLNK: 7}
_SLOT_BYTES = 32  # an inode's number is its offset in these
_FIRST_INODE = 2048 // _SLOT_BYTES  # behind the superblock

_Entry = tuple[bytes, int, int]  # name, inode, mode


def _blocks(size_bytes: int) -> int:
    return -(-size_bytes // BLOCK_BYTES)


def _by_block(entries: list[_Entry]) -> Iterator[list[_Entry]]:
    block: list[_Entry] = []
    used_bytes = 0
    for entry in sorted(entries):
        used_bytes += _ENTRY.size + len(entry[0])
        if used_bytes > BLOCK_BYTES:
            yield block
            block, used_bytes = [], _ENTRY.size + len(entry[0])
        block.append(entry)
    yield block


def _folder_contents(entries: list[_Entry]) -> bytes:
    """Each block holds its entries, and then their names."""
    contents = bytearray()
    for block in _by_block(entries):
        contents += bytes(-len(contents) % BLOCK_BYTES)
        name_offset = _ENTRY.size * len(block)
        for name, inode, mode in block:
            contents += _ENTRY.pack(inode, name_offset, _ENTRY_TYPES[stat.S_IFMT(mode)])
            name_offset += len(name)
        contents += b"".join(name for name, _, _ in block)
    return bytes(contents)


def _folders(nodes: Mapping[str, Node], inodes: Mapping[str, int]) -> dict[str, list[_Entry]]:
    folders: dict[str, list[_Entry]] = {}
    for path, inode in inodes.items():  # parents come first
        parent, name = posixpath.split(path)
        mode = nodes[path].mode
        if stat.S_ISDIR(mode):
            folders[path] = [(b".", inode, mode), (b"..", inodes[parent], mode)]
        if name:
            folders[parent].append((os.fsencode(name), inode, mode))
    return folders


def lay_out(nodes: Mapping[str, Node]) -> tuple[bytes, dict[Extent, int]]:
    """The start of the image, and the offset at which each extent must follow, in rising order."""
    slots = _INODE.size // _SLOT_BYTES
    inodes = {path: _FIRST_INODE + index * slots for index, path in enumerate(sorted(nodes))}
    folders = _folders(nodes, inodes)
    image = bytearray(BLOCK_BYTES * _blocks(_FIRST_INODE * _SLOT_BYTES + len(inodes) * _INODE.size))

    def put_inode(path: str, size_bytes: int, offset_bytes: int) -> None:
        node, inode = nodes[path], inodes[path]
        links = sum(stat.S_ISDIR(mode) for _, _, mode in folders.get(path, ())) or 1
        where = (size_bytes, offset_bytes // BLOCK_BYTES, inode)
        who_and_when = (node.user, node.group, *divmod(max(node.modified_ns, 0), 10**9))
        _INODE.pack_into(image, inode * _SLOT_BYTES, 1, node.mode, *where, *who_and_when, links)

    for path in inodes:
        contents = _folder_contents(folders[path]) if path in folders else nodes[path].contents
        if isinstance(contents, bytes):
            put_inode(path, len(contents), len(image))
            image += contents + bytes(-len(contents) % BLOCK_BYTES)
    offsets: dict[Extent, int] = {}
    end_bytes = len(image)
    for path in inodes:
        if isinstance(extent := nodes[path].contents, Extent):
            if extent not in offsets:
                offsets[extent] = end_bytes
                end_bytes += BLOCK_BYTES * _blocks(extent.size_bytes)
            put_inode(path, extent.size_bytes, offsets[extent])
    sizes = (BLOCK_BYTES.bit_length() - 1, _FIRST_INODE, len(inodes), end_bytes // BLOCK_BYTES)
    _SUPERBLOCK.pack_into(image, _SUPERBLOCK_OFFSET, _MAGIC, *sizes, 0)
    return bytes(image), offsets
