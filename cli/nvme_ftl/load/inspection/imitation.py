# SPDX-License-Identifier: MIT
"""The words of a workload that has a trace's statistics. docs/reference/workloads.md has them."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence

from .counts import KINDS, Bins, Counts, count_of, ends, share, sum_of

_SECTOR_BYTES = 512
_MOST_SIZES = 16
_ALIGNED_SHARE = 0.75  # above a half, which is what chance gives the next alignment up
_LEAST_PERCENT = 0.01

_Part = tuple[int, int, float]  # the ends of a range of distances, and its share


def _amount(number: int) -> str:
    for suffix, scale in (("g", 2**30), ("m", 2**20), ("k", 2**10)):
        if number and number % scale == 0:
            return f"{number // scale}{suffix}"
    return str(number)


def _time(time_ns: int) -> str:
    unit, scale = next(
        each for each in (("s", 1e9), ("ms", 1e6), ("us", 1e3), ("ns", 1)) if each[1] <= time_ns + 1
    )
    return f"{_decimal(time_ns / scale)}{unit}"


def _decimal(number: float, rounding: Callable[[float], int] = round) -> str:
    """Three significant digits, and no exponent."""
    places = max(0, 2 - math.floor(math.log10(number))) if number else 0
    text = f"{rounding(number * 10**places + 1e-9) / 10**places:.{places}f}"
    return text.rstrip("0").rstrip(".") if places else text


def _percent(part: float) -> str:
    """Rounds down, so that a list's percentages never pass 100."""
    return _decimal(100 * part, math.floor)


def _split(bins: Bins, spell: Callable[[int], str], step: int = 1) -> str:
    """Each bin's mean with its percentage. The commonest has none, and so takes the rest."""
    commonest = max(range(len(bins)), key=lambda index: bins[index][0])
    return ":".join(
        spell(max(round(total / count / step), step > 1) * step)
        + ("" if index == commonest else f"/{_percent(count / count_of(bins))}")
        for index, (count, total) in enumerate(bins)
    )


def _sizes(bins: Bins) -> str:
    """Merges the neighbours that differ least, for their weight, until few are left."""
    left = [list(each) for each in bins] or [[1, 4096]]
    pairs = range(len(left) - 1)

    def cost(at: int) -> float:
        (count, total), (next_count, next_total) = left[at : at + 2]
        ratio = next_total / next_count / (total / count)
        return count * next_count / (count + next_count) * (ratio - 1)

    while len(left) > _MOST_SIZES:
        at = min(pairs[: len(left) - 1], key=cost)
        left[at : at + 2] = [[a + b for a, b in zip(*left[at : at + 2], strict=True)]]
    return _split(left, _amount, _SECTOR_BYTES)


def _alignment(counts: Sequence[int]) -> str:
    fitting = [at for at in range(len(counts)) if sum(counts[at:]) >= _ALIGNED_SHARE * sum(counts)]
    return _amount(_SECTOR_BYTES << fitting[-1] if any(counts) else 4096)


def _hot_spots(near: Counts) -> str:
    tiers = [
        f"{round(each['spots'] / each['windows'])}/{_percent(each['requests'] / near['requests'])}"
        f"/{round(100 * share(each['staying'], each['judged']))}"
        for each in near["tiers"]
    ]
    return ":".join(tiers) or "0"


def _corrected(index: int, part: float, reaches: Sequence[float]) -> _Part:
    """A trace's first requests cannot reach far back, nor can those of its imitation.

    `reaches` has how far back they can at evenly spaced times.
    """
    least, most = ends(index)
    most = max(min(most, math.floor(reaches[-1])), least)
    within = [min(1, max(0, (reach - least + 1) / (most - least + 1))) for reach in reaches]
    return least, most, share(part, sum(within) / len(within))


