# SPDX-License-Identifier: MIT
"""A run's slowest requests in words, and its dies' and channels' work as a timeline."""
