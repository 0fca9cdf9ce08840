# SPDX-License-Identifier: MIT
"""The nvme-ftl command line.

Sweeps start it thousands of times, so modules on the way to `replay` import nothing slow.
"""
