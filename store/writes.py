"""Storing posts. Each write may be repeated, and may run beside others.

Every transaction takes its rows in sorted order, posts before tallies, so that no two can deadlock.
"""

import hashlib
import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime

from sqlalchemy import Connection, Engine
from sqlalchemy.dialects.postgresql import insert

from corpus.findings import Verdict
from corpus.posts import Post, SetAside
from store import analyses, removal, tables
from store.connection import BadRowError, send, transaction
from store.tables import MAX_NAME_CHARACTERS

# Python could not read back a time that a change of zone pushes past its own limits.
EARLIEST, LATEST = datetime(1900, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
UNSTORABLE = re.compile("[\0\ud800-\udfff]")

INSERT_POSTS = """
    INSERT INTO mhl_store.posts
        (board, article_id, author, posted_at, model, stage, flags, in_sample, inclusion_probability,
         audit_key, draws_before)
    SELECT board, article_id, nullif(author, ''), posted_at, model, stage, string_to_array(flags, E'\\n'),
           in_sample, probability, CASE WHEN in_sample THEN draw END,
           (SELECT coalesce(max(draw_id), 0) FROM mhl_store.audit_draws)
    FROM unnest(%b::text[], %b::text[], %b::text[], %b::timestamptz[], %b::text[], %b::text[], %b::text[],
                %b::boolean[], %b::float8[], %b::float8[])
        AS batch (board, article_id, author, posted_at, model, stage, flags, in_sample, probability, draw)
    ON CONFLICT (board, article_id, (stage = 'imported')) DO NOTHING
    RETURNING post_id, board, article_id
"""
INSERT_TEXTS = """
    INSERT INTO mhl_store.texts (post_id, title, content)
    SELECT * FROM unnest(%b::bigint[], %b::text[], %b::text[])
"""
INSERT_FINDINGS = """
    INSERT INTO mhl_store.findings (post_id, model, aspect, flag, score)
    SELECT * FROM unnest(%b::bigint[], %b::text[], %b::text[], %b::boolean[], %b::float8[])
"""
INSERT_EVIDENCE = """
    INSERT INTO mhl_store.evidence (post_id, model, aspect, rank, field, start_offset, end_offset)
    SELECT * FROM unnest(%b::bigint[], %b::text[], %b::text[], %b::int[], %b::text[], %b::int[], %b::int[])
"""
ADD_TO_TALLIES = """
    INSERT INTO mhl_store.tallies AS tally (board, day, model, stage, flags, draws_before, posts, sampled)
    SELECT board, (posted_at AT TIME ZONE 'Asia/Taipei')::date, model, stage, flags, draws_before,
           count(*), count(*) FILTER (WHERE in_sample)
    FROM mhl_store.posts WHERE post_id = ANY (%b::bigint[])
    GROUP BY 1, 2, 3, 4, 5, 6 ORDER BY 1, 2, 3, 4, 5, 6
    ON CONFLICT (board, day, model, stage, flags, draws_before)
    DO UPDATE SET posts = tally.posts + excluded.posts, sampled = tally.sampled + excluded.sampled
"""


def audit_draw(post: Post) -> float:
    """A number in [0, 1) that is random across posts and fixed for each. It must never change."""
    digest = hashlib.sha256(f"audit\n{post.board}\n{post.id}".encode()).digest()
    return int.from_bytes(digest[:6]) / 2**48


def save_verdicts(engine: Engine, verdicts: Iterable[Verdict], *, audit_rate: float) -> list[SetAside]:
    """Store the posts that are new, in one transaction. A post that is already there is left as it is.

    A post that is to be forgotten, or whose author is, is passed over.

    Returns:
        The posts that could not be stored, which are already recorded as set aside.
    """
    sound: dict[tuple[str, str], Verdict] = {}
    refused = []
    for verdict in verdicts:
        if fault := find_fault(verdict):
            refused.append(SetAside(verdict.post.board, verdict.post.id, f"It cannot be stored: {fault}."))
        else:
            sound.setdefault((verdict.post.board, verdict.post.id), verdict)
    refused += _save_or_halve(engine, [sound[key] for key in sorted(sound)], audit_rate)
    save_set_aside(engine, refused)
    return refused


def find_fault(verdict: Verdict) -> str | None:
    post = verdict.post
    names = (post.board, post.id, post.author, verdict.model, *verdict.findings)
    if not post.id or any(len(name) > MAX_NAME_CHARACTERS or not name.isprintable() for name in names):
        return "its id is missing, or a name is too long or has control characters"
    if post.posted_at and not (post.posted_at.tzinfo and EARLIEST < post.posted_at < LATEST):
        return "its time has no zone or is out of range"
    for finding in verdict.findings.values():
        if not 0 <= finding.score <= 1:
            return "a score is not between 0 and 1"
        if any(not 0 <= e.start <= e.end <= len(getattr(post, e.field)) for e in finding.evidence):
            return "its evidence lies outside its text"
    return None


def _save_or_halve(engine: Engine, verdicts: list[Verdict], audit_rate: float) -> list[SetAside]:
    if not verdicts:
        return []
    try:
        with transaction(engine) as connection:
            _insert(connection, verdicts, audit_rate)
    except BadRowError as error:
        if len(verdicts) == 1:
            return [SetAside(verdicts[0].post.board, verdicts[0].post.id, str(error))]
        middle = len(verdicts) // 2
        halves = verdicts[:middle], verdicts[middle:]
        return [item for half in halves for item in _save_or_halve(engine, half, audit_rate)]
    return []


def storable(text: str) -> str:
    """Replace what PostgreSQL cannot hold, character for character, so that offsets stay right."""
    return UNSTORABLE.sub("\ufffd", text)


def _insert(connection: Connection, verdicts: list[Verdict], audit_rate: float) -> None:
    batch, posts = {}, []
    barred = removal.find_barred(connection, [(v.post.board, v.post.id, v.post.author) for v in verdicts])
    for verdict in verdicts:
        post = verdict.post
        if (post.board, post.id) in barred:
            continue
        probability = 1.0 if verdict.stage == "flagged" else float(audit_rate)
        draw = audit_draw(post)
        in_sample = draw < probability
        flags = "\n".join(sorted(aspect for aspect, finding in verdict.findings.items() if finding.flag))
        batch[post.board, post.id] = verdict, in_sample
        identity = post.board, post.id, post.author, post.posted_at
        posts.append((*identity, verdict.model, verdict.stage, flags, in_sample, probability, draw))
    new = send(connection, INSERT_POSTS, posts)

    texts: list[tuple[object, ...]] = []
    judged = []
    for post_id, board, article_id in new:
        verdict, in_sample = batch[str(board), str(article_id)]
        if in_sample:
            texts.append((post_id, storable(verdict.post.title), storable(verdict.post.content)))
        if in_sample or verdict.stage != "prefilter":
            judged.append((post_id, verdict))
    send(connection, INSERT_TEXTS, texts)
    insert_findings(connection, judged)
    send(connection, ADD_TO_TALLIES, [(post_id,) for post_id, _, _ in new])


def insert_findings(connection: Connection, verdicts: Sequence[tuple[int, Verdict]]) -> None:
    """Add each verdict's findings, evidence and analysis to the post with that number."""
    findings: list[tuple[object, ...]] = []
    evidence: list[tuple[object, ...]] = []
    for post_id, verdict in verdicts:
        for aspect, finding in verdict.findings.items():
            key = post_id, verdict.model, aspect
            # Rounded to what a `real` holds, which refuses a score too close to zero.
            findings.append((*key, bool(finding.flag), round(float(finding.score), 7)))
            for rank, passage in enumerate(finding.evidence, 1):
                evidence.append((*key, rank, passage.field, int(passage.start), int(passage.end)))
    send(connection, INSERT_FINDINGS, findings)
    send(connection, INSERT_EVIDENCE, evidence)
    analyses.add(connection, [(post_id, v.post, v.analysis) for post_id, v in verdicts if v.analysis])


def save_set_aside(engine: Engine, items: Iterable[SetAside]) -> None:
    """Record posts that could not be processed, with the latest reason for each."""
    reasons = {
        (storable(item.board[:MAX_NAME_CHARACTERS]), storable(item.id[:MAX_NAME_CHARACTERS])): item.reason
        for item in items
    }
    if not reasons:
        return
    statement = insert(tables.set_aside)
    statement = statement.on_conflict_do_update(
        index_elements=["board", "article_id"], set_={"reason": statement.excluded.reason}
    )
    with transaction(engine) as connection:
        barred = removal.find_barred(connection, [(board, article_id, "") for board, article_id in reasons])
        rows = [
            {"board": board, "article_id": article_id, "reason": storable(reasons[board, article_id])}
            for board, article_id in sorted(reasons.keys() - barred)
        ]
        if rows:
            connection.execute(statement, rows)
