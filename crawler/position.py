"""How far a board has been read, in terms that outlive its page numbers."""

import msgspec

from corpus.errors import MhlError
from crawler.addresses import time_of
from crawler.index import IndexPage, Listing

VERSION = 1
SETTLED_IDS_KEPT = 100
"""A post that is listed late, with an earlier time, is still found if it is no more than this many behind."""


class Stretch(msgspec.Struct):
    """The posts from `start` up to `end`, in Unix seconds. The stretch that has no end is the live one.

    Up to the post `anchor` the index is settled: it was read with no gap. Reading resumes on the anchor's
    page, or by `anchor_time` should that post be deleted. `seen` has the ids from `start` on that were handed
    over. `seams` says when each page break after the anchor was first seen between the same two posts.
    `walked` is set once an earlier stretch has been read to its end, and only remains to be settled.
    """

    start: int
    end: int | None = None
    anchor: str = ""
    anchor_time: int = 0
    seen: set[str] = set()
    seams: dict[str, int] = {}
    walked: bool = False

    def wants(self, listing: Listing) -> bool:
        in_range = self.start <= listing.time and (self.end is None or listing.time < self.end)
        return in_range and listing.id not in self.seen

    def is_reached_by(self, page: IndexPage) -> bool:
        """Whether the pages before this one hold nothing that is unsettled."""
        if page.number == 1 or any(listing.id == self.anchor for listing in page.listings):
            return True
        # Three rows, as one may be out of order.
        return bool(page.listings) and max(page.times[:3]) < max(self.anchor_time, self.start)

    def ends_before(self, page: IndexPage) -> bool:
        return self.end is not None and bool(page.listings) and min(page.times) >= self.end

    def count_unsettled(self) -> int:
        return sum(time_of(article_id) >= self.anchor_time for article_id in self.seen)

    def settle(self, page: IndexPage) -> None:
        """Move the anchor to the end of a page, and forget the ids that lie far behind it."""
        if not page.listings or (time := min(page.times[-3:])) < self.anchor_time:
            return
        self.anchor, self.anchor_time = page.listings[-1].id, time
        settled = sorted(seen for seen in map(time_of, self.seen) if seen < time)
        if len(settled) > SETTLED_IDS_KEPT:
            self.start = settled[-SETTLED_IDS_KEPT]
            self.seen = {article_id for article_id in self.seen if time_of(article_id) >= self.start}


class Position(msgspec.Struct):
    """A board's state between runs.

    Every post from `since` on has been handed over, or lies in one of the stretches, or is `waiting`:
    set aside, and to be asked for again. The number beside a waiting id counts those later tries.
    """

    board: str
    since: int
    live: Stretch
    backfills: list[Stretch] = []
    waiting: dict[str, int] = {}
    version: int = VERSION

    def reach_back(self, since: int) -> None:
        if since < self.since:
            self.backfills.append(Stretch(start=since, end=self.since))
            self.since = since

    def encode(self) -> str:
        return msgspec.json.encode(self, order="deterministic").decode()


class _Versioned(msgspec.Struct):
    version: int


def decode(board: str, text: str) -> Position:
    try:
        if msgspec.json.decode(text, type=_Versioned).version > VERSION:
            raise MhlError(f"The position of {board} was saved by a later mhl. Upgrade this one.")
        return msgspec.json.decode(text, type=Position)
    except msgspec.DecodeError as error:
        raise MhlError(
            f"The saved position of {board} is damaged. Delete it, then run with --since to fill the gap."
        ) from error
