"""Following any number of boards, which take turns at the site one request at a time."""

import re
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import datetime
from math import ceil

from corpus.errors import MhlError
from corpus.posts import TAIPEI, Harvest
from crawler import position
from crawler.addresses import BOARD
from crawler.board import Board
from crawler.errors import UnknownBoardError
from crawler.reader import Reader, Steps
from crawler.site import Site, StoppedError

HARVEST_SECONDS = 5  # The longest that a post waits for others to fill its harvest.


def follow(
    site: Site,
    boards: Iterable[str],
    positions: Mapping[str, str],
    *,
    key: bytes,
    since: datetime | None,
    once: bool,
    poll_interval: float,
    stop: threading.Event,
) -> Iterator[Harvest]:
    """Yield the boards' posts, at least once each, in small harvests.

    Args:
        site: The site, whose connections are closed at the end.
        boards: Names, in any case. A harvest has the site's spelling, once the site has answered.
        positions: The last saved `Harvest.position` of each board, by `Harvest.board`.
        key: The key behind the authors' pseudonyms.
        since: How far back to read, in Taipei time unless it has a zone. Without it, a board that has no
            position starts with its newest 20 posts.
        once: End when every board is caught up or given up. The last harvests carry the errors of the latter.
        poll_interval: Seconds between looks at a board that is caught up.
        stop: Ends the crawl when set, after handing over what was already fetched.

    Raises:
        MhlError: A board does not exist, or a position cannot be read.
    """
    start = None if since is None else ceil(since.replace(tzinfo=since.tzinfo or TAIPEI).timestamp())
    saved = {name.casefold(): text for name, text in positions.items()}
    followed = []
    for name in _distinct(boards):
        known = position.decode(name, saved[name.casefold()]) if name.casefold() in saved else None
        reader = Reader(site, known.board if known else name, key, stop)
        followed.append(Board(reader, known, start, once, poll_interval))

    with closing(site), suppress(StoppedError):
        yield from _take_turns(site, followed, stop)
    yield from filter(None, (board.harvest(now=True) for board in followed))
    yield from (Harvest(board.reader.board, error=board.failure) for board in followed if board.failure)


def _distinct(boards: Iterable[str]) -> list[str]:
    names: dict[str, str] = {}
    for name in boards:
        if not re.fullmatch(BOARD, name):
            raise UnknownBoardError(
                f"{name[:60]!r} is not a board's name. Give 2 to 12 letters, digits or _.- as in its address."
            )
        names.setdefault(name.casefold(), name)
    if not names:
        raise MhlError("There is no board to follow. Name at least one.")
    return list(names.values())


@dataclass(slots=True, eq=False)
class _Task:
    board: Board
    steps: Steps[None]
    is_opening: bool = False
    holds_others: bool = False
    due: float = float("-inf")


def _take_turns(site: Site, boards: list[Board], stop: threading.Event) -> Iterator[Harvest]:
    """Run whichever task has been due longest.

    Nothing is crawled until every board is known to exist, so that a misspelt one fails the run at its start.
    A board that cannot be reached is not waited for.
    """
    clock = site.clock
    tasks = [_Task(board, board.open(), is_opening=True, holds_others=True) for board in boards]
    harvested = dict.fromkeys(map(id, boards), clock.ticks())
    while tasks:
        task = min([task for task in tasks if task.holds_others] or tasks, key=lambda task: task.due)
        board = task.board
        clock.wait_until(task.due, stop)
        pause = next(task.steps, None)
        if pause is None:
            tasks.remove(task)
            if task.is_opening and board.position:
                work = [board.follow(), *map(board.backfill, board.position.backfills)]
                tasks += [_Task(board, steps) for steps in work]
        else:
            task.due = clock.ticks() + pause.seconds
            task.holds_others &= pause.error is None
        if task.is_opening and pause is None:
            continue
        is_late = clock.ticks() - harvested[id(board)] >= HARVEST_SECONDS
        if harvest := board.harvest(now=is_late or pause is None or pause.seconds > 0):
            harvested[id(board)] = clock.ticks()
            yield harvest
        if pause and pause.error:
            yield Harvest(board.reader.board, error=pause.error)
