"""Whether a candidate should replace the live model, with both run as they are served."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from corpus.posts import Post
from detector.cascade import Cascade, Flags
from detector.folder import Model
from detector.scanning import scan
from detector.screening import Prefilter, Screen
from training.contrast import Pair, read_pairs
from training.evaluation import RESAMPLES, f1_of_counts
from training.labels import Example, cascade_truth, truth

FEWEST_POSTS, FEWEST_OF_A_CLASS = 20, 5
LEAST_CONFIDENCE = 0.8
"""On a schedule, a candidate that is merely lucky would sooner or later go live."""
GREATEST_FALL = 0.05
GREATEST_PAIRS_FALL = 0.03
"""Any fine-tuning tips a few close pairs one way or the other."""


@dataclass(frozen=True)
class AspectFigures:
    """One aspect on the held-out labels. It `counts` if they are enough to tell by."""

    aspect: str
    posts: int
    positives: int
    live_f1: float
    candidate_f1: float
    counts: bool


@dataclass(frozen=True)
class Comparison:
    """Both models' figures. They are stored under these names."""

    aspects: list[AspectFigures]
    confidence: float
    """The share of resamples of the posts in which the candidate has the higher mean F1."""
    pairs: int
    live_pairs: int
    candidate_pairs: int

    @property
    def reason(self) -> Literal["too_few", "not_better", "aspect_fell", "pairs_fell", "better"]:
        gains = [each.candidate_f1 - each.live_f1 for each in self.aspects if each.counts]
        if not gains:
            return "too_few"
        if sum(gains) <= 0 or self.confidence < LEAST_CONFIDENCE:
            return "not_better"
        if min(gains) < -GREATEST_FALL:
            return "aspect_fell"
        return (
            "pairs_fell"
            if self.live_pairs - self.candidate_pairs > GREATEST_PAIRS_FALL * self.pairs
            else "better"
        )


def compare(live: Model, candidate: Model, tests: Sequence[Example], prefilter: Prefilter) -> Comparison:
    """Compare two models of the same aspects."""
    pairs = [pair for pair in read_pairs() if pair.held_out and pair.aspect in live.aspects]
    posts = [example.post for example in (*tests, *(each for pair in pairs for each in (pair.yes, pair.no)))]
    flags = [_flags(model, posts, prefilter) for model in (live, candidate)]
    answers = cascade_truth(live.manifest.aspects, truth(tests).reshape(len(tests), len(live.aspects)))
    # Row 0 takes each post once. Both models and all aspects share the others, as a paired bootstrap.
    draws = np.ones((1 + RESAMPLES, len(tests)), np.int64)
    if tests:
        draws[1:] = np.random.default_rng(0).multinomial(len(tests), draws[0] / len(tests), RESAMPLES)

    figures, gains = [], np.zeros(RESAMPLES)
    for column, name in enumerate(live.aspects):
        known = np.flatnonzero(~np.isnan(answers[:, column]))
        wanted = answers[known, column] == 1
        before, after = (
            f1_of_counts(draws[:, known] @ np.eye(4, dtype=np.int64)[2 * wanted + each[known, column]])
            for each in flags
        )
        positives = int(wanted.sum())
        counts = len(known) >= FEWEST_POSTS and min(positives, len(known) - positives) >= FEWEST_OF_A_CLASS
        figures.append(AspectFigures(name, len(known), positives, float(before[0]), float(after[0]), counts))
        gains += counts * (after - before)[1:]
    live_pairs, candidate_pairs = (_pairs_right(live, pairs, each[len(tests) :]) for each in flags)
    return Comparison(figures, float(np.mean(gains > 0)), len(pairs), live_pairs, candidate_pairs)


def _flags(model: Model, posts: Sequence[Post], prefilter: Prefilter) -> Flags:
    batches = scan(posts, Screen(model, prefilter), Cascade(model, "cpu"))
    flags = [
        [verdict.findings[name].flag for name in model.aspects] for batch in batches for verdict in batch
    ]
    return np.array(flags, bool).reshape(len(posts), len(model.aspects))


def _pairs_right(model: Model, pairs: Sequence[Pair], flags: Flags) -> int:
    """A pair is right if its yes is flagged and its no is not."""
    rows = np.arange(len(pairs))
    columns = np.array([model.aspects.index(pair.aspect) for pair in pairs], np.int64)
    return int((flags[2 * rows, columns] & ~flags[2 * rows + 1, columns]).sum())
