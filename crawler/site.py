"""One polite client for the whole site: its pace, its robots.txt, and what its answers mean."""

import logging
import re
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any
from urllib.parse import urljoin, urlsplit

import requests
import urllib3
from protego import Protego
from urllib3.exceptions import InvalidHeader
from urllib3.util import Retry

from corpus.errors import MhlError
from crawler.errors import DisallowedError, LayoutError, NotFoundError, UnavailableError
from crawler.markup import MAX_PAGE_BYTES, is_cloudflare

AGENT = "mhl"
TIMEOUT_SECONDS = 10.0
ROBOTS_SECONDS = 24 * 3600
LONGEST_WAIT_SECONDS = 24 * 3600
SHORTEST_BACK_OFF_SECONDS = 0.02

log = logging.getLogger(__name__)


class StoppedError(Exception):
    """The crawl was asked to stop while it waited."""


class Clock:
    """Time and waiting, which a simulation replaces."""

    def now(self) -> float:
        """Unix time, for what is stored."""
        return time.time()

    def ticks(self) -> float:
        """Seconds that never run backwards, for waiting."""
        return time.monotonic()

    def wait_until(self, ticks: float, stop: threading.Event) -> None:
        if stop.wait(max(0.0, ticks - self.ticks())):
            raise StoppedError


@dataclass(frozen=True, slots=True)
class Answer:
    """A response, read to its end."""

    status: int
    body: bytes
    location: str = ""
    retry_after: str = ""


