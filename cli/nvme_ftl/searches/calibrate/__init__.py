# SPDX-License-Identifier: MIT
"""Fits a profile to fio's measurements of a real drive. Nothing here touches that drive.

jobs          the fio jobs with which to measure it
measurement   one load, the drive's state under it, and its figures
job_options   the options that a job ran with, as far as its figures bear them out
fio_output    fio's JSON, as measurements
pg_fsync      pg_test_fsync's output, as measurements
counters      what nvme-cli and smartctl say of the drive
evidence      a folder of those, checked, with some loads set aside
keys          what can be fitted, and within what range
guess         where a fit starts
moves         the drives that it tries next
model         the same loads on a drive with some keys, by replay
stage         some keys against some loads, and the steps that bring them nearer
openings      the grids from which the first stages start
search        the stages in order, which give the keys
firmware      the last stages: read-ahead, flushes and trims
ratings       a datasheet's figures, from its file
datasheet     a drive that has those figures
outcome       how near they came, as a verdict, a table, a plot and a profile
fitting       all of that, from the user's files to the profile's
"""
