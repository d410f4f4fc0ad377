"""The monitor's progress: a live table on a terminal, and plain lines elsewhere."""

import logging
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass

from rich.console import Console
from rich.live import Live
from rich.table import Table

from mhl import terminal
from stream.local import Step

log = logging.getLogger(__name__)


@dataclass
class BoardProgress:
    """One board's totals in this run, and how its last step ended."""

    board: str
    posts: int = 0
    flagged: int = 0
    set_aside: int = 0
    caught_up: bool = False
    error: str | None = None

    @property
    def state(self) -> str:
        return "failing" if self.error else "up to date" if self.caught_up else "catching up"


def show_progress(console: Console, boards: Sequence[str], steps: Iterable[Step]) -> list[BoardProgress]:
    """Follow the steps to their end, and give each board's totals."""
    totals = {board.lower(): BoardProgress(board) for board in boards}
    live = Live(_table(totals.values()), console=console) if console.is_interactive else None
    with live or nullcontext():
        for step in steps:
            board = totals[step.board.lower()]
            is_news = _add(board, step)
            if live:
                live.update(_table(totals.values()))
            elif is_news:
                counts = board.posts, board.flagged, board.set_aside
                log.info("%s: %d posts, %d flagged, %d set aside; %s", board.board, *counts, board.state)
    return list(totals.values())


def _add(board: BoardProgress, step: Step) -> bool:
    """Count a step and log its troubles. Return whether it was more than another quiet poll."""
    for item in step.set_aside:
        log.warning("%s: set aside %s. %s", step.board, item.id, item.reason)
    if step.error and step.error != board.error:
        log.warning("%s: %s", step.board, step.error)
    state_before = board.state
    board.board = step.board
    board.posts += step.posts
    board.flagged += step.flagged
    board.set_aside += len(step.set_aside)
    board.caught_up, board.error = step.caught_up, step.error
    return not step.error and bool(step.posts or step.set_aside or board.state != state_before)


def _table(boards: Iterable[BoardProgress]) -> Table:
    rows = [(b.board, f"{b.posts:,}", f"{b.flagged:,}", f"{b.set_aside:,}", b.state) for b in boards]
    return terminal.make_table(["Board", "Posts", "Flagged", "Set aside", "State"], rows, numbers={1, 2, 3})
