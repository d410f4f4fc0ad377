"""Random histories of a board, in simulated time: whatever happens, no surviving post is missed."""

import os
import random
from collections import Counter

import pytest

from crawler import position, sweep
from tests.test_crawler.crawling import LONG_AGO, World, ids_in

HISTORIES = int(os.environ.get("MHL_TEST_HISTORIES", 24))


class History:
    """Posts, deletions and clean-ups, between any two requests."""

    def __init__(self, world, seed):
        self.world, self.ptt, self.random = world, world.ptt, random.Random(seed)
        self.busyness = self.random.choice([0.05, 0.3])

    def post(self):
        # Some share a second, and some are listed after a later one.
        self.ptt.add("Busy", at=self.world.now() - self.random.choice([0, 0, 0, 0, 1, 11, 40]))

    def happen(self):
        ids, dice = self.ptt.ids("Busy"), self.random.random()
        if dice < self.busyness:
            self.post()
        elif dice > 0.99:
            self.ptt.expire("Busy", oldest=min(self.random.choice([0, 1, 7, 20, 45]), len(ids) // 3))
        elif dice > 0.94 and ids:
            victim = self.random.choice(self.random.choice([ids, ids[-3:]]))
            self.ptt.delete("Busy", victim, placeholder=self.random.random() < 0.5)

    def downtime(self):
        for _ in range(self.random.choice([0, 5, 200])):
            self.world.seconds += self.random.choice([0, 1, 30, 5000])
            self.happen()


@pytest.mark.parametrize("seed", range(HISTORIES))
def test_no_surviving_post_is_missed_or_stored_twice(seed, monkeypatch):
    monkeypatch.setattr(position, "SETTLED_IDS_KEPT", 40)  # So that short histories forget ids too.
    world = World(seed)
    history, ptt = History(world, seed), world.ptt
    ptt.pin("Busy", ptt.add_posts("Busy", history.random.choice([1, 20, 130]), gap=30)[0])
    ptt.cache_seconds, ptt.fault_rate = 300, history.random.choice([0, 0.25])
    world.each_request = history.happen
    for number in range(5):
        world.run(
            "busy",
            since=LONG_AGO if number >= seed % 3 else None,
            seconds=history.random.choice([None, 40, 900]),
            crash_after=history.random.choice([None, 1, 4]),
        )
        history.downtime()

    world.each_request, ptt.fault_rate = lambda: None, 0
    world.seconds += sweep.CACHE_SECONDS
    assert world.run("busy", since=LONG_AGO)[-1].caught_up
    stored = Counter(ids_in(world.harvests))
    assert set(ptt.ids("Busy")) <= set(stored)
    assert max(stored.values()) == 1

    world.seconds += 2 * sweep.CACHE_SECONDS
    assert ids_in(world.run("busy", since=LONG_AGO)) == []
    final = position.decode("Busy", world.positions["Busy"])
    assert not final.backfills
    assert len(final.live.seen) < 80
