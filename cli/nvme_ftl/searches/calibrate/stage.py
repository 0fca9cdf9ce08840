# SPDX-License-Identifier: MIT
"""Some keys against some loads: least squares over the amounts, and steps among the choices."""

import functools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from multiprocessing.pool import ThreadPool
from typing import Any, NamedTuple

from ...support import packages
from ...support.errors import BadInput
from . import keys as catalog
from . import moves
from .keys import AMOUNTS, ASSUMED, CHOICES, Keys
from .measurement import Figure, Measurement
from .model import Model

PACKAGES = {"python3-scipy": "fits profiles"}

# The relative error that counts as one. Tails are noisier, and hold more that the model lacks.
_TOLERANCES = {
    "iops": 0.04,
    "mean": 0.04,
    "p50": 0.12,
    "p99": 0.12,
    "p999": 0.06,
    "amplification": 0.02,
}
# In the logarithm, how far the share of requests beyond some latency strays between short runs. A
# percentile near a step, such as that to the reads that wait for an erase, then leaps.
_SHARE_NOISE = 0.4
_UNKNOWN_STATE = 4  # times those, for writes to a drive whose state nobody gave
_PRIOR = 2.0  # an amount is drawn towards its start, by one such error for a factor of e^2
_STEP = 0.08  # of a finite difference, in the logarithm: well above the replays' own noise
_IMPOSSIBLE = 1000.0
_UNCERTAIN = 0.25  # a standard error beyond this, in the logarithm, determines nothing
_FINALISTS = 4


_Errors = Callable[[Keys], Any]
_Slopes = dict[str, Any]


@dataclass(frozen=True, order=True)
class _Point:
    cost: float
    keys: Keys = field(compare=False)


class _Rival(NamedTuple):
    changed: list[str]
    start: Keys
    promise: _Point


def prepare() -> tuple[Any, Any]:
    """Installs SciPy if need be. Call it before anything slow."""
    optimize = packages.import_module("scipy.optimize", PACKAGES)
    return optimize, packages.import_module("numpy", PACKAGES)


def _tolerance(load: Measurement, figure: Figure) -> float:
    usual = math.hypot(_TOLERANCES[figure[1]], _SHARE_NOISE * load.steepness.get(figure, 0))
    return usual * (_UNKNOWN_STATE if load.is_state_assumed and load.written_bytes else 1)


