"""How each model does on the audit's labels."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sqlalchemy import Engine

from detector.folder import Aspect
from mhl.rates.cells import LEAST_CASES, truths
from mhl.rates.estimators import Estimate, half_a_case, weighted_share
from store.counts import Scope, counting


@dataclass(frozen=True)
class Figures:
    """How one model does at one aspect. A figure is missing while it rests on too few posts."""

    labels: int
    precision: Estimate | None
    recall: Estimate | None


def read_figures(engine: Engine, aspects: Sequence[Aspect]) -> dict[str, dict[str, Figures]]:
    """By model and aspect, weighted precision and recall on the audit labels of the posts that it judged."""
    with counting(engine, Scope(), "year") as counter:
        draws = counter.draws()
    samples = defaultdict(list)
    for draw in draws:
        for aspect, (truth, _) in truths(aspects, draw.answers).items():
            samples[draw.model, aspect].append((aspect in draw.flags, truth, 1 / draw.probability))
    figures: dict[str, dict[str, Figures]] = defaultdict(dict)
    for (model, aspect), sample in samples.items():
        flags, answers, weights = np.array(sample).T
        # A miss may be rare and stand for many posts, so recall allows for half a one that was not drawn.
        others = weights[flags == 0]
        unseen = half_a_case(others) if len(others) else None
        precision = weighted_share(flags * answers, flags, weights)
        recall = None if unseen is None else weighted_share(flags * answers, answers, weights, unseen)
        figures[model][aspect] = Figures(
            len(sample),
            precision if flags.sum() >= LEAST_CASES else None,
            recall if answers.sum() >= LEAST_CASES else None,
        )
    return dict(figures)
