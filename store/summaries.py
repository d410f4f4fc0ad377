"""What the analysers' latest results come to, by model and period."""

from collections import defaultdict
from dataclasses import dataclass, field
from datetime import date

from sqlalchemy import Engine

from store.connection import run, transaction
from store.counts import Scope

SUMS = """
    SELECT analyser, model, date_trunc(:period, day::timestamp)::date, measure, sum(total)::float8
    FROM mhl_store.analysis_tallies p WHERE {scope} AND (:board <> '' OR board IS NULL)
    GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4
"""


@dataclass
class Sums:
    """The number of posts that have a result, and each measure's total over them."""

    posts: int = 0
    totals: dict[str, float] = field(default_factory=lambda: defaultdict(float))

    def mean(self, measure: str) -> float:
        """For an emotion or a topic, this is the share of posts that have it."""
        return self.totals.get(measure, 0) / self.posts


@dataclass
class Summary:
    """One model's results at one task. Two models' scales and labels may differ, so they are never pooled."""

    analyser: str
    model: str
    whole: Sums = field(default_factory=Sums)
    periods: dict[date, Sums] = field(default_factory=lambda: defaultdict(Sums))


def read_summaries(engine: Engine, scope: Scope, period: str) -> list[Summary]:
    """A post whose time is unknown is in no period."""
    with transaction(engine) as connection:
        rows = run(
            connection, SUMS.format(scope=scope.condition("p.day")), **vars(scope), period=period
        ).all()
    summaries: dict[tuple[str, str], Summary] = {}
    for analyser, model, start, measure, total in rows:
        if not (summary := summaries.get((analyser, model))):
            summary = summaries[analyser, model] = Summary(analyser, model)
        for sums in (summary.whole, summary.periods[start]) if start else (summary.whole,):
            if measure is None:
                sums.posts += round(total)
            else:
                sums.totals[measure] += total
    return list(summaries.values())
