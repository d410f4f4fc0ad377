"""Tuning on labelled segments: all at once, or by the IS strategy's rounds (Huang 2024, section 4.2.2)."""

from collections.abc import Callable

import numpy as np
from scipy.special import expit

from detector.vocabulary import Floats, Integers
from training.progress import track
from training.prompts.ensemble import Ensemble, Pairs, pair_up
from training.prompts.recipe import PromptRecipe

BANDS = (0.5, 0.6, 0.7, 0.8, 0.9)
SCORED_AT_ONCE = 256


class Pool:
    """The labelled segments that no round has taken yet."""

    def __init__(self, labels: Floats, recipe: PromptRecipe, random: np.random.Generator) -> None:
        self._labels, self._recipe, self._random = labels.copy(), recipe, random
        self._chances = np.ones(len(labels))
        self.is_spent = False

    def draw(self, count: int) -> Pairs:
        """Take pairs at random."""
        pairs = self._take(pair_up(self._shuffled(1), self._shuffled(0))[:count])
        self.is_spent |= len(pairs) < count
        return pairs

    def select(self, logits: Callable[[Integers], Floats]) -> Pairs:
        """Take the least confident true positives, and false positives from the highest bands."""
        count = self._recipe.new_pairs
        negatives = self._shuffled(0)
        negatives = negatives[
            np.argsort(self._chances[negatives] < self._recipe.plainly_negative, stable=True)
        ]
        negatives = self._called_positive(negatives, logits, enough_above=BANDS[-1])
        positives = self._called_positive(self._shuffled(1), logits, enough_above=np.inf)
        self.is_spent = len(negatives) <= count or len(positives) < count
        # They were scored in random order, so the first of a band are a random draw from it.
        negatives = negatives[np.argsort(-np.digitize(self._chances[negatives], BANDS), stable=True)]
        positives = positives[np.argsort(self._chances[positives], stable=True)]
        return self._take(pair_up(positives, negatives)[:count])

    def _called_positive(
        self, waiting: Integers, logits: Callable[[Integers], Floats], enough_above: float
    ) -> Integers:
        """Score segments until the rest could not change the draw, or are not worth the time."""
        count, end = self._recipe.new_pairs, 0
        while end < len(waiting):
            some = waiting[end : end + max(SCORED_AT_ONCE, end // 2)]
            self._chances[some] = expit(logits(some))
            end += len(some)
            enough = BANDS[0] if end >= self._recipe.round_segments else enough_above
            if np.sum(self._chances[waiting[:end]] >= enough) > count:
                break
        return waiting[:end][self._chances[waiting[:end]] >= BANDS[0]]

    def _shuffled(self, label: int) -> Integers:
        return self._random.permutation(np.flatnonzero(self._labels == label))

    def _take(self, pairs: Pairs) -> Pairs:
        self._labels[pairs] = np.nan
        self.is_spent |= not {0, 1} <= set(np.unique(self._labels))
        return pairs


def tune_at_once(ensemble: Ensemble, labels: Floats, random: np.random.Generator, name: str) -> Pairs:
    """On all of the rarer class, and as many of the other."""
    recipe = ensemble.recipe
    pairs = Pool(labels, recipe, random).draw(len(labels))
    ensemble.tune([pairs] * recipe.members, recipe.tuning_pairs, random, f"{name}: tuning")
    return pairs


def tune_in_rounds(
    ensemble: Ensemble, labels: Floats, random: np.random.Generator, name: str, *, selection: bool
) -> Pairs:
    """Each round goes on from the weights of the one before, with its pairs and a few more."""
    recipe = ensemble.recipe
    pool, pairs = Pool(labels, recipe, random), np.zeros((0, 2), np.int64)
    for number in track(range(recipe.most_rounds), f"{name}: rounds"):
        new = pool.select(ensemble.logits) if selection and number else pool.draw(recipe.new_pairs)
        pairs = np.concatenate([new, pairs])
        is_last = pool.is_spent or number + 1 == recipe.most_rounds
        ensemble.tune(
            [pairs] * recipe.members, recipe.tuning_pairs if is_last else recipe.round_pairs, random
        )
        if is_last:
            break
    return pairs
