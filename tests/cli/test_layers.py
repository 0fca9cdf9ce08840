# SPDX-License-Identifier: MIT
"""The library's folders are layers: each includes only itself and those below."""

import re
from pathlib import PurePosixPath

import pytest
from cli_support import CHECKOUT

# Lowest first. A file belongs to the longest of these that its path starts with.
LAYERS = [
    "ftl-core/include",
    "nand-model/support",
    "ftl-core/support",
    "nand-model",
    "ftl-core/engine",
    "ftl-core/media",
    "ftl-core/contract",
    "ftl-core/space/separation",
    "ftl-core/space/victims",
    "ftl-core/space",
    "ftl-core/schemes/page-level",
    "ftl-core/schemes/cached-map",
    "ftl-core/schemes/plugged",
    "ftl-core/schemes/hybrid",
    "ftl-core/schemes/zoned",
    "ftl-core/schemes",
    "ftl-core/host",
    "ftl-core/energy",
    "ftl-core/config",
    "ftl-core/stats",
    "ftl-core/drive",
    "ftl-core/image",
    "ftl-core/conformance",
]
ROOTS = ["nand-model", "ftl-core", "ftl-core/include"]  # where an include is sought
SOURCES = {
    str(path.relative_to(CHECKOUT)): path.read_text()
    for top in ("nand-model", "ftl-core")
    for path in (CHECKOUT / top).rglob("*.[ch]")
}


def layer_of(path):
    holders = [layer for layer in LAYERS if PurePosixPath(path).is_relative_to(layer)]
    assert holders, f"{path} is in no layer"
    return LAYERS.index(max(holders, key=len))


def includes(text):
    """By their paths. rows.h is made by the build, for its own folder."""
    for quote, name in re.findall(r'^\s*#\s*include\s*(["<])([^">]+)', text, re.MULTILINE):
        found = [f"{root}/{name}" for root in ROOTS if f"{root}/{name}" in SOURCES]
        assert len(found) == 1 or quote == "<" or name.endswith("/rows.h"), name
        yield from found


def upward(sources):
    return [
        (path, included)
        for path, text in sources.items()
        for included in includes(text)
        if layer_of(included) > layer_of(path)
    ]


def test_no_include_points_up_a_layer():
    assert len(SOURCES) > len(LAYERS)
    assert upward(SOURCES) == []


@pytest.mark.parametrize("line", ['#include "host/buffer.h"', "# include <drive/drive.h>"])
def test_an_include_that_points_up_is_found(line):
    assert len(upward({"ftl-core/schemes/hybrid/bast.c": line})) == 1


def test_nothing_below_the_drive_names_it():
    """The public header declares the type, so a pointer to it would need no include."""
    below = range(1, LAYERS.index("ftl-core/drive"))
    named = [path for path, text in SOURCES.items() if re.search(r"\bftl_drive\b", text)]
    assert named
    assert [path for path in named if layer_of(path) in below] == []


def test_the_nand_model_needs_only_the_public_headers():
    below = ("nand-model/", "ftl-core/include/")
    for path, text in SOURCES.items():
        if path.startswith("nand-model/"):
            assert all(name.startswith(below) for name in includes(text)), path


def test_the_architecture_page_lists_the_layers_from_the_top():
    page = (CHECKOUT / "docs/internals/architecture.md").read_text()
    listed = re.findall(r"^\| `([\w/-]+)/` \|", page, re.MULTILINE)
    assert listed == LAYERS[::-1]


# What a write passes through, from its submission to the cells.
WRITE_PATH = re.compile(r"nand-model/|ftl-core/(drive/drive\.c|(host|space|media|engine)/.*\.c)")
ZONE_STATES = "ftl-core/host/zone_states.c"


def zones_out_of_place(sources):
    """Files that include the zoned scheme's headers, or on the write path ask about zones."""
    return [
        path
        for path, text in sources.items()
        if not path.startswith("ftl-core/schemes/zoned/")
        and (
            any("/zoned/" in name for name in includes(text))
            or (
                WRITE_PATH.match(path)
                and path != ZONE_STATES
                and re.search(
                    r"(\.|->)zones\b|zoned", text.replace("zones_destroy(host->zones)", "")
                )
            )
        )
    ]


def test_zones_stay_behind_the_contract():
    assert ZONE_STATES in SOURCES
    assert zones_out_of_place(SOURCES) == []


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("ftl-core/config/resolve.c", '#include "schemes/zoned/layout.h"'),
        ("ftl-core/host/staging.c", "if (host->zones)"),
        ("ftl-core/drive/drive.c", "if (scheme->type->zones)"),
    ],
)
def test_a_zone_out_of_place_is_found(path, line):
    assert zones_out_of_place({path: line}) == [path]