class Site:
    """A site that is asked at most once every `request_interval` seconds, from one thread."""

    def __init__(self, url: str, request_interval: float, *, timeout: float = TIMEOUT_SECONDS) -> None:
        try:
            host = urllib3.util.parse_url(url).host
        except urllib3.exceptions.LocationParseError as error:
            raise MhlError(f"{url!r} is not a web address. Correct MHL_PTT_URL.") from error
        self.url = url.rstrip("/")
        self.clock = Clock()
        self._interval = request_interval
        self.timeout = timeout
        self._session = requests.Session()
        self._session.headers["User-Agent"] = f"{AGENT}/{version('mhl')} (mental health literacy research)"
        self._session.headers["Cookie"] = "over18=1"
        # The environment's proxy could not reach a site on this machine, such as the demo's.
        self._session.trust_env = host not in ("127.0.0.1", "localhost", "[::1]")
        self._robots: Protego | None = None
        self._robots_due = self._last_request = self._paused_until = float("-inf")
        self._crawl_delay = 0.0
        self._refusals = 0

    @property
    def interval(self) -> float:
        return max(self._interval, self._crawl_delay)

    def back_off(self, failures: int) -> float:
        """Seconds to wait after so many failures in a row: from 2 intervals, doubling up to 64."""
        return max(self.interval, SHORTEST_BACK_OFF_SECONDS) * (1 << min(failures, 6))

    def close(self) -> None:
        """Close the connections. The next request opens another."""
        self._session.close()

    def get(self, path: str, stop: threading.Event) -> bytes:
        """Fetch a page when its turn comes, or raise a `PageError`."""
        if not self._read_robots(stop).can_fetch(self.url + path, AGENT):
            raise DisallowedError("The site's robots.txt bars this page. Ask its operators for permission.")
        answer = self._ask(self.url + path, stop)
        if answer.status == 404 and not is_cloudflare(answer.body):
            raise NotFoundError("The site has no such page (404). It may be hidden or deleted.")
        if answer.status != 200:
            raise _unavailable(answer)
        return answer.body

    def _read_robots(self, stop: threading.Event) -> Protego:
        if self._robots is not None and self.clock.ticks() < self._robots_due:
            return self._robots
        try:
            text = self._fetch_robots(stop)
        except UnavailableError as error:
            if self._robots is None:
                raise UnavailableError(f"robots.txt could not be read. {error}") from error
            # Yesterday's rules hold until today's can be had.
            self._robots_due = self.clock.ticks() + ROBOTS_SECONDS / 24
            return self._robots
        self._robots, self._robots_due = Protego.parse(text), self.clock.ticks() + ROBOTS_SECONDS
        self._crawl_delay = _delay_asked(self._robots)
        _report_training_signal(text)
        return self._robots

    def _fetch_robots(self, stop: threading.Event) -> str:
        url = urljoin(self.url, "/robots.txt")
        answer = self._ask(url, stop)
        if answer.location and urlsplit(moved := urljoin(url, answer.location))[:2] == urlsplit(url)[:2]:
            answer = self._ask(moved, stop)
        if answer.body.lstrip().startswith(b"<") and is_cloudflare(answer.body):
            raise _unavailable(answer)
        if answer.status == 200:
            return answer.body.decode("utf-8-sig", errors="replace")
        # A refusal is not taken for a missing file: that would be a way around a block.
        if answer.status in (404, 410):
            return ""
        raise _unavailable(answer)

    def _ask(self, url: str, stop: threading.Event) -> Answer:
        self.clock.wait_until(max(self._last_request + self.interval, self._paused_until), stop)
        self._last_request = self.clock.ticks()
        answer = self._send(url)
        # "Too many requests" is said of the client, so it slows every board.
        self._refusals = self._refusals + 1 if answer.status == 429 else 0
        pause = self.back_off(self._refusals) if self._refusals else 0.0
        if answer.status >= 400 and answer.retry_after:
            with suppress(InvalidHeader, ValueError, OverflowError):
                asked = Retry().parse_retry_after(answer.retry_after)
                pause = max(pause, min(asked, LONGEST_WAIT_SECONDS))
        if pause > 60:
            log.warning("The site asks for fewer requests. Waiting %d seconds.", pause)
        self._paused_until = self.clock.ticks() + pause
        return answer

    def _send(self, url: str) -> Answer:
        deadline = time.monotonic() + 3 * self.timeout
        body = bytearray()
        try:
            # The adapter alone sends one request; the session would go on to read a redirect's whole body.
            request = self._session.prepare_request(requests.Request("GET", url))
            options: Any = self._session.merge_environment_settings(url, {}, True, None, None)
            with self._session.get_adapter(url).send(request, timeout=self.timeout, **options) as response:
                while chunk := response.raw.read1(2**16, decode_content=True):
                    body += chunk
                    if len(body) > MAX_PAGE_BYTES:
                        raise LayoutError(f"The page is over {MAX_PAGE_BYTES >> 20} MiB. Check MHL_PTT_URL.")
                    if time.monotonic() > deadline:
                        raise UnavailableError("The site sent a page too slowly. Try again later.")
        except (requests.RequestException, urllib3.exceptions.HTTPError) as error:
            # The library's own message holds the article's address.
            raise UnavailableError(
                f"The site gave no whole answer ({type(error).__name__}). Check the network and MHL_PTT_URL."
            ) from error
        headers = response.headers
        return Answer(
            response.status_code, bytes(body), headers.get("Location", ""), headers.get("Retry-After", "")
        )


def _delay_asked(robots: Protego) -> float:
    rate = robots.request_rate(AGENT)
    by_rate = rate.seconds / rate.requests if rate and rate.requests else 0.0
    return min(max(0.0, by_rate, robots.crawl_delay(AGENT) or 0.0), LONGEST_WAIT_SECONDS)


def _unavailable(answer: Answer) -> UnavailableError:
    if "/ask/over18" in answer.location:
        return UnavailableError("The over-18 gate did not accept its cookie. mhl needs an update.")
    if 300 <= answer.status < 400:
        return UnavailableError(f"The site redirects (HTTP {answer.status}). Set MHL_PTT_URL to its address.")
    source = "Cloudflare" if is_cloudflare(answer.body) else "The site"
    return UnavailableError(f"{source} gave no page (HTTP {answer.status}). Try again later.")


def _report_training_signal(robots: str) -> None:
    signals = re.findall(
        r"(?im)^[ \t]*content-(?:signal|usage):.*?\b((?:ai-train|train-ai) ?= ?[a-z]{1,9})", robots
    )
    for signal in sorted(set(signals)):
        log.warning(
            "The site's robots.txt has the content signal %s, about training models on its pages. "
            "Following boards trains nothing; weigh it before you train on these posts.",
            signal,
        )
