# SPDX-License-Identifier: MIT
"""Runs jobs in guests. `running.run()` is the operation, and `job.run()` the step beneath it."""
