"""Taking posts out: on request, when they are deleted on PTT, and when they have been kept long enough.

A post's row and its tally always stay, so that counts do not change.
"""

import hashlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from sqlalchemy import Connection, Engine

from store import analyses
from store.connection import lock, run, transaction

LOCK = "forgetting"

# `article_digest` and `author_digest`, for the server. Neither may ever change.
DIGEST = "encode(sha256(convert_to({}, 'UTF8')), 'hex')"
ON_BOARD = DIGEST.format("'article ' || lower(board COLLATE \"C\") || '/' || article_id")
ON_ANY_BOARD = DIGEST.format("'article /' || article_id")
BY_AUTHOR = DIGEST.format("'author ' || author")
IS_BARRED = f"({ON_BOARD} IN (TABLE mhl_store.forgotten) OR {ON_ANY_BOARD} IN (TABLE mhl_store.forgotten))"

# What is left of the row says no more than the day's tally does.
STRIP_POSTS = """
    UPDATE mhl_store.posts
    SET article_id = NULL, author = NULL, audit_key = NULL, in_sample = false, removed = 'forgotten',
        posted_at = date_trunc('day', posted_at, 'Asia/Taipei'),
        stored_at = date_trunc('day', stored_at, 'Asia/Taipei')
    WHERE post_id = ANY (:ids)
"""
DROP_TEXTS = """
    WITH gone AS (DELETE FROM mhl_store.texts WHERE post_id = ANY (:ids) RETURNING post_id)
    UPDATE mhl_store.posts SET removed = :reason WHERE post_id IN (TABLE gone)
"""
DUE = """
    SELECT post_id, board, article_id, was_missing
    FROM mhl_store.texts JOIN mhl_store.posts USING (post_id)
    WHERE checked_at < now() - :every ORDER BY checked_at, post_id LIMIT :most
"""


@dataclass(frozen=True)
class StoredArticle:
    """A post whose text is kept. `was_missing` says that the last check found it gone."""

    post_id: int
    board: str
    article_id: str
    was_missing: bool


def article_digest(board: str, article_id: str) -> str:
    """Without a board, it stands for that id on every board."""
    return hashlib.sha256(f"article {board.lower()}/{article_id}".encode()).hexdigest()


def author_digest(pseudonym: str) -> str:
    return hashlib.sha256(f"author {pseudonym}".encode()).hexdigest()


def find_barred(connection: Connection, posts: Sequence[tuple[str, str, str]]) -> set[tuple[str, str]]:
    """Which of these (board, id, author) must not be stored. That holds until the transaction ends."""
    lock(connection, LOCK, shared=True)
    if not run(connection, "SELECT EXISTS (TABLE mhl_store.forgotten)").scalar():
        return set()
    digests = {
        (board, id_): (article_digest(board, id_), article_digest("", id_), author_digest(author))
        for board, id_, author in posts
    }
    asked = [digest for three in digests.values() for digest in three]
    query = "SELECT digest FROM mhl_store.forgotten WHERE digest = ANY (:asked)"
    found = set(run(connection, query, asked=asked).scalars())
    return {post for post, three in digests.items() if found.intersection(three)}


def read_digests(connection: Connection) -> set[str]:
    return set(run(connection, "TABLE mhl_store.forgotten").scalars())


def forget(connection: Connection, digests: Collection[str]) -> int:
    """Bar these authors and articles for good, and erase whatever is barred. Return the number of posts."""
    lock(connection, LOCK)
    _bar(connection, digests)
    query = f"""SELECT post_id, {ON_BOARD} FROM mhl_store.posts
                WHERE {IS_BARRED} OR {BY_AUTHOR} IN (TABLE mhl_store.forgotten)"""
    found = run(connection, query).all()
    ids = [post_id for post_id, _ in found]
    # Each article too: under another pseudonym key, its author would not be recognised.
    _bar(connection, [digest for _, digest in found])
    for table in ("texts", "findings", "labels", "tasks"):
        run(connection, f"DELETE FROM mhl_store.{table} WHERE post_id = ANY (:ids)", ids=ids)
    analyses.erase(connection, ids)
    run(connection, STRIP_POSTS, ids=ids)
    run(connection, f"DELETE FROM mhl_store.set_aside WHERE {IS_BARRED}")
    return len(ids)


def _bar(connection: Connection, digests: Collection[str]) -> None:
    statement = "INSERT INTO mhl_store.forgotten SELECT unnest(CAST(:new AS text[])) ON CONFLICT DO NOTHING"
    run(connection, statement, new=list(digests))


def drop_texts(engine: Engine, ids: Sequence[int], reason: Literal["deleted", "expired"]) -> int:
    """Drop the words, and keep the findings, analyses and labels, which hold none."""
    with transaction(engine) as connection:
        lock(connection, LOCK)
        return run(connection, DROP_TEXTS, ids=list(ids), reason=reason).rowcount


def expire(engine: Engine, retention: timedelta) -> int:
    """Drop every text that was stored longer ago than this."""
    query = """SELECT post_id FROM mhl_store.texts JOIN mhl_store.posts USING (post_id)
               WHERE stored_at < now() - :retention"""
    with transaction(engine) as connection:
        ids = run(connection, query, retention=retention).scalars().all()
    return drop_texts(engine, ids, "expired") if ids else 0


def due_for_a_check(engine: Engine, every: timedelta, most: int) -> list[StoredArticle]:
    with transaction(engine) as connection:
        return [StoredArticle(*row) for row in run(connection, DUE, every=every, most=most)]


def record_check(engine: Engine, post_id: int, *, missing: bool, sooner_by: timedelta = timedelta()) -> None:
    statement = """UPDATE mhl_store.texts SET checked_at = now() - :sooner_by, was_missing = :missing
                   WHERE post_id = :post_id"""
    with transaction(engine) as connection:
        run(connection, statement, post_id=post_id, missing=missing, sooner_by=sooner_by)
