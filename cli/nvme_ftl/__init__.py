# SPDX-License-Identifier: MIT
"""Drives, loads and results as plain objects, and in `commands` the command line over them.

Only `main` and `commands` print, parse flags or install packages; the rest asks its `client` to.
Sweeps start the command thousands of times, so modules on the way to `replay` import nothing slow.
"""
