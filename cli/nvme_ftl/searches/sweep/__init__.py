# SPDX-License-Identifier: MIT
"""Many runs at once: a list of runs in, their results out.

runs = [Run(Drive(settings=[f"ftl.spare={s}"]), ReplayJob(Load(workload=spec))) for s in spares]
for outcome in run_all(runs, folder):
    ...
"""

from .engine import Outcome, Run, run_all
from .jobs import GuestJob, Job, ReplayJob

__all__ = ["GuestJob", "Job", "Outcome", "ReplayJob", "Run", "run_all"]
