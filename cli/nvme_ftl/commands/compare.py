# SPDX-License-Identifier: MIT
"""`compare`: one run for each combination of some settings, and one table."""

from typing import Any

from ..searches.sweep.comparing import compare
from ..support.progress import note, warn
from . import flags

OPERATION = compare


def run(printing: flags.Printing, **given: Any) -> int:
    comparison = compare(**given)
    print(comparison.as_json().rstrip() if printing.json else comparison.as_table(), flush=True)
    for caution in comparison.cautions if printing.json else ():  # the table has them beneath it
        warn(caution)
    for remark in comparison.remarks():
        note(remark)
    comparison.require_columns()
    return int(any(outcome.failure for outcome in comparison.outcomes))
