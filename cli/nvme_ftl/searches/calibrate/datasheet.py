# SPDX-License-Identifier: MIT
"""A drive that has a datasheet's figures.

So few figures cannot tell a drive's build. So arithmetic picks a usual one that is fast enough, in
which each figure has a bottleneck of its own, and one key for each is then turned until a replay
gives the figure.
"""

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ...drive import replayer
from ...support.errors import BadInput
from . import model
from .keys import (
    AMOUNTS,
    ASSUMED,
    GIB,
    KIB,
    MIB,
    Keys,
    plane_pages,
    row_bytes,
    transfer_ns,
    within_range,
)
from .measurement import Figure, Flow, Measurement
from .moves import with_usual_blocks
from .outcome import Row
from .ratings import Ratings
from .search import Fit

_SMALL, _LARGE = 4 * KIB, MIB
_USUAL_DEPTH, _DEEP = 64, 256
_QUEUE_DEPTHS = (8, 12, 16, 24, 32, 48, _USUAL_DEPTH)
_ARRAYS = (
    (2, 2),
    (4, 2),
    (4, 3),
    (4, 4),
    (8, 3),
    (8, 4),
    (8, 6),
    (8, 8),
    (16, 6),
    (16, 8),
    (16, 16),
)
_USUAL_READ_NS, _USUAL_WRITE_NS, _USUAL_COMMAND_NS = 60e3, 15e3, 2e3
_QUICKEST_PROGRAM_NS = 250e3
_USUAL_SPARE, _MOST_LIKELY_SPARE = 0.07, 0.35
_ROOM = 1.4  # by which a part outruns a figure whose bottleneck it is not
_ALIKE = 1.12  # two figures within this ratio can share a bottleneck
_CLOSE_ENOUGH = 0.015
_TURNS = 7

# Blocks of the modelled drive, and the writes that cover enough of GC's cycles in it.
_BLOCKS, _SUPERBLOCK_PAGES, _CYCLES = 512, 192, 12


class _Load(NamedTuple):
    rw: str
    size_bytes: int
    depth: int

    @property
    def way(self) -> str:
        return self.rw.removeprefix("rand")

    @property
    def state(self) -> str:
        return "steady" if self.rw == "randwrite" and self.depth > 1 else "filled"


LOADS = {
    "read_bytes_per_s": _Load("read", _LARGE, 16),
    "seq_read_iops": _Load("read", _SMALL, _DEEP),
    "rand_read_iops": _Load("randread", _SMALL, _DEEP),
    "read_latency": _Load("randread", _SMALL, 1),
    "write_bytes_per_s": _Load("write", _LARGE, 16),
    "seq_write_iops": _Load("write", _SMALL, _DEEP),
    "rand_write_iops": _Load("randwrite", _SMALL, _DEEP),
    "write_latency": _Load("randwrite", _SMALL, 1),
}


