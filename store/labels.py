"""Labels: one coder's answer for one aspect of one post, given in one queue.

An answer is about the aspect alone; whoever counts applies the cascade's condition. A queue is any name, so
labels from another source need no change here. Estimates read only `AUDIT`'s labels on drawn posts. A post
that has labels in another queue may be drawn later, so whoever trains must leave drawn posts out.
"""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import datetime

from sqlalchemy import Connection, Engine

from corpus.errors import MhlError
from corpus.findings import Passage
from corpus.posts import Post
from store import removal
from store.connection import lock, run, transaction

AUDIT, IMPROVE, IMPORT = "audit", "improve", "import"
MOST_PASSAGES = 3

# A label that is given again is not new. A ruling is, since the latest decides.
SAVE = """
    INSERT INTO mhl_store.labels AS l (post_id, queue, aspect, coder, is_ruling, answer, borderline, passages)
    VALUES (:post_id, :queue, :aspect, :coder, :is_ruling, :answer, :borderline, CAST(:passages AS jsonb))
    ON CONFLICT (post_id, queue, aspect, coder, is_ruling) DO UPDATE
    SET answer = excluded.answer, borderline = excluded.borderline, passages = excluded.passages,
        labelled_at = now()
    WHERE l.is_ruling
       OR (l.answer, l.borderline, l.passages) <> (excluded.answer, excluded.borderline, excluded.passages)
"""
# Of the labels that give the settled answer, one that has evidence speaks first.
SETTLED = """
    SELECT DISTINCT ON (post_id, aspect)
           post_id, article_id, board, author, posted_at, title, content, aspect, answer, borderline, passages
    FROM public.labels JOIN mhl_store.labels l USING (post_id, queue, aspect, answer)
    JOIN mhl_store.posts USING (post_id) JOIN mhl_store.texts USING (post_id)
    WHERE queue = :queue
    ORDER BY post_id, aspect, passages = '[]', is_ruling DESC, labelled_at DESC
"""
DISPUTES = """
    SELECT post_id, queue, aspect, title, content, count(*) OVER () AS total
    FROM public.labels JOIN mhl_store.texts USING (post_id)
    WHERE answer IS NULL ORDER BY queue, post_id, aspect LIMIT :most
"""
CODERS_LABELS = """
    SELECT coder, answer, borderline, passages FROM mhl_store.labels
    WHERE (post_id, queue, aspect) = (:post_id, :queue, :aspect) ORDER BY coder
"""


class LabelError(MhlError):
    """A label cannot be kept."""


@dataclass(frozen=True, slots=True)
class Label:
    """An answer with, for a yes, its evidence."""

    answer: bool
    evidence: tuple[Passage, ...] = ()
    borderline: bool = False


@dataclass(frozen=True)
class LabelledPost:
    """A post with the settled label of each aspect that has one."""

    post_id: int
    post: Post
    labels: dict[str, Label]


@dataclass(frozen=True)
class Dispute:
    """An aspect of a post on which the coders differ, with each one's label."""

    post_id: int
    queue: str
    aspect: str
    title: str
    content: str
    labels: dict[str, Label]


def save(
    connection: Connection,
    post_id: int,
    queue: str,
    coder: str,
    labels: Mapping[str, Label],
    *,
    is_ruling: bool = False,
) -> None:
    """Keep a coder's labels by aspect, in place of any earlier ones. The post's text must be stored."""
    lock(connection, removal.LOCK, shared=True)
    query = (
        "SELECT length(title) AS title, length(content) AS content FROM mhl_store.texts WHERE post_id = :id"
    )
    if (lengths := run(connection, query, id=post_id).mappings().first()) is None:
        raise LabelError("The post's text has been removed. Go on to the next one.")
    for aspect, label in labels.items():
        evidence = label.evidence if label.answer else ()
        if len(evidence) > MOST_PASSAGES or any(
            not 0 <= e.start < e.end <= lengths[e.field] for e in evidence
        ):
            raise LabelError(f"Evidence must be at most {MOST_PASSAGES} passages of the post. Mark it again.")
        key = {"post_id": post_id, "queue": queue, "aspect": aspect, "coder": coder, "is_ruling": is_ruling}
        passages = json.dumps([asdict(passage) for passage in evidence])
        run(connection, SAVE, **key, answer=label.answer, borderline=label.borderline, passages=passages)


def rule(engine: Engine, post_id: int, queue: str, aspect: str, coder: str, answer: bool) -> None:
    """Settle a dispute. The coders' own labels stay, and so does their agreement."""
    with transaction(engine) as connection:
        if not run(connection, CODERS_LABELS, post_id=post_id, queue=queue, aspect=aspect).first():
            raise LabelError("There is nothing to settle on this post. Go on to the next one.")
        save(connection, post_id, queue, coder, {aspect: Label(answer, borderline=True)}, is_ruling=True)


def read_settled(engine: Engine, queue: str) -> list[LabelledPost]:
    """The queue's labelled posts that still have their text. An aspect in dispute is left out."""
    posts: dict[int, LabelledPost] = {}
    with transaction(engine) as connection:
        for row in run(connection, SETTLED, queue=queue):
            post = Post(row.article_id, row.content, row.title, row.board, row.author or "", row.posted_at)
            labelled = posts.setdefault(row.post_id, LabelledPost(row.post_id, post, {}))
            labelled.labels[row.aspect] = _label(row.answer, row.borderline, row.passages)
    return list(posts.values())


def read_latest_time(engine: Engine) -> datetime | None:
    """When the newest label was given."""
    with transaction(engine) as connection:
        latest: datetime | None = run(connection, "SELECT max(labelled_at) FROM mhl_store.labels").scalar()
    return latest


def _label(answer: bool, borderline: bool, passages: list[dict[str, object]]) -> Label:
    return Label(answer, tuple(Passage(**passage) for passage in passages), borderline)  # type: ignore[arg-type]


def read_disputes(engine: Engine, most: int) -> tuple[list[Dispute], int]:
    """The first disputes that can still be read, and the number of them all."""
    with transaction(engine) as connection:
        rows = run(connection, DISPUTES, most=most).all()
        disputes = []
        for post_id, queue, aspect, title, content, _ in rows:
            found = run(connection, CODERS_LABELS, post_id=post_id, queue=queue, aspect=aspect)
            labels = {coder: _label(*label) for coder, *label in found}
            disputes.append(Dispute(post_id, queue, aspect, title, content, labels))
    return disputes, rows[0].total if rows else 0


def read_votes(engine: Engine, queue: str) -> dict[str, list[tuple[int, int]]]:
    """By aspect, the yeses and noes of each post that has two coders or more. Rulings do not count."""
    query = "SELECT aspect, said_yes, coders FROM public.labels WHERE queue = :queue AND coders > 1"
    votes = defaultdict(list)
    with transaction(engine) as connection:
        for aspect, yeses, coders in run(connection, query, queue=queue):
            votes[aspect].append((yeses, coders - yeses))
    return dict(votes)
