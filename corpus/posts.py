"""Posts, and what the crawler hands on with them."""

from dataclasses import dataclass
from datetime import datetime
from zoneinfo import ZoneInfo

TAIPEI = ZoneInfo("Asia/Taipei")
MAX_POST_CHARACTERS = 200_000  # PTT itself serves at most 150 KiB of an article.


@dataclass(frozen=True, slots=True)
class Post:
    """An author's own words. `board` and `id` together identify a post, and `author` is a pseudonym."""

    id: str
    content: str
    title: str = ""
    board: str = ""
    author: str = ""
    posted_at: datetime | None = None


@dataclass(frozen=True, slots=True)
class SetAside:
    """A post that could not be processed. The reason holds none of its text."""

    board: str
    id: str
    reason: str


@dataclass(frozen=True, slots=True)
class Harvest:
    """One step of the crawl of one board.

    `position` means something to the crawler alone. Save it only once `posts` and `set_aside` are safe,
    and hand it back after a restart. A step that failed has an `error`, and no position to save.
    """

    board: str
    posts: tuple[Post, ...] = ()
    set_aside: tuple[SetAside, ...] = ()
    position: str | None = None
    caught_up: bool = False
    error: str | None = None
