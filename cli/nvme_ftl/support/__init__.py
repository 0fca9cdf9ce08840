# SPDX-License-Identifier: MIT
"""What every other folder uses: errors, options, units, notes, the cache, and whose a file is."""
