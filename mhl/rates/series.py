"""Rates by period, read from the store."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import date, timedelta
from typing import TypeVar

from sqlalchemy import Engine

from detector.folder import Aspect
from mhl.rates.cells import Cell, Rate, truths
from store.counts import Cohort, Draw, Scope, counting

Dated = TypeVar("Dated", Cohort, Draw)
LONGEST_BY_DAY = timedelta(days=31)


@dataclass(frozen=True)
class Row:
    """One period or, without a `start`, all of them. `shares` is by author, for aspects with a condition."""

    start: date | None
    posts: int
    models: frozenset[str]
    prevalences: dict[str, Rate]
    shares: dict[str, Rate]


@dataclass(frozen=True)
class Series:
    """The rates of one scope."""

    scope: Scope
    period: str
    rows: list[Row]
    total: Row
    first_day: date | None
    last_day: date | None
    kept: int
    drawn: int
    drawn_flagged: int
    disputed: int

    def name(self, start: date) -> str:
        if self.period == "quarter":
            return f"{start.year} Q{(start.month + 2) // 3}"
        return start.isoformat()[: {"year": 4, "month": 7}.get(self.period)]


def fitting_period(scope: Scope, extents: Iterable[tuple[date | None, date | None]]) -> str:
    """Days for a short span, and otherwise months."""
    days = [day for extent in extents for day in extent if day]
    is_short = days and (scope.until or max(days)) - (scope.since or min(days)) <= LONGEST_BY_DAY
    return "day" if is_short else "month"


def read_series(engine: Engine, aspects: Sequence[Aspect], scope: Scope, period: str) -> Series:
    conditions = {aspect.name: aspect.requires_any for aspect in aspects if aspect.requires_any}

    def count_authors(name: str) -> dict[tuple[bool, date | None], tuple[int, int]]:
        with counting(engine, scope, period) as own:
            return {(row[0], row[1]): (row[2], row[3]) for row in own.authors(name, conditions[name])}

    parts: dict[str, dict[bool, dict[int, float]]] = {}
    # Counting authors takes as long as all the rest, and no estimate depends on it.
    with ThreadPoolExecutor(1) as pool, counting(engine, scope, period) as counter:
        counted = pool.map(count_authors, conditions)
        cohorts, draws = counter.cohorts(), counter.draws()
        known = {draw.post_id: truths(aspects, draw.answers) for draw in draws}
        for name in conditions:
            affected = [post for post, found in known.items() if name in found and found[name][1]]
            rows = counter.author_parts(name, conditions[name], affected)
            parts[name] = {False: {row[0]: row[1] for row in rows}, True: {row[0]: row[2] for row in rows}}
    authors = dict(zip(conditions, counted, strict=True))

    def summarise(start: date | None, cell: Cell) -> Row:
        is_total = start is None
        return Row(
            start,
            sum(cohort.posts for cohort in cell.cohorts),
            frozenset(cohort.model for cohort in cell.cohorts),
            {aspect.name: cell.prevalence(aspect.name) for aspect in aspects},
            {
                name: cell.author_share(name, counts.get((is_total, start), (0, 0)), parts[name][is_total])
                for name, counts in authors.items()
            },
        )

    draws_of = _by_period(draws)
    periods = sorted(_by_period(cohorts).items())
    return Series(
        scope,
        period,
        rows=[summarise(start, Cell(some, draws_of[start], known)) for start, some in periods],
        total=summarise(None, Cell(cohorts, draws, known)),
        first_day=min((cohort.first_day for cohort in cohorts if cohort.first_day), default=None),
        last_day=max((cohort.last_day for cohort in cohorts if cohort.last_day), default=None),
        kept=sum(cohort.sampled for cohort in cohorts),
        drawn=len(draws),
        drawn_flagged=sum(draw.is_flagged for draw in draws),
        disputed=sum(any(0 < answer < 1 for answer in draw.answers.values()) for draw in draws),
    )


def _by_period(items: Iterable[Dated]) -> dict[date, list[Dated]]:
    """A post whose time is unknown is in no period."""
    groups = defaultdict(list)
    for item in items:
        if item.period:
            groups[item.period].append(item)
    return groups
