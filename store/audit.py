"""Drawing the audit sample, one post at a time, so that it is a probability sample whenever coders stop.

Each board has two strata: its flagged posts, and the others. Every post has a fixed uniform random key, the
same that decided whether its text was kept. A draw picks a stratum at random and takes its lowest key not yet
drawn; the next key is then the stratum's *reach*. So a post is in the sample if its key is below both its
storage probability and the highest reach since it was stored, and the lower of the two is its probability.
This is priority sampling, with a threshold of their own for posts that came later.
"""

import random

from sqlalchemy import Connection

from store.connection import lock, run

# Neyman's allocation, with the spread of the truth that can be expected among flagged posts and the others.
FLAGGED_SPREAD, UNFLAGGED_SPREAD = 0.45, 0.1
# Bounds keep both strata useful for every aspect, and a coder unable to guess which a post is from.
LEAST_SHARE = 0.3

SIZES = """
    SELECT board, coalesce(sum(posts) FILTER (WHERE stage = 'flagged'), 0)::bigint, sum(posts)::bigint
    FROM mhl_store.tallies WHERE :board IN ('', board) GROUP BY board ORDER BY board
"""
# As a number the stratum matches `audit_order` alone, and no index whose rows would have to be sorted.
UNDRAWN = """
    FROM mhl_store.posts p
    WHERE in_sample AND board = :board AND (stage = 'flagged')::int = CAST(:is_flagged AS int)
      AND NOT EXISTS (SELECT FROM mhl_store.audit_draws d WHERE d.post_id = p.post_id OFFSET 0)
"""
NEXT_READABLE = f"SELECT post_id, audit_key {UNDRAWN} AND removed IS NULL ORDER BY audit_key LIMIT 1"
# Posts whose text is gone are drawn in their turn, and count as unanswered.
TAKE = f"INSERT INTO mhl_store.audit_draws (post_id) SELECT post_id {UNDRAWN} AND audit_key <= :key"
NEXT_KEY = f"SELECT audit_key {UNDRAWN} AND audit_key > :key ORDER BY audit_key LIMIT 1"
# An earlier and lower reach is nobody's highest any more.
RECORD_REACH = """
    WITH passed AS (
        DELETE FROM mhl_store.audit_reach
        WHERE (board, is_flagged) = (:board, :is_flagged) AND reach <= :reach
    )
    INSERT INTO mhl_store.audit_reach (board, is_flagged, draw_id, reach)
    SELECT :board, :is_flagged, max(draw_id), :reach FROM mhl_store.audit_draws
"""


def flagged_share(flagged: int, posts: int) -> float:
    """The share of a board's draws that go to its flagged posts."""
    need = flagged * FLAGGED_SPREAD
    return min(max(need / (need + (posts - flagged) * UNFLAGGED_SPREAD), LEAST_SHARE), 1 - LEAST_SHARE)


def draw(connection: Connection, board: str, chance: random.Random) -> int | None:
    """Draw one more post from a board or, without one, from any: each needs an estimate of its own."""
    lock(connection, "audit")
    boards = list(run(connection, SIZES, board=board))
    chance.shuffle(boards)
    for name, flagged, posts in boards:
        first = chance.random() < flagged_share(flagged, posts)
        for is_flagged in (first, not first):
            stratum = {"board": name, "is_flagged": is_flagged}
            if found := run(connection, NEXT_READABLE, **stratum).first():
                run(connection, TAKE, **stratum, key=found.audit_key)
                reach = run(connection, NEXT_KEY, **stratum, key=found.audit_key).scalar()
                run(connection, RECORD_REACH, **stratum, reach=reach or 1.0)
                return int(found.post_id)
    return None
