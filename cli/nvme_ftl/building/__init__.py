# SPDX-License-Identifier: MIT
"""Builds the model, plug-ins, QEMU and the guest's system, each once, into the cache."""
