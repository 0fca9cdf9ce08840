# SPDX-License-Identifier: MIT
"""A study's score, beside that of a model in which nothing has any effect."""

from collections.abc import Sequence
from typing import NamedTuple

from .figures import MISSES, TOLERANCE, Row


class Count(NamedTuple):
    """The score leaves out rows that depart from the paper's set-up: causes and other traces."""

    numeric: int  # the figures that come from a simulation, and have a number in the paper
    close: int
    opposite: int
    no_effect_close: int
    telling: int  # those of them that a model with no effect misses
    telling_close: int
    close_outside_range: int
    rankings: int
    rankings_same: int
    rankings_overlap: int
    rankings_by_chance: float
    arithmetic: int
    arithmetic_close: int

    def sentences(self) -> list[str]:
        said = []
        if self.numeric:
            said.append(
                f"{self.close} of {self.numeric} numeric figures are close (within "
                f"{TOLERANCE:.0%}, and not opposite), and {self.opposite} opposite."
            )
        if self.no_effect_close:
            said.append(
                f"A model with no effect would pass {self.no_effect_close}. Of the other "
                f"{self.telling}, {self.telling_close} are close."
            )
        elif self.numeric:
            said.append("A model with no effect would pass none.")
        if self.close_outside_range:
            said.append(
                f"Of the close ones, {self.close_outside_range} lie outside a paper's range."
            )
        if self.rankings:
            said.append(
                f"{self.rankings_same + self.rankings_overlap} of {self.rankings} rankings match "
                f"or overlap ({self.rankings_same} the same), where chance would give "
                f"{self.rankings_by_chance:.1f}."
            )
        if self.arithmetic:
            said.append(
                f"Apart from these, {self.arithmetic_close} of {self.arithmetic} figures that are "
                "plain arithmetic agree."
            )
        return said


def agreeing(rows: Sequence[Row]) -> int:
    return sum(row.verdict not in MISSES for row in rows)


def of(all_rows: Sequence[Row]) -> Count:
    numeric, rankings, arithmetic = (
        [row for row in all_rows if row.counted_as == kind]
        for kind in ("numeric", "ranking", "arithmetic")
    )
    telling = [row for row in numeric if not row.no_effect]
    return Count(
        len(numeric),
        agreeing(numeric),
        sum(row.verdict == "opposite" for row in numeric),
        len(numeric) - len(telling),
        len(telling),
        agreeing(telling),
        agreeing([row for row in numeric if isinstance(row.paper, list) and row.difference]),
        len(rankings),
        sum(row.verdict == "same" for row in rankings),
        sum(row.verdict == "overlaps" for row in rankings),
        round(sum(row.no_effect for row in rankings), 2),
        len(arithmetic),
        agreeing(arithmetic),
    )
