"""The rates of one board and period: raw, and corrected where the audit labels allow it."""

import math
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from detector.folder import Aspect
from mhl.rates import estimators
from mhl.rates.estimators import Estimate, Stratum
from store.counts import Cohort, Draw

LEAST_LABELS = 20
"""In each stratum of each board, unless it has fewer texts."""
LEAST_CASES = 10
"""Labelled posts of affected authors, for the share of those who sought help."""
LEAST_ANSWERED = 0.7
MOST_BEHIND = 0.1
"""The share of a stratum's posts that may have come too late for the audit to have sampled them properly."""


@dataclass(frozen=True)
class Rate:
    """`count` of `total` by the model's flags. Without an estimate, `needed` or `is_unreliable` says why."""

    count: int
    total: int
    labels: int
    unanswered: int
    estimate: Estimate | None = None
    needed: int = 0
    is_unreliable: bool = False
    extremes: tuple[float, float] | None = None
    """The estimate if every unanswered post were a no, and a yes."""

    @property
    def raw(self) -> float | None:
        return self.count / self.total if self.total else None


def truths(aspects: Sequence[Aspect], answers: Mapping[str, float]) -> dict[str, tuple[float, float]]:
    """For each aspect that the answers decide: whether it counts, and whether its condition holds."""
    found: dict[str, tuple[float, float]] = {}
    for aspect in aspects:
        if aspect.name in answers and all(name in found for name in aspect.requires_any):
            holds = max((found[name][0] for name in aspect.requires_any), default=1.0)
            found[aspect.name] = min(answers[aspect.name], holds), holds
    return found


@dataclass(frozen=True)
class Cell:
    """Some posts, their audit draws, and the `truths` of each draw by post."""

    cohorts: Sequence[Cohort]
    draws: Sequence[Draw]
    truths: Mapping[int, Mapping[str, tuple[float, float]]]

    def prevalence(self, aspect: str) -> Rate:
        answered = [draw for draw in self.draws if aspect in self.truths[draw.post_id]]
        count = sum(cohort.posts for cohort in self.cohorts if aspect in cohort.flags)
        counts = count, sum(c.posts for c in self.cohorts), len(answered), len(self.draws) - len(answered)
        needed, is_unreliable = self._shortfall(answered)
        if needed or is_unreliable or not answered:
            return Rate(*counts, needed=needed, is_unreliable=is_unreliable)
        known = {draw.post_id: self.truths[draw.post_id][aspect][0] for draw in answered}

        def estimate(answers: Mapping[int, float]) -> Estimate:
            return estimators.prevalence([stratum for stratum, _ in self._strata(aspect, answers)])

        extremes = None
        if len(answered) < len(self.draws):
            no, yes = ({draw.post_id: guess for draw in self.draws} | known for guess in (0.0, 1.0))
            extremes = estimate(no).value, estimate(yes).value
        return Rate(*counts, estimate(known), extremes=extremes)

    def author_share(self, aspect: str, authors: tuple[int, int], parts: Mapping[int, float]) -> Rate:
        """Among authors for whom the aspect's condition holds, the share for whom the aspect does.

        `parts` has the part of its author that each post stands for, if the condition holds for it.
        """
        answered = [draw for draw in self.draws if aspect in self.truths[draw.post_id]]
        counts = *authors, len(answered), len(self.draws) - len(answered)
        needed, is_unreliable = self._shortfall(answered)
        if needed or is_unreliable or not answered:
            return Rate(*counts, needed=needed, is_unreliable=is_unreliable)
        found = {d.post_id: (parts.get(d.post_id, 0), *self.truths[d.post_id][aspect]) for d in answered}
        if (cases := sum(part * holds > 0 for part, _, holds in found.values())) < LEAST_CASES:
            left = sum(cohort.sampled for cohort in self.cohorts) - len(answered)
            needed = math.ceil((LEAST_CASES - cases) * len(answered) / max(cases, 1))
            return Rate(*counts, needed=min(needed, max(left, 0)))
        strata = self._strata(aspect, {post: part * hit for post, (part, hit, _) in found.items()})
        weighted_cases = [[found[post][0] * found[post][2] for post in posts] for _, posts in strata]
        return Rate(*counts, estimators.ratio([stratum for stratum, _ in strata], weighted_cases))

    def _strata(self, aspect: str, answers: Mapping[int, float]) -> list[tuple[Stratum, list[int]]]:
        """By board: flagged for the aspect, flagged for another, and unflagged. Each comes with its posts."""
        sizes: dict[tuple[str, bool, bool], int] = defaultdict(int)
        members = defaultdict(list)
        for cohort in self.cohorts:
            sizes[cohort.board, cohort.is_flagged, aspect in cohort.flags] += cohort.posts
        for draw in self.draws:
            if draw.post_id in answers:
                members[draw.board, draw.is_flagged, aspect in draw.flags].append(draw)
        strata = []
        for key, size in sizes.items():
            posts, probabilities = [d.post_id for d in members[key]], [d.probability for d in members[key]]
            strata.append((Stratum(size, [answers[post] for post in posts], probabilities, key[2]), posts))
        return strata

    def _shortfall(self, answered: Sequence[Draw]) -> tuple[int, bool]:
        """How many more labels are needed, and whether too many drawn posts have gone unanswered."""
        labelled = Counter((draw.board, draw.is_flagged) for draw in answered)
        needed, is_unreliable = 0, False
        for key, (least, behind, drawn) in self._demands.items():
            needed += max(least - labelled[key], behind)
            is_unreliable |= drawn >= LEAST_LABELS and labelled[key] < LEAST_ANSWERED * drawn
        return needed, is_unreliable

    @cached_property
    def _demands(self) -> dict[tuple[str, bool], tuple[int, int, int]]:
        """By board and stratum, for any aspect: the least labels, the draws to catch up, and those drawn."""
        strata = defaultdict(list)
        for cohort in self.cohorts:
            strata[cohort.board, cohort.is_flagged].append(cohort)
        drawn = Counter((draw.board, draw.is_flagged) for draw in self.draws)
        demands = {}
        for key, cohorts in strata.items():
            least = min(LEAST_LABELS, math.floor(LEAST_ANSWERED * sum(c.sampled for c in cohorts) + 0.5))
            demands[key] = least, _to_catch_up(cohorts, drawn[key]), drawn[key]
        return demands


def _to_catch_up(cohorts: Sequence[Cohort], drawn: int) -> int:
    """About how many draws it takes until posts stored lately are sampled half as densely as the average."""
    posts = sum(cohort.posts for cohort in cohorts)
    density = drawn / posts
    behind = [cohort for cohort in cohorts if cohort.reach < density / 3]
    if sum(cohort.posts for cohort in behind) <= MOST_BEHIND * posts:
        return 0
    due = sum(cohort.posts * (density / 2 - cohort.reach) for cohort in behind)
    return min(math.ceil(due), sum(cohort.sampled for cohort in behind))
