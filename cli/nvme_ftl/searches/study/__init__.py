# SPDX-License-Identifier: MIT
"""Studies: a paper's experiments and figures in one file, which `reproduce` runs.

file -> experiments -> (loads, the sweep engine) -> grids -> formulas -> figures and plots
"""
