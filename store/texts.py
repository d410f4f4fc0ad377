"""Stored text, for a model to learn from or to read again."""

from collections.abc import Iterator, Mapping, Sequence

from sqlalchemy import Engine

from corpus.analyses import Analysis
from corpus.findings import Verdict
from corpus.posts import Post
from store import analyses, removal, writes
from store.connection import lock, run, transaction

BATCH_POSTS = 256

TEXTS = "SELECT post_id, content, title FROM mhl_store.texts t"
UNSCORED = "NOT EXISTS (SELECT FROM mhl_store.findings f WHERE (f.post_id, f.model) = (t.post_id, :model))"
UNANALYSED = """
    (SELECT cardinality(flags) > 0 FROM mhl_store.posts p WHERE p.post_id = t.post_id) AND EXISTS (
        SELECT * FROM unnest(CAST(:analysers AS text[]), CAST(:models AS text[]))
        EXCEPT SELECT analyser, model FROM mhl_store.analyses a WHERE a.post_id = t.post_id AND is_latest
    )
"""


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
    return _read_in_batches(engine, UNSCORED, model=model)


def read_unanalysed(engine: Engine, models: Mapping[str, str]) -> Iterator[list[Post]]:
    """In batches, the posts stored with a flag whose latest result from some analyser is not its model's."""
    return _read_in_batches(engine, UNANALYSED, analysers=list(models), models=list(models.values()))


def _read_in_batches(engine: Engine, condition: str, **values: object) -> Iterator[list[Post]]:
    after, condition = 0, f"post_id > :after AND {condition} ORDER BY post_id LIMIT {BATCH_POSTS}"
    while posts := _read(engine, condition, after=after, **values):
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


def save_analyses(engine: Engine, posts: Sequence[Post], results: Sequence[Analysis]) -> int:
    """Make these the posts' latest results, unless the text has gone meanwhile. Return for how many posts."""
    found = {int(post.id): (post, result) for post, result in zip(posts, results, strict=True)}
    query = "SELECT post_id FROM mhl_store.texts WHERE post_id = ANY (:ids)"
    with transaction(engine) as connection:
        lock(connection, removal.LOCK)
        numbers = run(connection, query, ids=list(found)).scalars().all()
        return analyses.supersede(connection, [(number, *found[number]) for number in numbers])
