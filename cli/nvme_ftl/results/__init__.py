# SPDX-License-Identifier: MIT
"""What a run measured: its fields and cautions, checks on it, its summary and its report."""
