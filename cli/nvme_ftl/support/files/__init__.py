# SPDX-License-Identifier: MIT
"""Whose a file is. A command replaces or removes only what a command made, and never an input.

with Claim(folder, writes=["result.json"], outdates=["report.html"]) as claim:
    require_apart(inputs, named_outputs, claim)
    ...
    claim.begin()  # from here on, the earlier files are gone
"""

from .apart import Named, require_apart
from .claim import Claim, write_all

__all__ = ["Claim", "Named", "require_apart", "write_all"]
