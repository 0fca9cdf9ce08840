# SPDX-License-Identifier: MIT
"""Fault tests: some work under one fault after another, each with a check.

choice    which faults to try, and in what order
told      what the work's programs were told of a fault
guests    one try: the work under a fault, and then the check
findings  what was tried and found
testing   all of that, from the work's first run to the findings
"""
