"""Checking a choice of board and days against the store."""

from datetime import date

from sqlalchemy import Engine

from corpus.errors import MhlError
from store.counts import Scope, read_extent


def checked_scope(engine: Engine, board: str, since: date | None, until: date | None) -> Scope:
    """Refuse a choice that is sure to be a slip, since it would give an empty result and no error."""
    boards = {name.lower(): name for name in read_extent(engine)}
    if not boards:
        raise MhlError("No post is stored yet. Run `mhl watch` first.")
    if board and board.lower() not in boards:
        raise MhlError(f"No post of {board[:60]!r} is stored. Choose among {', '.join(boards.values())}.")
    if since and until and since > until:
        raise MhlError("--since is later than --until. Swap them.")
    return Scope(boards.get(board.lower(), "") if board else "", since, until)
