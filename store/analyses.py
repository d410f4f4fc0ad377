"""Storing the analysers' results, and keeping their daily sums in step.

A result is its field of `Analysis`, as JSON. It holds offsets and none of the post's words.
"""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import fields, is_dataclass

import msgspec
from sqlalchemy import Connection

from corpus.analyses import Analysis
from corpus.findings import Passage
from corpus.posts import Post
from store.connection import run, send
from store.tables import MAX_NAME_CHARACTERS

log = logging.getLogger(__name__)

LARGEST_NUMBER = 1e9

INSERT = """
    INSERT INTO mhl_store.analyses (post_id, analyser, model, is_latest, result)
    SELECT post_id, analyser, model, true, nullif(result::jsonb, 'null')
    FROM unnest(%b::bigint[], %b::text[], %b::text[], %b::text[]) AS batch (post_id, analyser, model, result)
    ON CONFLICT (post_id, analyser, model) DO UPDATE SET is_latest = true
"""
SUPERSEDE = """
    UPDATE mhl_store.analyses SET is_latest = false
    WHERE (post_id, analyser) IN (SELECT * FROM unnest(%b::bigint[], %b::text[]))
"""
# Summed over all boards as well, so that the overview reads as few rows for fifty boards as for one.
TALLY = """
    INSERT INTO mhl_store.analysis_tallies AS tally (board, day, analyser, model, measure, total)
    SELECT board, (posted_at AT TIME ZONE 'Asia/Taipei')::date, analyser, model, measure, :sign * sum(value)
    FROM unnest(CAST(:ids AS bigint[])) AS id, LATERAL (
        SELECT * FROM mhl_store.results WHERE post_id = id OFFSET 0  -- Or every flagged post may be read.
    ) results, LATERAL (
        SELECT NULL, 1
        UNION SELECT key, (result -> key)::numeric FROM unnest(ARRAY['valence', 'arousal']) key
              WHERE analyser = 'affect'
        UNION SELECT pair ->> 'emotion', 1 FROM jsonb_array_elements(result) pair WHERE analyser = 'causes'
        UNION SELECT label, 1 FROM jsonb_array_elements_text(result) label WHERE analyser = 'questions'
        UNION SELECT 'score', result::numeric WHERE analyser = 'rubric'
    ) AS measures (measure, value)
    GROUP BY ROLLUP (1), 2, 3, 4, 5 ORDER BY 1, 2, 3, 4, 5
    ON CONFLICT (board, day, analyser, model, measure) DO UPDATE SET total = tally.total + excluded.total
"""

Analysed = tuple[int, Post, Analysis]
"""A post's number in the store, the post, and what the analysers said of it."""
_Row = tuple[int, str, str, str]


def add(connection: Connection, analysed: Iterable[Analysed]) -> None:
    """Store the results of posts that have none yet."""
    if rows := _rows(analysed):
        send(connection, INSERT, rows)
        tally(connection, [row[0] for row in rows])


def supersede(connection: Connection, analysed: Iterable[Analysed]) -> int:
    """Make these results the latest, beside other models' earlier ones. Return for how many posts.

    Like `erase`, this takes the sums in no fixed order, so other writers must be locked out.
    """
    rows = _rows(analysed)
    ids = [row[0] for row in rows]
    _untally(connection, ids)
    send(connection, SUPERSEDE, [row[:2] for row in rows])
    send(connection, INSERT, rows)
    tally(connection, ids)
    return len(set(ids))


def erase(connection: Connection, ids: Sequence[int]) -> None:
    """Take the results out of the sums too, since a quiet day's sum may be one post's."""
    _untally(connection, ids)
    run(connection, "DELETE FROM mhl_store.analyses WHERE post_id = ANY (:ids)", ids=list(ids))


def tally(connection: Connection, ids: Sequence[int], sign: int = 1) -> None:
    """Add the posts' latest results to the sums or, with a `sign` of -1, take them out."""
    run(connection, TALLY, ids=list(set(ids)), sign=sign)


def _untally(connection: Connection, ids: Sequence[int]) -> None:
    tally(connection, ids, -1)
    run(connection, "DELETE FROM mhl_store.analysis_tallies WHERE total = 0")


def _rows(analysed: Iterable[Analysed]) -> list[_Row]:
    """Leave out any result that the database or a view would refuse, lest it cost the post its flags."""
    rows = []
    for post_id, post, analysis in analysed:
        for analyser, model in analysis.models.items():
            if _is_sound((model, result := getattr(analysis, analyser)), post):
                rows.append((post_id, analyser, model, msgspec.json.encode(result).decode()))
            else:
                log.warning("The %s analyser gave a post a result that cannot be stored.", analyser)
    return rows


def _is_sound(value: object, post: Post) -> bool:
    if isinstance(value, Passage) and not 0 <= value.start <= value.end <= len(getattr(post, value.field)):
        return False
    if is_dataclass(value):
        value = tuple(getattr(value, each.name) for each in fields(value))
    if isinstance(value, tuple):
        return all(_is_sound(each, post) for each in value)
    if type(value) is str:
        return len(value) <= MAX_NAME_CHARACTERS and value.isprintable()
    return value is None or ((type(value) is int or type(value) is float) and abs(value) < LARGEST_NUMBER)
