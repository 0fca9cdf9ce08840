# SPDX-License-Identifier: MIT
"""The states that crash-test chooses for zones of 4 sectors, against lists worked out by hand."""

import itertools

from nvme_ftl.drive.drive import Drive
from nvme_ftl.searches.crash import choice, state, zones
from nvme_ftl.searches.crash.history import History, Promises, ZoneShape
from nvme_ftl.searches.crash.images import Images

SECTOR = 4096
ZONE = 4 * SECTOR


def history_of(*commands, most_active=0):
    """Each is (kind, first sector, sectors, flag, its end[, where it went]), one after another."""
    log = ["0 0 reset"]
    for number, (kind, first, sectors, flag, end, *went) in enumerate(commands, 1):
        log.append(f"{10 * number} 0 {kind} {number} {first * SECTOR} {sectors * SECTOR} {flag}")
        log.append(f"{10 * number + 5} 0 {end} {number} {(went or [first])[0] * SECTOR}")
    promised = Promises(True, SECTOR, SECTOR, ZoneShape(ZONE, ZONE, most_active))
    return History([[*log, "1000 0 end"]], [promised])


def pointers(history, chosen):
    """Of the first two zones, in sectors. Each write must be at its zone's."""
    written = [0, 0]
    for change, start, end in state.kept(history, chosen):
        if change.zone_step:
            written[change.zone] = 0 if change.zone_step == "reset" else 4
        else:
            assert start == change.zone * ZONE + written[change.zone] * SECTOR
            written[change.zone] += (end - start) // SECTOR
    return tuple(written)


def at_the_end(history):
    states = choice.allowed_states(history, 1)
    return {pointers(history, each) for each in states if each.time_ns == history.end_ns}


def test_each_zone_keeps_any_prefix_and_nothing_else():
    history = history_of(
        ("write", 0, 2, "-", "done"), ("write", 4, 2, "-", "done"), ("append", 0, 1, "-", "done", 2)
    )
    assert at_the_end(history) == set(itertools.product(range(4), range(3)))


def test_a_durable_write_keeps_those_before_it_in_its_zone_alone():
    history = history_of(
        ("write", 0, 1, "-", "done"), ("write", 4, 1, "-", "done"), ("write", 1, 1, "fua", "done")
    )
    assert at_the_end(history) == {(2, 0), (2, 1)}


def test_a_reset_is_at_risk_only_until_it_completes():
    history = history_of(("write", 0, 2, "fua", "done"), ("reset-zone", 0, 4, "-", "done"))
    assert at_the_end(history) == {(0, 0)}
    during = (each for each in choice.allowed_states(history, 1) if each.time_ns == 25)
    assert {pointers(history, each) for each in during} == {(2, 0), (0, 0)}


def test_a_zone_is_not_kept_without_the_end_of_the_one_that_it_replaced():
    commands = (("write", 0, 4, "-", "done"), ("write", 4, 1, "-", "done"))
    assert at_the_end(history_of(*commands, most_active=1)) == {
        *((0, 0), (1, 0), (2, 0), (3, 0), (4, 0), (0, 1), (4, 1))
    }
    assert len(at_the_end(history_of(*commands, most_active=2))) == 5 * 2


def test_shrinking_keeps_what_lies_before_a_survivor():
    history = history_of(*(("write", first, 1, "-", "done") for first in range(3)))
    first, _, last = map(state.whole, history.changes)
    assert zones.narrowed(history, state.state_of(history.end_ns, [first, last])).losses == (last,)


def test_images_have_no_refused_write_and_tell_a_finished_zone_apart(tmp_path):
    history = history_of(
        ("write", 2, 1, "-", "refused"),
        ("write", 0, 1, "-", "done"),
        ("finish-zone", 0, 8, "-", "done"),
    )
    assert [(change.data_at, change.zone_step) for change in history.changes] == [
        *((SECTOR, ""), (None, "finish if active"), (None, "finish if active"))
    ]
    (data := tmp_path / "data").write_bytes(b"x" * SECTOR + b"y" * SECTOR)
    keys = ("ftl.scheme=zoned", "host.lba_size=4096", "nand.pages=2", "zoned.dies=2")
    images = Images(history, [Drive(profile="textbook", settings=keys)], [data], tmp_path)
    digests = set()
    for lost in range(4):
        (folder := tmp_path / str(lost)).mkdir()
        losses = map(state.whole, history.changes[3 - lost :])
        made = images.make(state.state_of(31, losses), folder)
        assert made == images.contents(folder)
        digests.add(made)
    assert len(digests) == 3  # empty, written, finished; the second zone was never active