def _ranges(lists: Sequence[Iterable[_Part]], limit: int) -> list[str]:
    """Spells lists that share 100%. If they pass it, the longest distances give way."""
    kept: list[dict[tuple[int, int], float]] = [{} for _ in lists]
    left = 1.0
    for least, most, part, index in sorted(
        (*each, index) for index, parts in enumerate(lists) for each in parts
    ):
        within = (least, most) if most <= limit else (limit // 2 + 1, limit)
        kept[index][within] = kept[index].get(within, 0) + min(part, left)
        left -= min(part, left)
    return [
        ":".join(
            f"{least}{f'-{_amount(most)}' if most > least else ''}/{_percent(part)}"
            for (least, most), part in parts.items()
            if 100 * part >= _LEAST_PERCENT
        )
        or "0"
        for parts in kept
    ]


def _evenly(final: int, counts: Counts) -> list[float]:
    steps = len(counts["growth"])
    return [final * (step + 1) / steps for step in range(steps)]


def _scale(kind: Counts) -> float:
    """Returns the ratio of all the requests to those that the short range looked at."""
    return share(count_of(kind["sizes"]), kind["short_range"]["requests"])


def _ordinary_sizes(kind: Counts) -> Bins:
    """Returns the trace's sizes less the hot spots'. Its stretches could miss rare, large ones."""
    left = [list(each) for each in kind["sizes"]]
    for count, total in kind["short_range"]["hot_sizes"]:
        same = min(left, key=lambda each: abs(each[1] / (each[0] or 1e-9) - total / count))
        kept = max(0, same[0] - round(count * _scale(kind)))
        same[:] = kept, round(kept * share(same[1], same[0]))
    return [each for each in left if each[0]] or kind["sizes"]


def _repeats(counts: Counts, kind: Counts, earlier: str) -> Iterable[_Part]:
    """Yields shares of the pages, since a repeat takes the size of what it repeats."""
    near = kind["short_range"]
    hot_pages = (near["pages"] - near["ordinary_pages"]) * _scale(kind)
    ordinary_pages = max(kind["pages"] - hot_pages, 0)
    # An imitation's footprint grows evenly at first, even if the trace's was slow to start.
    reaches = list(map(max, counts["growth"], _evenly(counts["growth"][-1], counts)))
    by_depth = zip(near["repeats"][earlier], kind["repeats"][earlier], strict=True)
    for index, (close, distant) in enumerate(by_depth):
        part = share(close, near["ordinary_pages"]) + share(distant, ordinary_pages)
        yield _corrected(index, part, reaches)


def _neighbours(counts: Counts, near: Counts, weights: Sequence[float]) -> Iterable[_Part]:
    """Two bins make one range, to keep the words short."""
    reaches = _evenly(counts["requests"], counts)
    parts = [
        _corrected(index, share(weight, near["unrepeated"]), reaches)
        for index, weight in enumerate(weights)
    ]
    yield parts[0]
    for low, high in zip(parts[1::2], parts[2::2], strict=True):
        yield low[0], high[1] if high[2] else low[1], low[2] + high[2]


def _of_kind(counts: Counts, kind: Counts) -> dict[str, str]:
    near = kind["short_range"]
    spell = functools.partial(_ranges, limit=counts["most_depth"])
    repeats = spell([_repeats(counts, kind, earlier) for earlier in KINDS])
    neighbours = spell([_neighbours(counts, near, weights) for weights in near["neighbours"]])
    return {
        "bssplit": _sizes(_ordinary_sizes(kind)),
        "blockalign": _alignment(kind["alignments"]),
        "hot_spots": _hot_spots(near),
        "hot_bssplit": _sizes(near["hot_sizes"]),
        **dict(zip(("repeat_read", "repeat_write"), repeats, strict=True)),
        **dict(zip(("follow", "near_64k", "near_2m"), neighbours, strict=True)),
    }


def _arrivals(counts: Counts) -> dict[str, str]:
    if not sum_of(counts["burst_gaps"]) + sum_of(counts["idle_gaps"]):
        return {}
    if not counts["idle_gaps"]:
        return {"idle_gaps": _split(counts["burst_gaps"], _time)}
    idle = {"idle_gaps": _split(counts["idle_gaps"], _time)}
    if not counts["burst_gaps"]:
        return idle
    return {
        "burst_split": _split(counts["burst_lengths"], str),
        "burst_gaps": _split(counts["burst_gaps"], _time),
        **idle,
    }


def words(counts: Counts) -> dict[str, str]:
    reads, writes = (count_of(counts[kind]["sizes"]) for kind in KINDS)
    found = {"rw": "randrw" if reads and writes else "randread" if reads else "randwrite"}
    if reads and writes:
        found["rwmixread"] = f"{100 * reads / (reads + writes):.6f}".rstrip("0").rstrip(".")
    found["number_ios"] = str(counts["requests"])
    found["span"] = _amount(-(-counts["extent_bytes"] // 2**16) * 2**16)
    by_kind = [_of_kind(counts, counts[kind]) for kind in KINDS if counts[kind]["sizes"]]
    for word in by_kind[0]:
        values = dict.fromkeys(each[word] for each in by_kind)
        if list(values) != ["0"] and (word != "hot_bssplit" or "hot_spots" in found):
            found[word] = ",".join(values)
    if counts["flushes"] and writes:
        found["fsync"] = str(max(1, round(writes / counts["flushes"])))
    return found | _arrivals(counts)


def workload(counts: Counts) -> str:
    return ",".join(f"{word}={value}" for word, value in words(counts).items())
