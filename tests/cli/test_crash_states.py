# SPDX-License-Identifier: MIT
"""The states that crash-test chooses, against an independent model of NVMe's promises."""

import itertools
import random

import pytest

from nvme_ftl.drive.drive import Drive
from nvme_ftl.searches.crash import choice, findings, shrinking, state
from nvme_ftl.searches.crash.history import History, Promises, ZoneShape
from nvme_ftl.searches.crash.images import Images
from nvme_ftl.support.errors import BadInput

SECTOR = 512


class Command:
    """`done` is None if it never completes."""

    def __init__(self, draw, clock, drives, longest):
        self.drive = draw.randrange(drives)
        self.kind = draw.choice(["write"] * 4 + ["zero", "flush", "flush", "read"])
        first = draw.randrange(6)
        self.sectors = range(first, first + draw.randint(1, longest))
        self.fua = self.kind == "read" or draw.random() < 0.2
        self.sent = clock
        self.done = None if draw.random() < 0.1 else clock + draw.choice([1, 11, 25, 47])


def drawn_run(seed, count, longest):
    draw = random.Random(seed)
    promises = [
        Promises(draw.random() < 0.8, SECTOR, draw.choice([1, 1, 2, 4]) * SECTOR)
        for _ in range(draw.choice([1, 1, 2]))
    ]
    commands = [Command(draw, 10 * (n + 1), len(promises), longest) for n in range(count)]
    end = 10 * count + 100
    logs = [[(0, "reset"), (end, "end")] for _ in promises]
    for number, each in enumerate(commands, 1):
        extent = f"{each.sectors.start * SECTOR} {len(each.sectors) * SECTOR}"
        logs[each.drive].append(
            (each.sent, f"{each.kind} {number} {extent} {'fua' if each.fua else '-'}")
        )
        logs[each.drive] += [(each.done, f"done {number}")] if each.done else []
    texts = [[f"{time} 0 {text}" for time, text in sorted(log)] for log in logs]
    return commands, promises, History(texts, promises)


def must_be_kept(change, piece, commands, promises, time):
    if not change.done or change.done >= time:
        return False
    return (
        change.fua
        or not promises[change.drive].has_volatile_cache
        or any(
            each.sent > change.done
            if each.kind == "flush"
            else each.sent > change.sent and each.done > change.done and piece & set(each.sectors)
            for each in commands
            if each.kind in ("flush", "read") and each.drive == change.drive
            if each.done and each.done < time
        )
    )


