"""Stored text, for a model to learn from or to score again."""

from collections.abc import Iterator, Sequence

from sqlalchemy import Engine

from corpus.findings import Verdict
from corpus.posts import Post
from store import removal, writes
from store.connection import lock, run, transaction

BATCH_POSTS = 256

TEXTS = "SELECT post_id, content, title FROM mhl_store.texts t"
UNSCORED = "NOT EXISTS (SELECT FROM mhl_store.findings f WHERE (f.post_id, f.model) = (t.post_id, :model))"


def _read(engine: Engine, condition: str, **values: object) -> list[Post]:
    """A post's id here is its number in the store."""
    with transaction(engine) as connection:
        rows = run(connection, f"{TEXTS} WHERE {condition}", **values)
        return [Post(str(post_id), content, title) for post_id, content, title in rows]


def read_drawn(engine: Engine) -> list[Post]:
    return _read(engine, "post_id IN (SELECT post_id FROM mhl_store.audit_draws)")


def read_some(engine: Engine, most: int) -> list[Post]:
    """A random sample, which is the same while the store is."""
    chosen = "SELECT post_id FROM mhl_store.texts ORDER BY md5(post_id::text) LIMIT :most"
    return _read(engine, f"post_id IN ({chosen}) ORDER BY post_id", most=most)


def read_unscored(engine: Engine, model: str) -> Iterator[list[Post]]:
    """In batches, the posts on which the model has no findings."""
    after, condition = 0, f"post_id > :after AND {UNSCORED} ORDER BY post_id LIMIT {BATCH_POSTS}"
    while posts := _read(engine, condition, after=after, model=model):
        yield posts
        after = int(posts[-1].id)


def save_scores(engine: Engine, model: str, verdicts: Sequence[Verdict]) -> int:
    """Add findings beside the earlier ones, unless the text has gone meanwhile. Return for how many posts.

    A post's own verdict, weight and tally stay, since the audit's strata and probabilities rest on them.
    """
    by_number = {int(verdict.post.id): verdict for verdict in verdicts}
    query = f"SELECT post_id FROM mhl_store.texts t WHERE post_id = ANY (:ids) AND {UNSCORED}"
    with transaction(engine) as connection:
        lock(connection, removal.LOCK, shared=True)
        lock(connection, "rescoring")
        numbers = run(connection, query, ids=list(by_number), model=model).scalars().all()
        writes.insert_findings(connection, [(number, by_number[number]) for number in numbers])
    return len(numbers)
