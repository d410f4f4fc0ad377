"""The rows of an export, one for each post, and what each column means."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

from sqlalchemy import Engine

from corpus.analyses import ANALYSERS
from store import codebook
from store.connection import run, transaction
from store.counts import IN_TAIPEI, Scope

Kind = Literal["text", "integer", "number", "boolean", "date", "time"]
Batch = Sequence[Sequence[Any]]
ROWS_AT_A_TIME = 1000


@dataclass(frozen=True)
class Column:
    """A column, with the SQL that gives it."""

    name: str
    kind: Kind
    source: str
    meaning: str


@dataclass(frozen=True)
class Request:
    """Which posts to export, and which of the columns that could identify one."""

    scope: Scope
    only_flagged: bool = False
    with_text: bool = False
    with_ids: bool = False
    with_times: bool = False

    def describe(self) -> str:
        asked = {**vars(self.scope), **vars(self), "scope": None}
        return ", ".join(
            name if value is True else f"{name} {value}" for name, value in asked.items() if value
        )


def aspects_of(engine: Engine, live: Sequence[str]) -> list[str]:
    """The live model's aspects, and then any others that an earlier model flagged."""
    query = (
        "SELECT DISTINCT aspect FROM public.daily_aspect_counts WHERE aspect ~ '^[a-z][a-z0-9_]*$' ORDER BY 1"
    )
    with transaction(engine) as connection:
        return list(dict.fromkeys([*live, *run(connection, query).scalars()]))


def _stored(name: str, kind: Kind, source: str = "") -> Column:
    return Column(name, kind, source or f"p.{name}", codebook.COLUMNS[name])


def columns_of(request: Request, aspects: Sequence[str]) -> list[Column]:
    """A model's aspects are plain lower-case names, which may stand in SQL."""
    columns = [
        _stored("board", "text"),
        _stored("day", "date", "p.posted_at::date"),
        *(_stored(name, "text") for name in ("author", "stage", "model", "removed")),
        _stored("in_sample", "boolean"),
        _stored("inclusion_probability", "number"),
        _stored("audit_probability", "number", "d.audit_probability"),
    ]
    for name in aspects:
        flagged = codebook.COLUMNS[name] if name in codebook.ASPECTS else f"Whether {name} was flagged."
        label = f"The coders' blind answer for {name} alone. Null if not drawn, unanswered or in dispute."
        columns += [
            Column(name, "boolean", f"'{name}' = ANY (p.flags)", flagged),
            Column(
                f"{name}_score",
                "number",
                f"round(f_{name}.score::numeric, 6)::float8",
                f"The probability of {name}. Null if no score was kept.",
            ),
            Column(f"{name}_audit_label", "boolean", f"l_{name}.answer", label),
        ]
    columns += [_stored(name, "number", f"a.{name}") for name in ("valence", "arousal", "rubric")]
    names = ("cause_emotions", "questions", *(f"{analyser}_model" for analyser in ANALYSERS))
    columns += [_stored(name, "text", f"a.{name}") for name in names]
    if request.with_times or request.with_ids:
        columns += [_stored("post_id", "integer"), _stored("posted_at", "time")]
    if request.with_ids:
        url = "'https://www.ptt.cc/bbs/' || p.board || '/' || p.article_id || '.html'"
        columns += [
            Column("article_id", "text", "p.article_id", "PTT's id of the article."),
            Column("url", "text", url, "The article's page, which names its author."),
        ]
    if request.with_text:
        columns += [_stored("title", "text", "t.title"), _stored("content", "text", "t.content")]
        for name in aspects:
            passages = f"""CASE WHEN f_{name}.flag THEN (
                SELECT string_agg(passage, E'\\n' ORDER BY rank) FROM mhl_store.passages e
                WHERE (e.post_id, e.model, e.aspect) = (p.post_id, p.model, '{name}')) END"""
            meaning = f"The passages behind the {name} flag, clearest first, each on a new line."
            columns.append(Column(f"{name}_evidence", "text", passages, meaning))
        columns.append(_stored("causes", "text", "a.causes"))
    return columns


@contextmanager
def reading(engine: Engine, request: Request, aspects: Sequence[str]) -> Iterator[Iterator[Batch]]:
    """Give the rows in batches, as they are at one moment."""
    joins = "".join(
        f"""LEFT JOIN mhl_store.findings f_{name}
                ON (f_{name}.post_id, f_{name}.model, f_{name}.aspect) = (p.post_id, p.model, '{name}')
            LEFT JOIN public.labels l_{name}
                ON (l_{name}.post_id, l_{name}.queue, l_{name}.aspect) = (p.post_id, 'audit', '{name}')
        """
        for name in aspects
    )
    # In their true order, a day's rows could be lined up against the board's index.
    within_a_day = "p.posted_at, p.post_id" if request.with_times or request.with_ids else "random()"
    query = f"""
        SELECT {", ".join(column.source for column in columns_of(request, aspects))}
        FROM mhl_store.posts p
        LEFT JOIN mhl_store.texts t ON t.post_id = p.post_id
        LEFT JOIN public.audit_draws d ON d.post_id = p.post_id
        LEFT JOIN public.analyses a ON a.post_id = p.post_id
        {joins}
        WHERE {request.scope.condition()}
          AND p.stage {"= 'flagged'" if request.only_flagged else "<> 'imported'"}
        ORDER BY 2, 1, {within_a_day}
    """
    with transaction(engine) as connection:
        run(connection, IN_TAIPEI)
        run(connection, "SET LOCAL cursor_tuple_fraction = 1")
        streaming = connection.execution_options(yield_per=ROWS_AT_A_TIME)
        with run(streaming, query, **vars(request.scope)) as result:
            yield result.partitions(ROWS_AT_A_TIME)
