"""A walk over a board's index that finds a stretch's new posts and proves that it skipped none.

One page is a true snapshot, but two neighbours need not fit: between them, deletions may have moved posts
across the page break, and either may be an old copy from the site's cache. So a break, a seam, is trusted
only when it is seen between the same two posts again after the cache has expired. Until then every sweep
crosses it anew, which costs index pages but no articles.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from crawler.errors import UnavailableError
from crawler.index import IndexPage, Listing
from crawler.position import Stretch
from crawler.reader import Reader, Steps

CACHE_SECONDS = 6 * 60  # The site keeps a numbered page for five minutes.
MOST_UNSETTLED = 800
"""A sweep that holds more ids than this ends early, so that the next settles them and the position shrinks.

At a request a second the older half is past the cache's life by then. At a faster pace it is not, and a seam
in that half is trusted when a second crossing finds nothing new.
"""


@dataclass(slots=True)
class Sweep:
    """One walk, from the stretch's anchor to its end. `take` hands over an article and marks it as seen."""

    reader: Reader
    stretch: Stretch
    take: Callable[[Stretch, Listing], Steps[None]]
    found: int = 0
    reached_end: bool = False
    settled_all: bool = True
    _seams: dict[str, int] = field(default_factory=dict)

    def run(self, newest: IndexPage, *, asked_at: float) -> Steps[None]:
        """Walk up to `newest`, the copy of the last page that was asked for at `asked_at`, and beyond."""
        clock, stretch = self.reader.site.clock, self.stretch
        page = yield from self._first_page(newest)
        had_news = yield from self._take_all(page)
        last_id = ""
        while True:
            last_id = page.listings[-1].id if page.listings else last_id
            if self.settled_all:
                stretch.settle(page)
            if had_news and stretch.count_unsettled() > MOST_UNSETTLED:
                break
            following = None if stretch.ends_before(page) else (yield from self._page_after(page, newest))
            if following is None:
                self.reached_end = True
                break
            seam = f"{page.number} {last_id} {following.listings[0].id if following.listings else ''}"
            first_seen = self._seams[seam] = stretch.seams.get(seam, int(clock.now()) + 1)
            has_news = yield from self._take_all(following)
            if self.settled_all:
                self.settled_all = (
                    stretch.is_reached_by(following)
                    or asked_at >= first_seen + CACHE_SECONDS
                    or (not had_news and not has_news and stretch.count_unsettled() > MOST_UNSETTLED // 2)
                )
            if self.settled_all:
                del self._seams[seam]
            page, had_news = following, has_news
        stretch.seams = self._seams

    def _take_all(self, page: IndexPage) -> Steps[bool]:
        before = self.found
        for listing in page.listings:
            if self.stretch.wants(listing):
                yield from self.take(self.stretch, listing)
                self.found += 1
        return self.found > before

    def _first_page(self, newest: IndexPage) -> Steps[IndexPage]:
        """The last page that reaches back to the anchor, found by doubling steps back and then halving."""
        best = newest if self.stretch.is_reached_by(newest) else None
        too_late, step = newest.number, 1
        while best is None or best.number + 1 < too_late:
            number = (best.number + too_late) // 2 if best else max(1, too_late - step)
            page = yield from self.reader.index_if_there(number)
            if page and page.number == number and self.stretch.is_reached_by(page):
                best = page
            elif number == 1:
                raise UnavailableError("The board's first page is missing. Try again later.")
            else:
                too_late, step = number, step * 2
        return best

    def _page_after(self, page: IndexPage, newest: IndexPage) -> Steps[IndexPage | None]:
        if page.number + 1 == newest.number:
            return newest
        # The site's count of pages is cached too, so a full page may have a successor and no link to it.
        if not (page.has_next or page.is_full or page.number < newest.number):
            return None
        following = yield from self.reader.index_if_there(page.number + 1)
        if following is None and page.has_next:
            # The board has shrunk under the walk, unless its newest page says otherwise.
            if (yield from self.reader.index()).number > page.number:
                raise UnavailableError("A page of the board's index is missing. Try again later.")
            self.settled_all = False
        if following and following.number <= page.number:
            return None
        return following
