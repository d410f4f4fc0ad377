"""Posts from files with labels. Somebody chose them, so they are kept out of every count and sample.

Such a post has the stage `imported`, no tally and no audit key, and stands beside the monitor's own row for
the same article, if there is one.
"""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, Engine

from corpus.findings import Verdict
from corpus.posts import Post, SetAside
from store import labels, removal, writes
from store.connection import lock, run, transaction
from store.labels import IMPORT, Label

INSERT = """
    INSERT INTO mhl_store.posts
        (board, article_id, author, posted_at, model, stage, flags, in_sample, inclusion_probability)
    VALUES (:board, :id, nullif(:author, ''), :posted_at, :model, 'imported', :flags, false, 0)
    RETURNING post_id
"""
FIND = """
    SELECT post_id, removed, title, content FROM mhl_store.posts LEFT JOIN mhl_store.texts USING (post_id)
    WHERE (board, article_id, stage) = (:board, :id, 'imported')
"""
INSERT_TEXT = "INSERT INTO mhl_store.texts (post_id, title, content) VALUES (:post_id, :title, :content)"
COUNT = """
    SELECT count(*) FROM unnest(CAST(:boards AS text[]), CAST(:ids AS text[])) AS asked (board, article_id)
    JOIN mhl_store.posts USING (board, article_id) WHERE (stage = 'imported') = :are_chosen
"""


def count_stored(engine: Engine, posts: Sequence[Post], *, are_chosen: bool) -> int:
    """How many of these posts are in the store, among the imported ones or else among the counted."""
    keys = {(post.board, post.id) for post in posts}
    boards, ids = [board for board, _ in keys], [id_ for _, id_ in keys]
    with transaction(engine) as connection:
        return int(run(connection, COUNT, boards=boards, ids=ids, are_chosen=are_chosen).scalar_one())


def save_chosen(engine: Engine, labelled: Sequence[tuple[Verdict, Mapping[str, Label]]]) -> list[SetAside]:
    """Store posts that `writes.find_fault` has passed, with labels in place of earlier imports'.

    Returns:
        The posts whose labels cannot be kept.
    """
    refused = []
    with transaction(engine) as connection:
        posts = [(verdict.post.board, verdict.post.id, verdict.post.author) for verdict, _ in labelled]
        barred = removal.find_barred(connection, posts)
        lock(connection, "imports")
        for verdict, answers in labelled:
            key = verdict.post.board, verdict.post.id
            if key not in barred and (fault := _save(connection, verdict, answers)):
                refused.append(SetAside(*key, fault))
    return refused


def _save(connection: Connection, verdict: Verdict, answers: Mapping[str, Label]) -> str | None:
    post = verdict.post
    key = {"board": post.board, "id": post.id}
    if not run(connection, FIND, **key).first():
        flags = sorted(aspect for aspect, finding in verdict.findings.items() if finding.flag)
        more = {"author": post.author, "posted_at": post.posted_at, "model": verdict.model, "flags": flags}
        writes.insert_findings(connection, [(run(connection, INSERT, **key, **more).scalar_one(), verdict)])
    stored = run(connection, FIND, **key).one()
    if stored.removed or not answers:
        return None
    title, content = writes.storable(post.title), writes.storable(post.content)
    if stored.content is None:
        run(connection, INSERT_TEXT, post_id=stored.post_id, title=title, content=content)
    elif (stored.title, stored.content) != (title, content):
        return "It was imported before with another text. Give it that text, or an id of its own."
    labels.save(connection, stored.post_id, IMPORT, IMPORT, answers)
    return None
