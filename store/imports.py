"""Posts from files. Somebody may have chosen them, so they are kept out of every count and sample.

Such a post has the stage `imported`, no tally and no audit key, and stands beside the monitor's own row for
the same article, if there is one.
"""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, Engine

from corpus.findings import Verdict
from corpus.posts import Post, SetAside
from store import labels, removal, writes
from store.connection import lock, run, send, transaction
from store.labels import IMPORT, Label

INSERT = """
    INSERT INTO mhl_store.posts
        (board, article_id, author, posted_at, model, stage, flags, in_sample, inclusion_probability)
    SELECT board, article_id, nullif(author, ''), posted_at, model, 'imported',
           string_to_array(flags, E'\\n'), false, 0
    FROM unnest(%b::text[], %b::text[], %b::text[], %b::timestamptz[], %b::text[], %b::text[])
        AS batch (board, article_id, author, posted_at, model, flags)
    ON CONFLICT (board, article_id, (stage = 'imported')) DO NOTHING
    RETURNING post_id, board, article_id
"""
FIND = """
    SELECT post_id, removed, title, content FROM mhl_store.posts LEFT JOIN mhl_store.texts USING (post_id)
    WHERE (board, article_id, stage) = (:board, :id, 'imported')
"""
COUNT = """
    SELECT count(*) FROM unnest(CAST(:boards AS text[]), CAST(:ids AS text[])) AS asked (board, article_id)
    JOIN mhl_store.posts USING (board, article_id) WHERE (stage = 'imported') = :are_chosen
"""


def counted_boards(engine: Engine) -> list[str]:
    query = "SELECT board FROM mhl_store.tallies UNION SELECT board FROM mhl_store.boards ORDER BY 1 DESC"
    with transaction(engine) as connection:
        return list(run(connection, query).scalars())


def count_stored(engine: Engine, posts: Sequence[Post], *, are_chosen: bool) -> int:
    """How many of these posts are in the store, among the imported ones or else among the counted."""
    keys = {(post.board, post.id) for post in posts}
    boards, ids = [board for board, _ in keys], [id_ for _, id_ in keys]
    with transaction(engine) as connection:
        return int(run(connection, COUNT, boards=boards, ids=ids, are_chosen=are_chosen).scalar_one())


def save_chosen(engine: Engine, labelled: Sequence[tuple[Verdict, Mapping[str, Label]]]) -> list[SetAside]:
    """Store posts that `writes.find_fault` has passed, with labels in place of earlier imports'.

    Text is kept for the flagged and the labelled.

    Returns:
        The posts whose labels cannot be kept.
    """
    with transaction(engine) as connection:
        posts = [(verdict.post.board, verdict.post.id, verdict.post.author) for verdict, _ in labelled]
        barred = removal.find_barred(connection, posts)
        lock(connection, "imports")
        allowed = [(v, answers) for v, answers in labelled if (v.post.board, v.post.id) not in barred]
        _insert(connection, [verdict for verdict, _ in allowed])
        return [
            SetAside(verdict.post.board, verdict.post.id, fault)
            for verdict, answers in allowed
            if answers and (fault := _label(connection, verdict.post, answers))
        ]


def _insert(connection: Connection, verdicts: Sequence[Verdict]) -> None:
    first: dict[tuple[str, str], Verdict] = {}
    for verdict in verdicts:
        first.setdefault((verdict.post.board, verdict.post.id), verdict)
    rows = [(*key, v.post.author, v.post.posted_at, v.model, _flags(v)) for key, v in first.items()]
    new = [(post_id, first[board, id_]) for post_id, board, id_ in send(connection, INSERT, rows)]
    flagged = [(post_id, *_text(verdict.post)) for post_id, verdict in new if verdict.stage == "flagged"]
    send(connection, writes.INSERT_TEXTS, flagged)
    writes.insert_findings(connection, new)


def _flags(verdict: Verdict) -> str:
    return "\n".join(sorted(aspect for aspect, finding in verdict.findings.items() if finding.flag))


def _text(post: Post) -> tuple[str, str]:
    return writes.storable(post.title), writes.storable(post.content)


def _label(connection: Connection, post: Post, answers: Mapping[str, Label]) -> str | None:
    stored = run(connection, FIND, board=post.board, id=post.id).one()
    if stored.removed:
        return None
    if stored.content is None:
        send(connection, writes.INSERT_TEXTS, [(stored.post_id, *_text(post))])
    elif (stored.title, stored.content) != _text(post):
        return "It was imported before with another text. Give it that text, or an id of its own."
    labels.save(connection, stored.post_id, IMPORT, IMPORT, answers)
    return None
