"""Crawls a site through two workers and two detectors while everything fails, in a seeded order."""

# The site is the tests', and has no annotations.
# mypy: allow-untyped-calls

import random
import signal
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime

from corpus.posts import TAIPEI
from store.embedded import EmbeddedServer
from stream.cluster.messages import MAX_MESSAGE_BYTES, Record
from tests.fake_ptt import FakePtt
from tests.kafka.broker import Broker
from tests.test_cluster.rig import Rig

BOARDS = ("prozac", "WomenTalk")
SECONDS_APART = 30
SMALL_LIMIT_BYTES = 20_000
LONG_TEXT = "今天天氣很好，我們去公園散步。\n" * 1000


@dataclass(frozen=True)
class Outcome:
    """What the store holds at the end, against what the site served."""

    served: int
    lost: int
    doubled: int
    poisoned: int
    set_aside: int
    faults: list[str]


class FaultRun:
    """Each fault strikes while posts are on their way. Nothing but this run restarts a process."""

    def __init__(
        self, rig: Rig, broker: Broker, server: EmbeddedServer, texts: Iterator[str], seed: int
    ) -> None:
        self._rig, self._broker, self._server, self._texts = rig, broker, server, texts
        self._random = random.Random(seed)
        self._site = FakePtt(seed)
        self._poisoned = 0
        self._faults: dict[str, Callable[[], None]] = {
            "kill -9 of the crawler": lambda: self._kill("crawl"),
            "kill -9 of a worker": lambda: self._kill("segment"),
            "kill -9 of a detector": lambda: self._kill("detect"),
            "broker restart": self._restart_broker,
            "database restart": self._restart_database,
            "rebalance": self._rebalance,
            "rejected send": self._reject_a_send,
            "poison messages": self._poison,
        }

    def run(self, posts: int, *, rounds: int, at_a_time: int) -> Outcome:
        rig = self._rig
        order = [
            name for _ in range(rounds) for name in self._random.sample(list(self._faults), len(self._faults))
        ]
        waves = [order[start : start + at_a_time] for start in range(0, len(order), at_a_time)]
        self._clock = time.time() - SECONDS_APART * (posts + 100)
        since = f"{datetime.fromtimestamp(self._clock, TAIPEI):%Y-%m-%d}"
        self._arguments = {"crawl": (*BOARDS, "--since", since), "segment": (), "detect": ()}
        for board in BOARDS:
            self._add_post(board, next(self._texts))

        with self._site.serve() as url:
            rig.environment["MHL_PTT_URL"] = url
            rig.run("migrate")
            self._running = {
                kind: [rig.start(kind, *self._arguments[kind]) for _ in range(count)]
                for kind, count in (("crawl", 1), ("segment", 2), ("detect", 2))
            }
            for number, wave in enumerate(waves, 1):
                self._get_posts_flowing(posts * number // len(waves) - len(self._served()))
                for name in wave:
                    time.sleep(self._random.uniform(0, 0.3))
                    self._faults[name]()
            self._finish()
        return self._outcome(order)

    def _served(self) -> set[tuple[str, str]]:
        return {(board, article_id) for board in BOARDS for article_id in self._site.ids(board)}

    def _add_post(self, board: str, text: str) -> str:
        self._clock += SECONDS_APART
        return str(self._site.add(board, body=text, at=self._clock))

    def _get_posts_flowing(self, count: int) -> None:
        served_before = len(self._served())
        for _ in range(count):
            self._add_post(self._random.choice(BOARDS), next(self._texts))
        self._rig.wait_until(lambda: self._rig.count() > served_before)

    def _kill(self, kind: str) -> None:
        victims = self._running[kind]
        victims.pop(self._random.randrange(len(victims))).end(signal.SIGKILL)
        victims.append(self._rig.start(kind, *self._arguments[kind]))

    def _restart_broker(self) -> None:
        self._broker.kill()
        self._broker.start()

    def _restart_database(self) -> None:
        self._server.stop()
        time.sleep(1)
        self._server.start()

    def _rebalance(self) -> None:
        """A third of each kind joins, and then the oldest leaves."""
        newcomers = {kind: self._rig.start(kind) for kind in ("segment", "detect")}
        self._rig.wait_for_log("Ready.", *newcomers.values(), *(self._running[kind][0] for kind in newcomers))
        for kind, newcomer in newcomers.items():
            self._running[kind].append(newcomer)
            assert self._running[kind].pop(0).end() == 0, self._rig.logs()

    def _reject_a_send(self) -> None:
        rig = self._rig
        topic = self._random.choice([rig.cluster.posts, rig.cluster.candidates])
        rig.limit_size(topic, SMALL_LIMIT_BYTES)
        long_post = self._add_post(BOARDS[0], LONG_TEXT)
        rig.wait_until(lambda: any(letter.set_aside.id == long_post for letter in rig.dead_letters()))
        rig.limit_size(topic, MAX_MESSAGE_BYTES)

    def _poison(self) -> None:
        for topic in (self._rig.cluster.posts, self._rig.cluster.candidates):
            for value in (None, self._random.randbytes(50), b'{"version": 1}', b'{"version": 999}'):
                self._poisoned += 1
                self._rig.send(Record(topic, f"poison/{self._poisoned}".encode(), value))

    def _finish(self) -> None:
        rig = self._rig
        served = {article_id for _, article_id in self._served()}
        rig.wait_until(lambda: served <= {*rig.stored(), *(each.set_aside.id for each in rig.dead_letters())})
        rig.run("dead", "--replay")
        rig.wait_until(rig.is_drained)
        rig.wait_until(lambda: self._count_set_aside() >= self._poisoned)
        for commands in self._running.values():
            assert all(command.process.poll() is None for command in commands), rig.logs()

    def _count_set_aside(self) -> int:
        return len(self._rig.query("SELECT * FROM set_aside_posts"))

    def _outcome(self, faults: list[str]) -> Outcome:
        served = self._served()
        rows = self._rig.query("SELECT board, article_id FROM mhl_store.posts")
        counted = self._rig.query("SELECT sum(posts) FROM mhl_store.tallies")[0][0]
        doubled = max(len(rows), counted) - len(served & set(rows))
        return Outcome(
            len(served), len(served - set(rows)), doubled, self._poisoned, self._count_set_aside(), faults
        )
