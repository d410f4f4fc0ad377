"""Ways to run the crawler against a `FakePtt`: over loopback, or in simulated time with no sockets."""

import threading
from datetime import UTC, datetime
from urllib.parse import urlsplit

from crawler.errors import UnavailableError
from crawler.following import follow
from crawler.site import Answer, Clock, Site, StoppedError
from tests.fake_ptt import FakePtt

KEY = b"k" * 32
LONG_AGO = datetime(2000, 1, 1, tzinfo=UTC)


def crawl(site, boards, positions=None, **options):
    defaults = {"since": None, "once": True, "poll_interval": 60, "stop": threading.Event()}
    return follow(site, boards, positions or {}, key=KEY, **defaults | options)


def ids_in(harvests):
    return [post.id for harvest in harvests for post in harvest.posts]


class World(Clock):
    """A site, a clock and a store. `each_request` is called before the site answers, to change it."""

    def __init__(self, seed=0):
        self.seconds = 1_700_000_000.0
        self.ptt = FakePtt(seed, now=self.now)
        self.each_request = lambda: None
        self.positions = {}
        self.harvests = []
        self._deadline = float("inf")

    def now(self):
        return self.seconds

    def ticks(self):
        return self.seconds

    def wait_until(self, ticks, stop):
        self.seconds = max(self.seconds, min(ticks, self._deadline))
        if stop.is_set() or self.seconds >= self._deadline:
            raise StoppedError

    def run(self, *boards, seconds=None, crash_after=None, interval=1, **options):
        """Crawl once or for some seconds, saving each harvest. A crash loses the harvest in hand."""
        self._deadline = self.seconds + (seconds or float("inf"))
        harvests = []
        site = SimulatedSite(self, interval)
        for harvest in crawl(site, boards, dict(self.positions), once=seconds is None, **options):
            if len(harvests) == crash_after:
                break
            harvests.append(harvest)
            if harvest.position:
                self.positions[harvest.board] = harvest.position
        self.harvests += harvests
        return harvests


class SimulatedSite(Site):
    def __init__(self, world, interval):
        super().__init__("http://127.0.0.1:9", interval)
        self.clock = world

    def _send(self, url):
        self.clock.each_request()
        reply = self.clock.ptt.answer(urlsplit(url).path, self._session.headers)
        if "Content-Length" in reply.headers:
            raise UnavailableError("The answer broke off.")
        return Answer(
            reply.status, reply.body, reply.headers.get("Location", ""), reply.headers.get("Retry-After", "")
        )
