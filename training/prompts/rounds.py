"""Tuning on labelled segments: all at once, or by the IS strategy's rounds (Huang 2024, section 4.2.2)."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from detector.vocabulary import Floats, Integers
from training.progress import track
from training.prompts.ensemble import Ensemble, Pairs, pair_up

BANDS = (0.5, 0.6, 0.7, 0.8, 0.9)
FIRST_SCORED = 256


class Pool:
    """The labelled segments that no round has taken yet."""

    def __init__(self, labels: Floats, random: np.random.Generator) -> None:
        self._labels, self._random = labels.copy(), random
        self.is_spent = False

    def draw(self, count: int) -> Pairs:
        """Take pairs at random."""
        return self._take(pair_up(self._shuffled(1), self._shuffled(0))[:count])

    def select(self, count: int, logits: Callable[[Integers], Floats]) -> Pairs:
        """Take the least confident true positives, and false positives from the highest bands."""
        positives, negatives = self._shuffled(1), self._shuffled(0)
        chances = expit(logits(positives))
        positives = positives[np.argsort(chances, stable=True)][np.sort(chances) >= BANDS[0]]
        # They are scored in random order, so the first of a band are a random draw from all of it.
        bands = np.zeros(0, np.int64)
        while len(bands) < len(negatives) and np.sum(bands == len(BANDS)) <= count:
            more = negatives[len(bands) : FIRST_SCORED + 2 * len(bands)]
            bands = np.append(bands, np.digitize(expit(logits(more)), BANDS))
        negatives = negatives[np.argsort(-bands, stable=True)[: np.count_nonzero(bands)]]
        self.is_spent = len(negatives) <= count or len(positives) < count
        return self._take(pair_up(positives, negatives)[:count])

    def _shuffled(self, label: int) -> Integers:
        return self._random.permutation(np.flatnonzero(self._labels == label))

    def _take(self, pairs: Pairs) -> Pairs:
        self._labels[pairs] = np.nan
        self.is_spent |= not np.isin([0, 1], self._labels).all()
        return pairs


def tune_at_once(ensemble: Ensemble, labels: Floats, random: np.random.Generator, name: str) -> Pairs:
    """On all of the rarer class, and as many of the other."""
    pairs = Pool(labels, random).draw(len(labels))
    ensemble.tune([pairs] * len(ensemble.members), random, f"{name}: tuning")
    return pairs


def tune_in_rounds(
    ensemble: Ensemble, labels: Floats, random: np.random.Generator, name: str, *, selection: bool
) -> Pairs:
    """Each round goes on from the weights of the one before, with its pairs and a few more."""
    recipe, pool, pairs = ensemble.recipe, Pool(labels, random), np.zeros((0, 2), np.int64)
    count = recipe.new_pairs
    for number in track(range(recipe.most_rounds), f"{name}: rounds"):
        if not pool.is_spent:
            new = pool.select(count, ensemble.logits) if selection and number else pool.draw(count)
            pairs = np.concatenate([pairs, new])
            ensemble.tune([pairs] * recipe.members, random)
    return pairs
