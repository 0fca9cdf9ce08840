# SPDX-License-Identifier: MIT
"""A drive's description, and the replayer, through which Python calls the C model."""
