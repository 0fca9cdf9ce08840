# SPDX-License-Identifier: MIT
"""Crash tests: the states that a power cut may leave of some work, each under a check of its own.

history    what the work asked of its drives, and when each change became durable
state      one allowed state: an instant, and what is lost by then
zones      the fewer states that a zoned drive allows
choice     which states and cuts to try, and in what order
images     the drives in a state, as images
guests     the runs of the work
shrinking  the fewest losses that still fail
trial      all of that, from the work's first run to the findings
"""
