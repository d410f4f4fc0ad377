"""What a rate is made from: the counts of all posts, and the audit draws with their answers."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date
from typing import Any, NamedTuple

from sqlalchemy import Connection, Engine

from store.connection import run, transaction

IN_TAIPEI = "SET LOCAL timezone = 'Asia/Taipei'"
# Naming the zone here would have it looked up for each row.
PERIOD = "date_trunc(:period, p.posted_at::timestamp)::date"

COHORTS = """
    SELECT board, period, is_flagged, flags, model, posts, sampled, first_day, last_day, coalesce((
        SELECT max(reach) FROM mhl_store.audit_reach r
        WHERE (r.board, r.is_flagged) = (t.board, t.is_flagged) AND r.draw_id > t.draws_before
    ), 0)
    FROM (
        SELECT board, date_trunc(:period, day::timestamp)::date AS period, stage = 'flagged' AS is_flagged,
               flags, model, draws_before, sum(posts)::bigint AS posts, sum(sampled)::bigint AS sampled,
               min(day) AS first_day, max(day) AS last_day
        FROM mhl_store.tallies p WHERE {scope} GROUP BY 1, 2, 3, 4, 5, 6
    ) t
"""
DRAWS = f"""
    SELECT post_id, board, {PERIOD}, stage = 'flagged', flags, model, audit_probability,
           coalesce(answers, '{{{{}}}}')
    FROM public.audit_draws JOIN mhl_store.posts p USING (post_id) LEFT JOIN (
        SELECT post_id, json_object_agg(aspect, coalesce(answer::int, said_yes::float8 / coders)) AS answers
        FROM public.labels WHERE queue = 'audit' GROUP BY post_id
    ) l USING (post_id)
    WHERE {{scope}}
"""
# One pass along the index of flagged posts, which is in order of author.
AUTHORS = f"""
    WITH authors AS (
        SELECT array_agg(DISTINCT period) AS periods, array_agg(period) FILTER (WHERE hit) AS hits
        FROM (
            SELECT author, {PERIOD} AS period, :aspect = ANY (flags) AS hit FROM mhl_store.posts p
            WHERE stage = 'flagged' AND flags && CAST(:conditions AS text[]) AND author IS NOT NULL
              AND {{scope}}
        ) posts GROUP BY author
    )
    SELECT false, period, count(*) FILTER (WHERE period = ANY (hits)), count(*)
    FROM (SELECT unnest(periods) AS period, hits FROM authors) each GROUP BY period
    UNION ALL
    SELECT true, NULL, count(hits), count(*) FROM authors
"""
RANK = (
    "CASE WHEN :aspect = ANY (p.flags) THEN 2 WHEN p.flags && CAST(:conditions AS text[]) THEN 1 ELSE 0 END"
)
OTHER_POSTS = f"""
    SELECT {RANK} AS rank, {PERIOD} IS NOT DISTINCT FROM own.period AS together
    FROM mhl_store.posts p WHERE p.author = own.author AND {{scope}}
"""
AUTHOR_PARTS = f"""
    SELECT post_id, in_period, overall
    FROM (
        SELECT post_id, author, {PERIOD} AS period, {RANK} AS rank
        FROM mhl_store.posts p WHERE post_id = ANY (:ids) AND author IS NOT NULL
    ) own, LATERAL (
        SELECT CASE WHEN max(rank) FILTER (WHERE together) = own.rank
                    THEN 1 / (count(*) FILTER (WHERE together AND rank = own.rank))::float8 ELSE 0 END,
               CASE WHEN max(rank) = own.rank THEN 1 / (count(*) FILTER (WHERE rank = own.rank))::float8
                    ELSE 0 END
        FROM (
            {OTHER_POSTS} AND stage = 'flagged'
            UNION ALL
            {OTHER_POSTS} AND stage NOT IN ('flagged', 'imported') AND own.rank = 0
            OFFSET 0
        ) others
    ) AS parts (in_period, overall)
"""


@dataclass(frozen=True)
class Scope:
    """A board, or all of them, between two Taipei days that both count."""

    board: str = ""
    since: date | None = None
    until: date | None = None

    def condition(self, column: str = "p.posted_at") -> str:
        """SQL for a table that is called `p`, with `vars(self)` as its parameters."""
        zone = "" if column == "p.day" else "::timestamp AT TIME ZONE 'Asia/Taipei'"
        parts = {
            "p.board = :board": self.board,
            f"{column} >= CAST(:since AS date){zone}": self.since,
            f"{column} < (CAST(:until AS date) + 1){zone}": self.until,
        }
        return " AND ".join(part for part, value in parts.items() if value) or "true"


class Cohort(NamedTuple):
    """Posts that are alike, and were stored between the same two draws. `reach` is 0 until the next."""

    board: str
    period: date | None
    is_flagged: bool
    flags: list[str]
    model: str
    posts: int
    sampled: int
    first_day: date | None
    last_day: date | None
    reach: float


class Draw(NamedTuple):
    """A post in the audit. An answer is 0 or 1 or, while it is in dispute, the coders' mean."""

    post_id: int
    board: str
    period: date | None
    is_flagged: bool
    flags: list[str]
    model: str
    probability: float
    answers: dict[str, float]


@dataclass(frozen=True)
class Counter:
    """Reads one scope, by a period that `date_trunc` knows."""

    connection: Connection
    scope: Scope
    period: str

    def _ask(self, query: str, column: str = "p.posted_at", **values: object) -> Sequence[Sequence[Any]]:
        query = query.format(scope=self.scope.condition(column))
        return run(self.connection, query, **vars(self.scope), period=self.period, **values).all()

    def cohorts(self) -> list[Cohort]:
        return list(map(Cohort._make, self._ask(COHORTS, "p.day")))

    def draws(self) -> list[Draw]:
        return list(map(Draw._make, self._ask(DRAWS)))

    def authors(self, aspect: str, conditions: Sequence[str]) -> Sequence[Sequence[Any]]:
        """Rows of: is it the total, the period, authors flagged for the aspect, and for a condition."""
        return self._ask(AUTHORS, aspect=aspect, conditions=list(conditions))

    def author_parts(self, aspect: str, conditions: Sequence[str], ids: list[int]) -> Sequence[Sequence[Any]]:
        """Rows of: a post, and the part of its author that it stands for in its period and in the scope.

        An author is shared equally among their posts that the model ranks highest: those flagged for the
        aspect, or else for a condition, or else all.
        """
        return self._ask(AUTHOR_PARTS, aspect=aspect, conditions=list(conditions), ids=ids)


@contextmanager
def counting(engine: Engine, scope: Scope, period: str) -> Iterator[Counter]:
    """Count at one moment, while posts and labels go on arriving."""
    with transaction(engine.execution_options(isolation_level="REPEATABLE READ")) as connection:
        run(connection, IN_TAIPEI)
        yield Counter(connection, scope, period)


def read_extent(engine: Engine) -> dict[str, tuple[date | None, date | None]]:
    """Each board that has posts, with its first and last day."""
    query = "SELECT board, min(day), max(day) FROM mhl_store.tallies GROUP BY board ORDER BY lower(board)"
    with transaction(engine) as connection:
        return {board: (first, last) for board, first, last in run(connection, query)}