def _replay(keys: Keys, name: str) -> float:
    """The figure, on a drive with as many blocks as the real one, and smaller ones."""
    load = LOADS[name]
    drive = {**keys, "nand.full_pages": keys["nand.pages"], "media.data": "none"}
    del drive["ftl.capacity"]
    if load.state == "steady":
        pages = min(_SUPERBLOCK_PAGES // keys["nand.planes"], keys["nand.pages"])
        blocks = min(round(plane_pages(keys) / keys["nand.pages"]), 2 * _BLOCKS)
        drive |= {"nand.pages": pages, "nand.blocks": blocks}
        size_bytes = max(_CYCLES * pages * row_bytes(keys), 32 * keys["buffer.size"])
    else:
        size_bytes = 2000 * _SMALL if load.depth == 1 else 32 * max(row_bytes(keys), 4 * MIB)
        size_bytes //= 2 if load.size_bytes == _SMALL else 1
        drive |= {"nand.pages": 12, "ftl.capacity": max(size_bytes, GIB // 2), "ftl.spare": 0.75}
    words = f"rw={load.rw},bs={load.size_bytes},iodepth={load.depth}"
    # The lead fills the buffer, so that the sample has the speed of the flash.
    lead_bytes = max(2 * keys["buffer.size"], MIB) // _LARGE * _LARGE
    result = replayer.ask(
        "replay",
        [
            "--profile=textbook",
            "--allow-unused",
            f"--precondition={'steady' if load.state == 'steady' else 'fill'}",
            *(f"--set={setting}" for setting in model.settings(drive)),
            f"--workload=name=lead,{words},offset=90%,size=10%,io_size={lead_bytes}",
            f"--workload=name=sample,stonewall,{words},offset=0,size=100%,io_size={size_bytes}",
        ],
    )
    figures = result["phases"]["sample"]["host"][load.way]
    if name.endswith("latency"):
        return float(figures["latency_ns"]["mean"])
    return float(figures["iops"] * (load.size_bytes if name.endswith("per_s") else 1))


class _Fitting:
    def __init__(self, ratings: Ratings, given: Keys, on_try: Callable[[], None]) -> None:
        self.ratings, self._given, self._on_try = ratings, given, on_try
        self.keys: dict[str, Any] = {
            **ASSUMED,
            "nand.bits_per_cell": 3,
            "nand.bus_rate": 2.4e9,
            # Random reads then pair across planes no more often on a drive that is scaled down.
            "nand.multi_plane_same_block": True,
            "nand.read_time": _USUAL_READ_NS,
            "nand.program_suspend": True,
            "nand.erase_suspend": True,
            "ftl.capacity": round(ratings.get("capacity", 0)),
            "ftl.spare": _USUAL_SPARE,
            "gc.pacing": True,
            "gc.background_blocks": 2,
            **given,
        }
        self.turned: set[str] = set()
        self._done: dict[object, float] = {}

    def set(self, change: Keys) -> None:
        own = {key: value for key, value in change.items() if key not in self._given}
        self.keys |= within_range(own, list(own))

    def measure(self, name: str) -> float:
        keys = self.keys if "nand.pages" in self._given else with_usual_blocks(self.keys)
        if (known := (name, *model.settings(keys))) not in self._done:
            self._on_try()
            self._done[known] = _replay(keys, name)
        return self._done[known]

    def turn(self, key: str, name: str, wanted: float, slope: float) -> None:
        """Fits the key by secants in the logarithms, from `slope`. The nearest try stands."""
        if key in self._given:
            return
        self.turned.add(key)
        tries: list[tuple[float, float]] = []
        for _ in range(_TURNS):
            tries.append((self.keys[key], math.log(self.measure(name) / wanted)))
            value, error = tries[-1]
            if len(tries) > 1 and (step := math.log(value / tries[-2][0])):
                found = (error - tries[-2][1]) / step / slope
                slope *= min(max(found, 0.3), 3)
            self.set({key: value * math.exp(min(max(-error / slope, -1.2), 1.2))})
            if abs(error) < _CLOSE_ENOUGH or self.keys[key] == value:
                break
        self.keys[key] = min(tries, key=lambda each: abs(each[1]))[0]

    def use_array(self, channels: int, ways: int) -> None:
        """Takes the fewest planes that read and write fast enough, and a program to suit."""
        self.set({"nand.channels": channels, "nand.ways": ways})
        for planes in (1, 2, 4):
            self.set({"nand.planes": planes})
            keys = self.keys
            bus_ns = transfer_ns(
                keys["nand.planes"] * keys["nand.page_size"], keys["nand.bus_rate"]
            )
            read_rate = 1e9 * row_bytes(keys) / (keys["nand.read_time"] + bus_ns)
            program_ns = 1e9 * row_bytes(keys) / self.top_write_rate - bus_ns
            if read_rate > _ROOM * self.top_read_rate and program_ns > _QUICKEST_PROGRAM_NS:
                break
        buffer_bytes = max(ASSUMED["buffer.size"], 4 * row_bytes(self.keys))
        self.set({"nand.program_time": max(program_ns, 1), "buffer.size": buffer_bytes})

    @property
    def top_read_rate(self) -> float:
        small = max(self.ratings["rand_read_iops"], self.ratings.get("seq_read_iops", 0))
        return _shared(self.ratings["read_bytes_per_s"], small * _SMALL)

    @property
    def top_write_rate(self) -> float:
        return _shared(
            self.ratings["write_bytes_per_s"], self.ratings.get("seq_write_iops", 0) * _SMALL
        )

    def suitable_arrays(self) -> Iterator[tuple[int, int]]:
        """Yields the arrays whose channels and dies can carry the large requests."""
        found = False
        for channels, ways in _ARRAYS:
            self.use_array(channels, ways)
            keys = self.keys
            buses = keys["nand.channels"] * keys["nand.bus_rate"]
            rate = min(buses, 1e9 * row_bytes(keys) / (keys["nand.read_time"] + _USUAL_READ_NS / 2))
            is_enough = rate > 1.2 * self.top_read_rate and buses > _ROOM * self.top_write_rate
            if is_enough or (not found and (channels, ways) == _ARRAYS[-1]):
                found = True
                yield channels, ways


def _shared(usual: float, other: float) -> float:
    """The rate of a bottleneck that two loads meet. If the other is faster, both miss alike."""
    return 2 * usual * other / (usual + other) if other > usual else usual


def _choose_cores(fitting: _Fitting) -> None:
    """Sets the cores by Little's law, from the most writes a second and the time of each."""
    ratings = fitting.ratings
    writes = max(ratings["rand_write_iops"], ratings.get("seq_write_iops", 0))
    room = 1 if "seq_write_iops" in ratings else _ROOM
    busy = room * writes * ratings.get("write_latency", _USUAL_WRITE_NS) / 1e9
    cores = max(math.ceil(busy) if room > 1 else round(busy), 2 - ("write_latency" in ratings))
    most = max(writes, ratings["rand_read_iops"], ratings.get("seq_read_iops", 0))
    command_ns = min(_USUAL_COMMAND_NS, 1e9 * cores / most / _ROOM)
    fitting.set({"controller.cores": cores, "controller.command_time": command_ns})


def _fit_slow_sequential_reads(fitting: _Fitting) -> bool:
    """Without read-ahead, neighbours wait for one die, so a short queue keeps few dies busy.

    Returns False if reads are too fast for a usual queue to explain them so.
    """
    ratings = fitting.ratings
    ratio = ratings["seq_read_iops"] / ratings["rand_read_iops"]

    def use(choice: tuple[tuple[int, int], int]) -> None:
        fitting.use_array(*choice[0])
        fitting.set({"host.queue_depth": choice[1]})

    def unfitness(choice: tuple[tuple[int, int], int]) -> float:
        use(choice)
        random = fitting.measure("rand_read_iops")
        slower = math.log(random / ratings["rand_read_iops"])
        return abs(math.log(fitting.measure("seq_read_iops") / random / ratio)) + abs(slower) / 6

    busy = ratings["seq_read_iops"] * _USUAL_READ_NS / 1e9 * 4  # requests, at four to a page
    choices = [
        (array, depth)
        for array, depth in itertools.product(list(fitting.suitable_arrays()), _QUEUE_DEPTHS)
        if 0.6 * busy < depth < 2 * busy and depth / 4 <= math.prod(array) <= 4 * depth
    ]
    if not choices:
        return False
    use(min(choices, key=unfitness))
    spread = fitting.measure("seq_read_iops") / fitting.measure("rand_read_iops") / ratio
    fitting.turn("nand.read_time", "rand_read_iops", ratings["rand_read_iops"] / spread**0.5, -1)
    return True


def _fit_small_reads(fitting: _Fitting) -> None:
    ratings = fitting.ratings
    random, in_order = ratings["rand_read_iops"], ratings.get("seq_read_iops")
    writes = max(ratings["rand_write_iops"], ratings.get("seq_write_iops", 0))
    # The cores cannot be the limit of reads if they pass more writes.
    faster = max(random, min(writes, _ALIKE * random))
    if in_order and in_order * _ALIKE < faster and _fit_slow_sequential_reads(fitting):
        return
    limit = _shared(in_order, random) if in_order else random if "read_latency" in ratings else 0
    limit = limit and _shared(limit, writes)
    is_of_cores = 0 < limit < _ALIKE * random  # and otherwise the dies limit random reads
    fitting.set({"nand.read_time": 0.9 * ratings.get("read_latency", _USUAL_READ_NS / 0.9)})
    if 2 * random * fitting.keys["nand.read_time"] / 1e9 < _USUAL_DEPTH:
        fitting.set({"host.queue_depth": _USUAL_DEPTH})  # so that deeper queues give the same
    for array in list(fitting.suitable_arrays()):
        fitting.use_array(*array)
        if fitting.measure("rand_read_iops") > (1.1 * limit if is_of_cores else 0.85 * random):
            break
    ahead_bytes = max(2 * row_bytes(fitting.keys), MIB)
    fitting.set(
        {
            "read_cache.size": 4 * ahead_bytes,
            "read_cache.ahead": ahead_bytes,
            "read_cache.keep_reads": False,
        }
    )
    if limit:
        fitting.set({"controller.command_time": 1e9 * fitting.keys["controller.cores"] / limit})
        fitting.turned.add("controller.command_time")
    if is_of_cores and "read_latency" in ratings:
        fitting.turn("nand.read_time", "read_latency", ratings["read_latency"], 1)
    elif not is_of_cores or fitting.measure("rand_read_iops") < 0.97 * limit:
        fitting.turn("nand.read_time", "rand_read_iops", min(random, limit or random), -1)


def _fit_writes(fitting: _Fitting) -> None:
    ratings = fitting.ratings
    random, in_order = ratings["rand_write_iops"], ratings.get("seq_write_iops")
    limit = _shared(in_order, random) if in_order else None
    each_ns = 1e9 * fitting.keys["controller.cores"] / limit if limit else None
    each_ns = each_ns or ratings.get("write_latency", 0) - transfer_ns(
        _SMALL, fitting.keys["host.link_rate"]
    )
    if (further_ns := each_ns - fitting.keys["controller.command_time"]) > 0:
        fitting.set({"controller.write_time": further_ns})
        fitting.turned.add("controller.write_time")
    fitting.turn("nand.program_time", "write_bytes_per_s", fitting.top_write_rate, -1)

    # GC amplifies by about 1 / (2 x spare), and reading what it moves takes time too.
    wanted = 0.98 * min(random, limit or random)
    amplification = fitting.top_write_rate / _SMALL / wanted / 1.2
    fitting.set({"ftl.spare": max(0.55 / amplification, AMOUNTS["ftl.spare"].least)})
    if limit and limit < _ALIKE * random:  # the cores are the limit, so usual spare may do
        ample = max(_ROOM * fitting.keys["ftl.spare"], _USUAL_SPARE)
        fitting.set({"ftl.spare": min(ample, _MOST_LIKELY_SPARE)})
        if fitting.measure("rand_write_iops") > wanted:
            return
    fitting.turn("ftl.spare", "rand_write_iops", wanted, 1)
    if "ftl.spare" in fitting.turned and fitting.keys["ftl.spare"] > _MOST_LIKELY_SPARE:
        spare = f"{fitting.keys['ftl.spare']:.0%}"
        raise BadInput(
            f"--datasheet: to sustain {random:,.0f} random writes a second takes {spare} spare "
            "or more, which few drives have, so rand_write_iops is probably an empty drive's. Give "
            f"the figure in steady state; or, if this is it, add --set ftl.spare={spare}"
        )


def _row(name: str, rated: float, modelled: float, file: str) -> Row:
    load = LOADS[name]
    per_request = load.size_bytes if name.endswith("per_s") else 1
    figure: Figure = (load.way, "mean" if name.endswith("latency") else "iops")
    flow = Flow((("rw", load.rw),), 1, load.depth, 1, load.size_bytes)
    found = Measurement(file, name, (flow,), {figure: rated / per_request}, 0, load.state)
    return Row(found, figure, modelled / per_request)


def fit(
    file: str, ratings: Ratings, given: Keys, on_try: Callable[[], None]
) -> tuple[Fit, list[Row]]:
    """Raises BadInput if a given key cannot work, or the figures need an unlikely spare."""
    if "capacity" not in ratings and "ftl.capacity" not in given:
        raise BadInput(f"--datasheet {file}: it lacks capacity")
    fitting = _Fitting(ratings, given, on_try)
    top_rate = max(fitting.top_read_rate, fitting.top_write_rate)
    fitting.set(
        {
            "host.link_rate": next(
                (r for r in (3.5e9, 7.2e9, 14.5e9) if r > 1.01 * top_rate), 1.1 * top_rate
            )
        }
    )
    _choose_cores(fitting)
    _fit_small_reads(fitting)
    fitting.set({"controller.read_rate": fitting.top_read_rate})
    fitting.turn("controller.read_rate", "read_bytes_per_s", fitting.top_read_rate, 1)
    _fit_writes(fitting)
    rows = [_row(n, ratings[n], fitting.measure(n), file) for n in LOADS if n in ratings]
    keys = fitting.keys if "nand.pages" in given else with_usual_blocks(fitting.keys)
    build = {"nand.channels", "nand.ways", "nand.planes", "controller.cores", "host.queue_depth"}
    fitted = frozenset((fitting.turned | build) - set(given))
    return Fit(keys, fitted, fitted - {"controller.read_rate"}), rows
