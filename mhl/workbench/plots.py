"""Where the parts of a plot go. templates/rates.html draws them as SVG."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from itertools import pairwise

from mhl.rates.cells import Rate
from mhl.rates.series import Series
from store.summaries import Summary

WIDTH, HEIGHT = 520, 190
LEFT, RIGHT, TOP, BOTTOM = 50, 510, 18, 164
MOST_DATES = 5
PERIOD_DAYS = {"day": 1, "week": 7, "month": 30.4, "quarter": 91.3, "year": 365.25}


@dataclass(frozen=True)
class Plot:
    """Axes for one series. Time runs evenly, so a period without posts leaves a gap."""

    series: Series
    highest: float
    lowest: int = 0

    @property
    def step(self) -> float:
        """The width of one period."""
        days = (self._start(-1) - self._start(0)).days
        return (RIGHT - LEFT) / (days / PERIOD_DAYS[self.series.period] + 1)

    def _start(self, index: int) -> date:
        start = self.series.rows[index].start
        assert start
        return start

    def x(self, start: date) -> float:
        return round(
            LEFT + self.step * ((start - self._start(0)).days / PERIOD_DAYS[self.series.period] + 0.5), 1
        )

    @property
    def ticks(self) -> list[float]:
        """Round values from the lowest to the highest or just past it."""
        span = self.highest - self.lowest
        unit = 10 ** math.floor(math.log10(span / 4))
        gap = next(unit * factor for factor in (1, 2, 2.5, 5, 10) if 4 * unit * factor >= span)
        return [round(self.lowest + gap * index, 10) for index in range(math.ceil(span / gap - 1e-9) + 1)]

    def scale(self) -> Callable[[float], float]:
        span = self.ticks[-1] - self.lowest
        return lambda value: round(BOTTOM - (BOTTOM - TOP) * (value - self.lowest) / span, 1)

    @property
    def dates(self) -> list[date]:
        """The periods to name, far enough apart to read."""
        named: list[date] = []
        for start in map(self._start, range(len(self.series.rows))):
            is_clear = not named or self.x(start) - self.x(named[-1]) >= (RIGHT - LEFT) / MOST_DATES
            if is_clear and self.x(start) < WIDTH - 32:
                named.append(start)
        return named

    @property
    def model_changes(self) -> list[tuple[float, str]]:
        """Where a model first judges a period that it did not judge before, with its name."""
        return [
            (self.x(row.start) - self.step / 2, ", ".join(sorted(new)))
            for before, row in pairwise(self.series.rows)
            if row.start and (new := row.models - before.models)
        ]


def of_volume(series: Series) -> Plot:
    return Plot(series, max(4, *(row.posts for row in series.rows)))


def of_rates(series: Series, rates: Sequence[Rate]) -> Plot:
    return Plot(series, max(0.01, *(max(r.raw or 0, r.estimate.high if r.estimate else 0) for r in rates)))


def of_means(series: Series, summary: Summary) -> Plot:
    if summary.analyser == "affect":
        return Plot(series, 9, 1)
    scores = [sums.mean("score") for sums in summary.periods.values()]
    return Plot(series, math.floor(max(scores)) + 1, math.floor(min(scores)))
