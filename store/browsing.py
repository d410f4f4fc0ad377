"""Finding stored posts to read, newest first, a page at a time."""

from dataclasses import dataclass
from datetime import datetime

import msgspec
from sqlalchemy import Connection, Engine

from corpus.analyses import Analysis
from corpus.findings import Finding, Passage
from store.connection import run, transaction
from store.counts import Scope

PAGE = 20
NEWEST = 2000
"""So many posts are read for a word before the index is asked."""

WORDS = "(t.title || ' ' || t.content)"
TIME = "coalesce(p.posted_at, '-infinity')"
ORDER = f"ORDER BY {TIME} DESC, p.post_id DESC"
# A post that awaits a blind label is not shown with the model's answers.
READABLE = """
    p.in_sample AND p.removed IS NULL AND p.post_id NOT IN (
        SELECT post_id FROM mhl_store.tasks WHERE queue = 'audit' AND state = 'open'
    )
"""
BEFORE = f"({TIME}, p.post_id) < (SELECT {TIME}, p.post_id FROM mhl_store.posts p WHERE post_id = :before)"
SCORED = """
    SELECT post_id, model FROM mhl_store.findings
    WHERE :aspect IN ('', aspect) AND score BETWEEN :low AND :high
"""
LABELLED = "SELECT post_id FROM public.labels WHERE :aspect IN ('', aspect)"
LABEL_FILTERS = {
    "yes": f"p.post_id IN ({LABELLED} AND answer)",
    "no": f"p.post_id IN ({LABELLED} GROUP BY post_id HAVING bool_and(answer IS false))",
    "disputed": f"p.post_id IN ({LABELLED} AND answer IS NULL)",
    "none": f"p.post_id NOT IN ({LABELLED})",
}
HAS_WORD = f"""
    (SELECT strpos(lower({WORDS}), lower(:word)) > 0 FROM mhl_store.texts t WHERE t.post_id = p.post_id)
"""
MAY_HAVE_WORD = f"""
    SELECT post_id FROM mhl_store.texts t WHERE mhl_store.grams({WORDS}) COLLATE "C" @> mhl_store.grams(:word)
"""
DETAILS = f"""
    SELECT post_id, board, posted_at, title, content, model,
           (SELECT json_agg(json_build_array(aspect, flag, score, (
                SELECT json_agg(json_build_array(field, start_offset, end_offset) ORDER BY rank)
                FROM mhl_store.evidence e
                WHERE (e.post_id, e.model, e.aspect) = (f.post_id, f.model, f.aspect)
            )) ORDER BY aspect) FROM mhl_store.findings f WHERE (f.post_id, f.model) = (p.post_id, p.model)),
           (SELECT json_agg(json_build_array(queue, aspect, answer) ORDER BY queue, aspect)
            FROM public.labels l WHERE l.post_id = p.post_id),
           (SELECT jsonb_object_agg(analyser, result)
                   || jsonb_build_object('models', jsonb_object_agg(analyser, a.model))
            FROM mhl_store.analyses a WHERE a.post_id = p.post_id AND is_latest)
    FROM mhl_store.posts p JOIN mhl_store.texts USING (post_id) WHERE post_id = ANY (:ids) {ORDER}
"""


@dataclass(frozen=True)
class Search:
    """Score and label are those of `aspect`, or of any. Without either, `aspect` must be flagged."""

    scope: Scope
    only_flagged: bool = True
    aspect: str = ""
    low: float | None = None
    high: float | None = None
    label: str = ""
    word: str = ""
    before: int | None = None


@dataclass(frozen=True)
class StoredPost:
    """A post with its findings and analysis, and its labels as queue, aspect and settled answer."""

    post_id: int
    board: str
    posted_at: datetime | None
    title: str
    content: str
    model: str
    findings: dict[str, Finding]
    labels: list[tuple[str, str, bool | None]]
    analysis: Analysis


def find_posts(engine: Engine, search: Search) -> tuple[list[StoredPost], bool]:
    """A page of posts, and whether there are more."""
    with transaction(engine) as connection:
        ids = _find_ids(connection, search)
        return _read(connection, ids[:PAGE]), len(ids) > PAGE


def read_post(engine: Engine, post_id: int) -> StoredPost | None:
    """The post, if it is among those that can be found."""
    query = f"SELECT post_id FROM mhl_store.posts p WHERE post_id = :post_id AND {READABLE}"
    with transaction(engine) as connection:
        return next(iter(_read(connection, list(run(connection, query, post_id=post_id).scalars()))), None)


def _find_ids(connection: Connection, search: Search) -> list[int]:
    has_score = search.low is not None or search.high is not None
    conditions = {
        READABLE: True,
        search.scope.condition(TIME): True,
        "p.posted_at IS NOT NULL": search.scope.until,
        # Put more plainly, these look rare to the planner, which then sorts every flagged post.
        "cardinality(p.flags) > 0": search.only_flagged,
        "array_position(p.flags, :aspect) IS NOT NULL": search.aspect and search.only_flagged,
        f"(p.post_id, p.model) IN ({SCORED})": has_score,
        LABEL_FILTERS.get(search.label, ""): search.label,
        BEFORE: search.before,
    }
    where = " AND ".join(condition for condition, applies in conditions.items() if applies)
    values = {**vars(search.scope), "aspect": search.aspect, "word": search.word, "before": search.before}
    # Scores are stored in single precision.
    values |= {"low": (search.low or 0) - 1e-7, "high": (1 if search.high is None else search.high) + 1e-7}

    def first_page(posts: str) -> list[int]:
        return list(run(connection, f"{posts} LIMIT {PAGE + 1}", **values).scalars())

    def with_word(posts: str) -> list[int]:
        return first_page(f"SELECT post_id FROM ({posts}) p WHERE {HAS_WORD}")

    matching = f"SELECT post_id FROM mhl_store.posts p WHERE {where}"
    if not search.word:
        return first_page(f"{matching} {ORDER}")
    # A common word fills a page from the newest posts. For a rare one the index leaves few to read.
    if len(ids := with_word(f"{matching} {ORDER} LIMIT {NEWEST}")) > PAGE:
        return ids
    return with_word(f"{matching} AND post_id = ANY (ARRAY({MAY_HAVE_WORD})) {ORDER} OFFSET 0")


def _read(connection: Connection, ids: list[int]) -> list[StoredPost]:
    posts, rows = [], run(connection, DETAILS, ids=ids)
    for post_id, board, posted_at, title, content, model, found, labels, results in rows:
        findings = {
            aspect: Finding(flag, score, tuple(Passage(*passage) for passage in evidence or ()))
            for aspect, flag, score, evidence in found or ()
        }
        analysis = msgspec.convert(results or {}, Analysis)
        posts.append(
            StoredPost(post_id, board, posted_at, title, content, model, findings, labels or [], analysis)
        )
    return posts
