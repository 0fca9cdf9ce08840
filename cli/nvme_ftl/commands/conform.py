# SPDX-License-Identifier: MIT
"""`conform`: the conformance suite, for a drive's keys and plug-ins."""

import argparse
import contextlib
import shlex

from ..drive import conformance
from ..searches.sweep import host
from ..support import values
from ..support.errors import BadInput, RunFailed
from ..support.progress import showing
from .flags import of_drive, typed

_TRIALS = 24


def add_arguments(parser: argparse.ArgumentParser) -> None:
    of_drive.add_arguments(parser)
    parser.add_argument(
        "--trials",
        type=typed(values.whole_number(1, 10**6)),
        default=_TRIALS,
        metavar="N",
        help=f"tiny drives to try, numbered from --seed (default: {_TRIALS})",
    )


def run(args: argparse.Namespace) -> int:
    drive = of_drive.from_args(args)
    if drive.is_chosen("precondition") or drive.image:
        raise BadInput("conform makes and ages its own drives. Give an image's keys with --profile")
    drive.describe()
    numbers = range(drive.seed, min(drive.seed + args.trials, 2**64))
    cuts = 0
    with (
        showing("conforming", "trials") as progress,
        contextlib.closing(conformance.trials(drive, numbers, host.cores())) as trials,
    ):
        for done, trial in enumerate(trials, start=1):
            if trial.failure:
                again = drive._replace(seed=trial.number, explicit=(*drive.explicit, "seed"))
                raise RunFailed(
                    f"trial {trial.number} failed: {trial.failure}\n"
                    f"Its drive had: {trial.changes}\n"
                    f"To repeat it: nvme-ftl conform {shlex.join(again.flags())} --trials=1"
                )
            cuts += trial.cuts
            progress.update(done, len(numbers))
    print(f"Passed {len(numbers):,} trial{'s' * (len(numbers) > 1)}, with {cuts:,} power cuts.")
    return 0