class Stage:
    """Some keys, against some loads."""

    def __init__(
        self,
        model: Model,
        loads: Sequence[Measurement],
        free: Sequence[str],
        threads: ThreadPool,
        on_try: Callable[[], None],
    ) -> None:
        """`on_try` is called, from any of the threads, for each drive that is tried."""
        self._on_try = on_try
        self._model, self._loads, self.free, self._threads = model, loads, free, threads
        self._optimize, self._numpy = prepare()
        self._size = sum(len(load.figures) for load in loads)
        self.rivals: list[_Rival] = []  # the latest neighbours

    def _amounts(self, keys: Keys) -> list[str]:
        return [key for key in AMOUNTS if key in self.free and catalog.is_in_use(key, keys)]

    def _errors(self, keys: Keys) -> Any:
        self._on_try()
        try:
            modelled = self._model.figures(keys, self._loads)
        except BadInput:
            return self._numpy.full(self._size, _IMPOSSIBLE)
        return self._numpy.array(
            [
                math.log(max(ours[figure], 1e-3) / theirs) / _tolerance(load, figure)
                for load, ours in zip(self._loads, modelled, strict=True)
                for figure, theirs in load.figures.items()
            ]
        )

    def point(self, keys: Keys, errors: _Errors | None = None) -> _Point:
        """The cost is SciPy's soft_l1, so a figure beyond the model does not bend the rest."""
        return _Point(
            float(sum(self._numpy.sqrt(1 + (errors or self._errors)(keys) ** 2) - 1)), keys
        )

    def slopes(self, keys: Keys, in_threads: bool = True) -> _Slopes:
        """Returns the errors' derivatives by the logarithm of each amount."""
        names = self._amounts(keys)
        steps = [_STEP if keys[n] * math.exp(_STEP) < AMOUNTS[n].most else -_STEP for n in names]
        moved = [{**keys, n: keys[n] * math.exp(s)} for n, s in zip(names, steps, strict=True)]
        each = self._threads.imap if in_threads else map
        here, *there = each(self._errors, [keys, *moved])
        return {n: (e - here) / s for n, e, s in zip(names, there, steps, strict=True)}

    def _solve(
        self,
        keys: Keys,
        slopes: Callable[[Keys], _Slopes],
        tries: int,
        errors: _Errors | None = None,
    ) -> _Point:
        numpy, names = self._numpy, self._amounts(keys)
        if not names or self._errors(keys)[0] == _IMPOSSIBLE:
            return self.point(keys)

        def keys_at(logs: Any) -> Keys:
            return {**keys, **{n: keys[n] * math.exp(x) for n, x in zip(names, logs, strict=True)}}

        def jacobian(logs: Any) -> Any:
            known = slopes(keys_at(logs))
            columns = [known.get(name, numpy.zeros(self._size)) for name in names]
            return numpy.vstack([numpy.column_stack(columns), numpy.eye(len(names)) / _PRIOR])

        bounds = [
            [math.log(AMOUNTS[name].least / keys[name]) - 1e-3 for name in names],
            [math.log(AMOUNTS[name].most / keys[name]) + 1e-3 for name in names],
        ]
        solution = self._optimize.least_squares(
            lambda logs: numpy.concatenate(
                [(errors or self._errors)(keys_at(logs)), logs / _PRIOR]
            ),
            numpy.zeros(len(names)),
            jacobian,
            bounds,
            loss="soft_l1",
            x_scale=0.5,
            ftol=0.02,
            max_nfev=tries,
        )
        return self.point(catalog.within_range(keys_at(solution.x), self.free), errors)

    def refine(self, keys: Keys, tries: int = 5) -> _Point:
        return self._solve(keys, self.slopes, tries)

    def nearest(self, candidates: Iterable[Keys], most: int) -> list[Keys]:
        """Returns the candidates that fit best as they are, with no amount solved."""
        return [p.keys for p in sorted(self._threads.map(self.point, list(candidates), 1))[:most]]

    def best_of(self, candidates: Iterable[Keys], most: int) -> _Point:
        """Each of the `most` that start nearest is solved. The first wins unless it is beaten."""
        usual, *rivals = candidates
        nearest = [usual, *self.nearest(rivals, most - 1)]
        slopes = functools.partial(self.slopes, in_threads=False)
        solve = functools.partial(self._solve, slopes=slopes, tries=4)
        first, *others = self._threads.map(solve, nearest, 1)
        best = min(others, default=first)
        return best if best.cost < first.cost - _margin(first.cost) else first

    def _promise(self, known: _Slopes, keys: Keys) -> _Point:
        """Where the amounts would end if those slopes held. It takes one replay."""
        here = self._errors(keys)
        names = [name for name in self._amounts(keys) if name in known]

        def linear(moved: Keys) -> Any:
            return here + sum(known[name] * math.log(moved[name] / keys[name]) for name in names)

        return self._solve(keys, lambda _: known, 20, linear)

    def step(self, best: _Point) -> _Point:
        """To the best neighbour, or nowhere. Only those that promise most are solved in earnest."""
        known = self.slopes(best.keys)
        neighbours = list(moves.neighbours(best.keys, self.free))
        promises = self._threads.map(
            functools.partial(self._promise, known), [keys for _, keys in neighbours], 1
        )
        self.rivals = [_Rival(*each, p) for each, p in zip(neighbours, promises, strict=True)]
        hopeful = sorted(
            (
                each
                for each in self.rivals
                if each.promise.cost < best.cost - _margin(best.cost) / 2
            ),
            key=lambda each: each.promise,
        )

        def solve(rival: _Rival) -> _Point:
            """The slopes may mislead, and then the amounts are better left as they were."""
            start = min(self.point(rival.promise.keys), self.point(rival.start))
            return self._solve(start.keys, lambda _: known, 3)

        tried = self._threads.map(solve, hopeful[:_FINALISTS], 1)
        if not tried:
            return best
        better = self.refine(min(tried).keys, 3)
        return better if better.cost < best.cost - _margin(best.cost) else best

    def revert_unsupported_choices(self, keys: Keys) -> Keys:
        """Puts each choice back to the usual one, unless that fits clearly worse."""
        best = self.point(keys)
        for key in self.free:
            if key in CHOICES and keys[key] != ASSUMED[key]:
                usual = self.point({**best.keys, key: ASSUMED[key]})
                best = usual if usual.cost < best.cost + _margin(best.cost) else best
        return best.keys

    def judge(self, last: _Point, best: _Point) -> tuple[set[str], set[str]]:
        """The keys that move some figure, and those of them that the figures do not pin down.

        The latest step led from `last` to `best`, which may be the same.
        """
        numpy, slopes = self._numpy, self.slopes(best.keys)
        felt = {key for key, column in slopes.items() if column.any()}
        loose = set()
        if slopes:
            jacobian = numpy.column_stack(list(slopes.values()))
            information = jacobian.T @ jacobian + numpy.eye(len(slopes)) / _PRIOR**2
            variances = zip(slopes, numpy.diag(numpy.linalg.inv(information)), strict=True)
            loose = {key for key, variance in variances if variance > _UNCERTAIN**2}
        for changed, start, rival in self.rivals:
            if (self._errors(start) != self._errors(last.keys)).any():
                felt.update(key for key in changed if key in CHOICES)
            if rival.cost < best.cost + 2 * _margin(best.cost):
                loose.update(key for key in self.free if _differ(key, best.keys, rival.keys))
        return felt, loose & felt


def _margin(cost: float) -> float:
    """A change of cost that is only noise."""
    return 0.3 + 0.03 * cost


def _differ(key: str, one: Keys, other: Keys) -> bool:
    if key in AMOUNTS and one.get(key) and other.get(key):
        return abs(math.log(one[key] / other[key])) > _UNCERTAIN
    return bool(one.get(key) != other.get(key))
