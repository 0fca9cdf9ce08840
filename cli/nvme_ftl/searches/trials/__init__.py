# SPDX-License-Identifier: MIT
"""What `crash-test` and `fault-test` share: many trials of some work, each followed by a check.

scripts     the work and the check, as a user gives them
check       the check's guest, which boots on the drives that a trial left
workers     many guests at once
findings    what every search has to say of its attempts
conducting  a search's folder and reports, from its start to its end
"""
