# SPDX-License-Identifier: MIT
"""Guards users' files. A command replaces or removes only what one made, and never an input.

claim = Claim(folder, writes=["result.json"], outdates=["report.html"])
with owning(claim, drive, load, outputs):
    ...
    claim.begin()  # from here on, the earlier files are gone
"""

from .apart import owning, require_apart
from .claim import Claim, write_all

__all__ = ["Claim", "owning", "require_apart", "write_all"]
