"""How the monitor is doing, as its operator needs to see it."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import Engine, text

from store.connection import transaction

BOARDS = text("""
    SELECT board, coalesce(posts, 0), coalesce(flagged, 0), succeeded_at, now() - caught_up_at, error
    FROM mhl_store.boards FULL JOIN (
        SELECT board, sum(posts)::bigint AS posts, sum(flagged)::bigint AS flagged
        FROM public.daily_counts GROUP BY board
    ) counts USING (board)
    ORDER BY lower(board)
""")
MISSING_POSTS = text("""
    SELECT board, reason, count(*), (array_agg(article_id ORDER BY set_aside_at DESC, article_id DESC))[1]
    FROM mhl_store.missing_posts GROUP BY board, reason ORDER BY count(*) DESC, board, reason
""")


@dataclass(frozen=True)
class BoardHealth:
    """`lag` is the time since the crawler last reached the board's newest post, if it ever has."""

    board: str
    posts: int
    flagged: int
    succeeded_at: datetime | None
    lag: timedelta | None
    error: str | None


@dataclass(frozen=True)
class SetAsideGroup:
    """The posts of one board that were set aside for one reason."""

    board: str
    reason: str
    posts: int
    latest_id: str


def read_boards(engine: Engine) -> list[BoardHealth]:
    with transaction(engine) as connection:
        return [BoardHealth(*row) for row in connection.execute(BOARDS)]


def read_set_aside(engine: Engine) -> list[SetAsideGroup]:
    """The largest group first."""
    with transaction(engine) as connection:
        return [SetAsideGroup(*row) for row in connection.execute(MISSING_POSTS)]
