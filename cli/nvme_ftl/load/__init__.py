# SPDX-License-Identifier: MIT
"""Traces and generated loads, and replaying them with no guest."""
