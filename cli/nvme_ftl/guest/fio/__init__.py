# SPDX-License-Identifier: MIT
"""`run --fio`: from a job file as its author wrote it, to a job for the guest, and fio's verdict.

reading asks fio what the file means; targets finds a drive for all that it names; fit refuses what
the drives cannot take; placing finds the data that it reads; plan makes the guest's job; verdict
reads what fio said.
"""
