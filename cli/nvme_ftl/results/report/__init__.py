# SPDX-License-Identifier: MIT
"""report.html: one page for a run or a comparison, which needs no other file and no script."""
