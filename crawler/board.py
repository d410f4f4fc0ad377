"""The crawl of one board: where it starts, what it has gathered, and when it is caught up."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from corpus.posts import Harvest, Post, SetAside
from crawler.errors import DisallowedError, NotFoundError, PageError, UnavailableError, UnknownBoardError
from crawler.index import ROWS_PER_PAGE, IndexPage, Listing
from crawler.position import Position, Stretch
from crawler.reader import ARTICLE_TRIES, Pause, Reader, Steps
from crawler.sweep import CACHE_SECONDS, Sweep

HARVEST_POSTS = 10
MOST_WAITING = 200
MOST_IN_A_ROW = 10  # So many set aside with no success between are the board's failure, not their own.
HOPELESS_TRIES = 30  # Some days, at the longest wait.
LONGEST_RETRY_SECONDS = 6 * 3600
ONCE_FAILURES = 2
ONCE_SWEEPS = 6


@dataclass(slots=True)
class Board:
    """A board's position, and the posts that it covers but that have not been handed over yet."""

    reader: Reader
    position: Position | None
    since: int | None
    once: bool
    poll_interval: float
    failure: str | None = None
    """Why a single run gave up on the board."""
    _posts: list[Post] = field(default_factory=list)
    _set_aside: list[SetAside] = field(default_factory=list)
    _set_aside_in_a_row: int = 0
    _retry_at: dict[str, float] = field(default_factory=dict)
    _is_current: bool = False
    _is_due: bool = False

    def harvest(self, *, now: bool = False) -> Harvest | None:
        """Hand over what has been gathered, if there is enough, a sweep has ended, or it is wanted now."""
        gathered = len(self._posts) + len(self._set_aside)
        if not (self.position and (self._is_due or gathered >= (1 if now else HARVEST_POSTS))):
            return None
        harvest = Harvest(
            self.position.board,
            tuple(self._posts),
            tuple(self._set_aside),
            self.position.encode(),
            caught_up=self._is_current and all(stretch.walked for stretch in self.position.backfills),
        )
        self._posts, self._set_aside, self._is_due = [], [], False
        return harvest

    def open(self) -> Steps[None]:
        """Find out that the board exists, how it is spelt, and where to start."""
        if self.position is None:
            yield from self._insist(self._begin)
        if self.position and self.since is not None:
            self.position.reach_back(self.since)

    def follow(self) -> Steps[None]:
        """Read new posts: until there are no more, or for ever."""
        while self.position:
            yield from self._insist(partial(self._catch_up, self.position))
            if self.once:
                return
            yield Pause(self.poll_interval)

    def backfill(self, stretch: Stretch) -> Steps[None]:
        """Read an earlier stretch. It leaves the position once it is settled, which may take another run."""
        while self.position and any(stretch is other for other in self.position.backfills):
            yield from self._insist(partial(self._fill, self.position, stretch))
            if self.once:
                return
            yield Pause(min(self.poll_interval * 6, CACHE_SECONDS))

    def _insist(self, work: Callable[[], Steps[None]]) -> Steps[None]:
        """Start `work` afresh after each failure. A single run gives up when it gets no further."""
        failures = 0
        while True:
            before = self.position.encode() if self.position else None
            try:
                return (yield from work())
            except PageError as error:
                is_stuck = self._set_aside_in_a_row or before == (self.position and self.position.encode())
                failures = failures + 1 if is_stuck else 1
                if self.once and (failures == ONCE_FAILURES or isinstance(error, DisallowedError)):
                    self.failure = str(error)
                    return None
                longest = self.reader.site.back_off(6)
                yield Pause(longest if self.once else max(longest, self.poll_interval), str(error))

    def _begin(self) -> Steps[None]:
        reader = self.reader
        try:
            page = yield from reader.index()
        except NotFoundError as error:
            raise UnknownBoardError(
                f"The site has no board named {reader.board}, or hides it. Check the spelling."
            ) from error
        if page.board.casefold() == reader.board.casefold():
            reader.board = page.board
        times = page.times
        for number in range(page.number - 1, 0, -1):
            if len(times) >= ROWS_PER_PAGE:
                break
            times += (yield from reader.index(number)).times
        start = min(sorted(times)[-ROWS_PER_PAGE:], default=0)
        start = max(start, self.since or 0)
        self.position, self._is_due = Position(reader.board, since=start, live=Stretch(start)), True

    def _catch_up(self, position: Position) -> Steps[None]:
        self._is_current = False
        newest = yield from self._newest()
        yield from self._retry_waiting(position)
        yield from self._sweep(position, position.live, newest)
        self._is_current = self._is_due = True

    def _fill(self, position: Position, stretch: Stretch) -> Steps[None]:
        # While its end is recent, an old copy of the last page may still lack some of its posts.
        is_past = self.reader.site.clock.now() > (stretch.end or 0) + CACHE_SECONDS
        if (yield from self._sweep(position, stretch, (yield from self._newest()))) and is_past:
            position.backfills = [other for other in position.backfills if other is not stretch]
        stretch.walked = self._is_due = True

    def _newest(self, *, by_number: bool = False) -> Steps[tuple[IndexPage, float]]:
        asked_at = self.reader.site.clock.now()
        page = yield from self.reader.index()
        if by_number:
            page = (yield from self.reader.index_if_there(page.number)) or page
        return page, asked_at

    def _sweep(self, position: Position, stretch: Stretch, newest: tuple[IndexPage, float]) -> Steps[bool]:
        """Sweep to the stretch's end, and say whether all of it is settled.

        A single run has no next poll to mend a gap, so it sweeps until it finds nothing, and takes a second
        look at the last page by its number, under which the site caches it apart.
        """
        whole_sweeps = 0
        while True:
            sweep = Sweep(self.reader, stretch, partial(self._take, position))
            yield from sweep.run(newest[0], asked_at=newest[1])
            whole_sweeps += sweep.reached_end
            is_confirmed = whole_sweeps >= ONCE_SWEEPS or (whole_sweeps > 1 and not sweep.found)
            if sweep.reached_end and (is_confirmed or not self.once):
                return sweep.settled_all
            newest = yield from self._newest(by_number=whole_sweeps % 2 == 1)

    def _take(self, position: Position, stretch: Stretch, listing: Listing) -> Steps[None]:
        outcome = yield from self.reader.article(listing)
        if isinstance(outcome, Post):
            self._posts.append(outcome)
            self._set_aside_in_a_row = 0
        elif not isinstance(outcome, NotFoundError):
            self._put_off(position, listing, outcome)
        stretch.seen.add(listing.id)
        if not isinstance(outcome, Post | NotFoundError) and self._set_aside_in_a_row >= MOST_IN_A_ROW:
            raise UnavailableError(f"{self._set_aside_in_a_row} articles in a row were set aside. {outcome}")
        yield Pause()

    def _put_off(self, position: Position, listing: Listing, error: PageError) -> None:
        """Set an article aside. If there is no room to remember it, the board stops rather than lose it."""
        waiting = position.waiting
        if len(waiting) >= MOST_WAITING:
            most_tried = max(waiting, key=waiting.__getitem__)
            if waiting[most_tried] < HOPELESS_TRIES or self._set_aside_in_a_row >= MOST_IN_A_ROW:
                raise UnavailableError(f"{MOST_WAITING} articles are set aside already. {error}")
            self._stop_waiting(position, most_tried)
        waiting[listing.id] = 0
        self._set_aside.append(SetAside(position.board, listing.id, str(error)))
        self._set_aside_in_a_row += 1

    def _stop_waiting(self, position: Position, article_id: str) -> None:
        position.waiting.pop(article_id, None)
        self._retry_at.pop(article_id, None)

    def _retry_waiting(self, position: Position) -> Steps[None]:
        """Ask again for what was set aside, since an outage can take the articles and spare the index."""
        clock = self.reader.site.clock
        for article_id, tries in list(position.waiting.items()):
            if clock.ticks() < self._retry_at.get(article_id, float("-inf")):
                continue
            outcome = yield from self.reader.try_article(
                Listing(article_id), ARTICLE_TRIES if self.once else 1
            )
            if isinstance(outcome, NotFoundError):
                outcome = yield from self.reader.article(Listing(article_id))
            if isinstance(outcome, Post):
                self._posts.append(outcome)
                self._set_aside_in_a_row = 0
            if isinstance(outcome, Post | NotFoundError):
                self._stop_waiting(position, article_id)
            else:
                position.waiting[article_id] = tries + 1
                wait = min(self.poll_interval * 2 ** min(tries, HOPELESS_TRIES), LONGEST_RETRY_SECONDS)
                self._retry_at[article_id] = clock.ticks() + wait
            yield Pause()