def pieces(change, promises):
    """The sets of its sectors that are kept or lost together."""
    size = promises[change.drive].atomic_bytes // SECTOR if change.kind == "write" else 1
    if len({sector // size for sector in change.sectors}) == 1:
        return [set(change.sectors)]
    return [{sector} for sector in change.sectors]


def changes_of(commands):
    return [each for each in commands if each.kind in ("write", "zero")]


def kept_sectors(history, chosen):
    """By the number of the change."""
    sectors = {}
    for change, start, end in state.kept(history, chosen):
        sectors.setdefault(change.number, set()).update(range(start // SECTOR, end // SECTOR))
    return sectors


def outcome(sectors):
    return frozenset((number, sector) for number, each in sectors.items() for sector in each)


def test_every_chosen_state_is_allowed():
    lossy = 0
    for seed in range(2000):
        commands, promises, history = drawn_run(seed, count=4 + seed % 12, longest=8)
        for chosen in itertools.islice(choice.allowed_states(history, seed), 12):
            sectors = kept_sectors(history, chosen)
            lossy += bool(chosen.losses)
            for number, change in enumerate(changes_of(commands), 1):
                its = sectors.get(number, set())
                assert change.sent < chosen.time_ns or not its, seed
                for piece in pieces(change, promises):
                    is_safe = must_be_kept(change, piece, commands, promises, chosen.time_ns)
                    assert piece <= its or not (is_safe or piece & its), seed
            assert (
                state.parse(history, chosen.time_ns, state.spell(history, chosen.losses)) == chosen
            )
    assert lossy > 10_000


def test_on_a_tiny_history_every_allowed_state_is_reached():
    for seed in range(300):
        commands, promises, history = drawn_run(seed, count=1 + seed % 4, longest=2)
        allowed = set()
        for time in {
            1,
            *(each.sent + 1 for each in commands),
            *(each.done + 1 for each in commands if each.done),
        }:
            options = [
                [{(number, sector) for sector in piece}]
                + [set()] * (not must_be_kept(change, piece, commands, promises, time))
                for number, change in enumerate(changes_of(commands), 1)
                if change.sent < time
                for piece in pieces(change, promises)
            ]
            allowed |= {frozenset().union(*picked) for picked in itertools.product(*options)}
        reached = {
            outcome(kept_sectors(history, each)) for each in choice.allowed_states(history, seed)
        }
        assert reached == allowed, seed


LOG = """100 0 reset
    110 0 write 1 0 4096 -
    120 0 done 1
    200 0 reset
    210 0 write 2 0 1024 -
    220 5 done 2
    300 5 zero 3 2048 512 -
    310 9 done 3
    320 9 flush 4 0 0 -
    400 9 done 4
    1000000000 12 end"""
HISTORY = History([LOG.splitlines()], [Promises(True, SECTOR, SECTOR)])


def test_the_first_states_follow_the_last_promise_and_not_the_closing_sync():
    log = """100 0 reset
        110 0 write 1 0 1024 -
        120 0 done 1
        200 7 flush 2 0 0 -
        210 7 done 2
        220 7 write 3 4096 1024 -
        230 7 done 3
        300 7 end"""
    history = History([log.splitlines()], [Promises(True, SECTOR, SECTOR)])
    for seed in range(10):
        states = itertools.islice(choice.allowed_states(history, seed), 3)
        assert [each.time_ns for each in states] == [110] * 3


def test_cuts_are_drawn_around_changes_after_the_last_reset():
    assert HISTORY.edges_ns() == [110, 120, 200, 210, 220, 300, 999_999_900]
    cuts_ns = choice.physical_cuts_ns(HISTORY, 100, seed=1)
    assert len(set(cuts_ns)) == 100 and cuts_ns[0] > 110
    assert sum(cut_ns <= 300 for cut_ns in cuts_ns) > 60
    assert cuts_ns != choice.physical_cuts_ns(HISTORY, 100, seed=2)
    assert HISTORY.interval_ends_ns() == [300, 999_999_901]
    assert [HISTORY.printed_bytes(time_ns) for time_ns in HISTORY.interval_ends_ns()] == [9, 12]


@pytest.mark.parametrize(
    ("time_ns", "text"),
    [(301, "1"), (150, "3"), (300, "2@100+412"), (300, "2@512+1024"), (2 * 10**9, "none")],
)
def test_a_state_that_is_not_allowed_is_refused(time_ns, text):
    with pytest.raises(BadInput):
        state.parse(HISTORY, time_ns, text)


def history_of(events, atomic_bytes=SECTOR, zones=None):
    log = ["0 0 reset", *events.split(";")]
    return History([log], [Promises(True, SECTOR, atomic_bytes, zones)])


@pytest.mark.parametrize(
    ("extent", "atoms"),
    [("16384 16384", 1), ("4096 8192", 1), ("0 65536", 128), ("12288 8192", 16)],
)
def test_only_a_write_within_one_atomic_unit_is_whole(extent, atoms):
    history = history_of(f"1 0 write 1 {extent} -; 2 0 done 1; 9 0 end", 16384)
    assert history.changes[0].atom_count == atoms


def test_the_advice_on_torn_pages_is_given_only_where_it_helps():
    history = history_of("1 0 write 1 0 4096 -; 2 0 write 2 4096 8192 -; 9 0 end")
    assert [
        findings.tears_a_page(history, state.parse(history, 9, text).losses)
        for text in ("1@0+512", "1", "2@4096+512")
    ] == [True, False, False]


def test_a_shutdown_is_a_flush():
    written = "1 0 write 1 0 512 -; 2 0 done 1; 5 0 shutdown"
    assert history_of(f"{written}; 9 10 end").changes[0].durable_ns == 5
    assert history_of(f"{written}; 7 0 write 2 0 512 -; 9 0 end").interval_ends_ns() == [5, 10]
    assert history_of(f"{written}; 9 0 end").interval_ends_ns() == [10]  # the machine's own


def test_a_read_with_fua_commits_its_sectors_and_in_a_zone_all_before():
    events = (
        "1 0 write 1 0 1024 -; 2 0 done 1; 3 0 write 2 1024 2048 -; 4 0 done 2;"
        "5 0 read 3 1536 512 fua; 6 0 done 3; 9 0 end"
    )
    plain, zoned = history_of(events), history_of(events, zones=ZoneShape(8192, 8192, 0))
    with pytest.raises(BadInput, match=r"--lose 1,2@1024\+512,2@2048\+1024$"):
        state.parse(plain, 9, "1-2")
    with pytest.raises(BadInput, match=r"--lose 2@2048\+1024$"):
        state.parse(zoned, 9, "2")
    assert [change.number for change in zoned.at_risk(9)] == [2]


def test_an_image_holds_its_state(tmp_path):
    (data := tmp_path / "data").write_bytes(b"a" * 4096 + b"b" * 1024)
    images = Images(HISTORY, [Drive("textbook", ["nand.blocks=16"], "fill")], [data], tmp_path)

    def made(text):
        return images.make(state.parse(HISTORY, 300, text), tmp_path)

    assert made("1@0+512") == made("none") != made("2@0+512")  # the second write covers the first
    assert made("1,3") == images.contents(tmp_path) == made("1")
    made("2@512+512,3")
    found = images.state_in(tmp_path, 300)
    assert state.spell(HISTORY, found.losses) == "1@0+512,2@512+512,3"


@pytest.mark.parametrize("needed", [set(), {17}, {3, 900}, {5, 6, 7}])
def test_shrinking_finds_just_the_losses_that_matter(needed):
    left, is_smallest = shrinking.shrink(range(1000), lambda losses: needed <= set(losses))
    assert (set(left), is_smallest) == (needed, True)
