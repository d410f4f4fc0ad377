"""One board's pages, asked for again until they come.

A method that may wait is a generator of `Step`s and is called with `yield from`. It hands its waits to the
scheduler, which gives the time to other boards.
"""

import threading
from collections.abc import Generator
from dataclasses import dataclass
from typing import TypeVar

from corpus.posts import Post
from crawler.addresses import article_path, index_path
from crawler.article import parse_article
from crawler.errors import DisallowedError, NotFoundError, PageError
from crawler.index import IndexPage, Listing, parse_index
from crawler.site import Site

INDEX_TRIES = 9
ARTICLE_TRIES = 5
QUIET_FAILURES = 2  # So many in a row are everyday noise, and are not reported.


@dataclass(frozen=True, slots=True)
class Pause:
    """The end of a turn: seconds until the next, and the reason if that is worth reporting."""

    seconds: float = 0.0
    error: str | None = None


Result = TypeVar("Result")
Steps = Generator[Pause, None, Result]


@dataclass(slots=True)
class Reader:
    """Reads the index and the articles of a board."""

    site: Site
    board: str
    key: bytes
    stop: threading.Event

    def index(self, number: int | None = None) -> Steps[IndexPage]:
        """A numbered page or the newest. Raises a `PageError` if it is missing, barred or keeps failing."""
        failures = 0
        while True:
            began = self.site.clock.ticks()
            try:
                page = parse_index(self.site.get(index_path(self.board, number), self.stop))
            except (NotFoundError, DisallowedError):
                raise
            except PageError as error:
                if (failures := failures + 1) == INDEX_TRIES:
                    raise
                yield self._back_off(failures, began, str(error))
            else:
                yield Pause()
                return page

    def index_if_there(self, number: int) -> Steps[IndexPage | None]:
        """A numbered page, or nothing if the board has shrunk below it or not yet grown to it."""
        try:
            return (yield from self.index(number))
        except NotFoundError:
            return None

    def article(self, listing: Listing) -> Steps[Post | PageError]:
        """The post, or what is wrong with this article in particular.

        An outage or a hidden board makes every article fail or vanish. So a failure counts only when it is
        repeated after the board's index has answered, and an index that does not answer raises its error.
        """
        outcome = yield from self.try_article(listing, ARTICLE_TRIES)
        if isinstance(outcome, PageError):
            yield from self.index()
            outcome = yield from self.try_article(listing, ARTICLE_TRIES)
        return outcome

    def try_article(self, listing: Listing, tries: int) -> Steps[Post | PageError]:
        failures = 0
        while True:
            began = self.site.clock.ticks()
            try:
                return parse_article(
                    self.site.get(article_path(self.board, listing.id), self.stop),
                    key=self.key,
                    board=self.board,
                    article_id=listing.id,
                    title=listing.title,
                    author=listing.author,
                )
            except PageError as error:
                if (failures := failures + 1) == tries or isinstance(error, NotFoundError | DisallowedError):
                    return error
            yield self._back_off(failures, began, None)

    def _back_off(self, failures: int, began: float, error: str | None) -> Pause:
        seconds = self.site.back_off(failures)
        if failures <= QUIET_FAILURES:
            return Pause(seconds)
        # Requests go one at a time, so a board that only times out must leave most of the time to the others.
        return Pause(max(seconds, 3 * min(self.site.clock.ticks() - began, self.site.timeout)), error)
