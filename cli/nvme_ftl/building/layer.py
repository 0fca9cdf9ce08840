# SPDX-License-Identifier: MIT
"""A tree of the guest's files, stored in a folder for hw-nvme-ftl/layer.c to serve as a disk."""

import json
import os
from pathlib import Path
from typing import NamedTuple

from . import erofs
from .tree import Extent, Node, Tree


class Layer(NamedTuple):
    folder: Path

    @property
    def image(self) -> Path:
        return self.folder / "image"

    @property
    def extents(self) -> Path:
        return self.folder / "extents"

    def _portable(self, path: str) -> str:
        """Files inside the layer's folder move with it."""
        return path.removeprefix(f"{self.folder.absolute()}/")

    def _write_index(self, tree: Tree, places: dict[Extent, Extent]) -> None:
        index = {
            path: (mode, os.fsdecode(data) if isinstance(data, bytes) else places[data], *rest)
            for path, (mode, data, *rest) in tree.nodes.items()
        }
        (self.folder / "index.json").write_text(json.dumps(index))

    def write(self, tree: Tree, copy_contents: bool = False, is_indexed: bool = True) -> None:
        """Unless they are copied, the tree's extents must be whole files, and outlast the layer.

        Only an indexed layer can be read back.
        """
        self.folder.mkdir(exist_ok=True)
        start, offsets = erofs.lay_out(tree.nodes)
        places = {}
        with self.image.open("wb") as image, self.extents.open("wb") as listing:
            image.write(start)
            for extent, offset_bytes in offsets.items():
                if copy_contents:
                    extent.copy_to(image)
                    image.write(bytes(-extent.size_bytes % erofs.BLOCK_BYTES))
                    places[extent] = Extent(self.image.name, offset_bytes, extent.size_bytes)
                else:
                    places[extent] = extent._replace(path=self._portable(extent.path))
                    name = os.fsencode(places[extent].path)
                    listing.write(b"%d %d %s\0" % (offset_bytes, extent.size_bytes, name))
        if is_indexed:
            self._write_index(tree, places)

    def nodes(self) -> dict[str, Node]:
        def contents(stored: str | tuple[str, int, int]) -> bytes | Extent:
            if isinstance(stored, str):
                return os.fsencode(stored)
            return Extent(os.path.join(folder, stored[0]), stored[1], stored[2])

        folder = str(self.folder.absolute())
        index = json.loads((self.folder / "index.json").read_bytes())
        return {
            path: Node(mode, contents(data), *rest) for path, (mode, data, *rest) in index.items()
        }

    def tree(self) -> Tree:
        """A copy to change."""
        copy = Tree()
        copy.nodes = self.nodes()
        return copy
