"""Estimates from a stratified probability sample, and agreement between coders. docs/rates.md has the method.

A normal interval fails for a rare aspect: a sample that happens to hold none of the model's misses claims
that there are none, with no variance. So each stratum gets a Jeffreys interval, and these are combined by the
method of variance estimates recovery (MOVER).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
TAILS = (0.025, 0.975)


@dataclass(frozen=True, slots=True)
class Estimate:
    """A proportion with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Stratum:
    """A known number of posts, and the answers (0 to 1) and inclusion probabilities of those labelled."""

    posts: int
    answers: Sequence[float]
    probabilities: Sequence[float]
    presumed: float = 0.0
    """The value to take if none is labelled. The interval then allows for any."""

    @property
    def weights(self) -> Floats:
        """How many posts each labelled one stands for, scaled to add up to the known number."""
        weights = 1 / np.asarray(self.probabilities, np.float64)
        return weights * (self.posts / weights.sum()) if len(weights) else weights


def jeffreys(share: float, size: float) -> Estimate:
    """The Jeffreys interval of a share that was seen in a sample of this effective size."""
    if math.isinf(size):
        return Estimate(share, share, share)
    # In the angle whose squared sine is the share, the beta density is smooth and about 0.5 / √size wide.
    centre, reach = math.asin(math.sqrt(share)), 4 / math.sqrt(size)
    edges = np.linspace(max(centre - reach, 0), min(centre + reach, math.pi / 2), 401)
    middles = (edges[1:] + edges[:-1]) / 2
    logs = 2 * size * (share * np.log(np.sin(middles)) + (1 - share) * np.log(np.cos(middles)))
    mass = np.cumulative_sum(np.exp(logs - logs.max()), include_initial=True)
    low, high = np.sin(np.interp(TAILS, mass / mass[-1], edges)) ** 2
    return Estimate(share, min(float(low), share), max(float(high), share))


def weighted_share(hits: Floats, cases: Floats, weights: Floats, unseen: float = 0.0) -> Estimate | None:
    """The share of cases that are hits, at Kish's effective size with the finite-population correction.

    `unseen` is variance to allow for cases that the sample could have held, and did not.
    """
    if (total := float(weights @ cases)) <= 0:
        return None
    spread = float(cases**2 @ _excess(weights)) + unseen
    share = min(float(weights @ hits) / total, 1.0)
    return jeffreys(share, total**2 / spread if spread > 1e-9 else math.inf)


def _excess(weights: Floats) -> Floats:
    """Each post's part in the variance: none, if it stands for itself alone."""
    return weights * np.maximum(weights - 1, 0)


def half_a_case(weights: Floats) -> float:
    """The variance of half a case that was not drawn from among posts like these, as in Jeffreys's prior."""
    return float(_excess(weights).mean()) / 2


def prevalence(strata: Sequence[Stratum]) -> Estimate:
    """The share of all the strata's posts for which the answer is yes."""
    posts = sum(stratum.posts for stratum in strata)
    value = below = above = 0.0
    for stratum in strata:
        answers = np.asarray(stratum.answers, np.float64)
        own = weighted_share(answers, np.ones_like(answers), stratum.weights)
        own = own or Estimate(stratum.presumed, 0, 1)
        part = stratum.posts / posts
        value += part * own.value
        # Near a census the correction would shrink the interval to less than one unlabelled post.
        one_post = 1 / stratum.posts if len(answers) < stratum.posts else 0
        below += (part * max(own.value - own.low, min(one_post, own.value))) ** 2
        above += (part * max(own.high - own.value, min(one_post, 1 - own.value))) ** 2
    return Estimate(value, max(value - math.sqrt(below), 0), min(value + math.sqrt(above), 1))


def ratio(strata: Sequence[Stratum], cases: Sequence[Sequence[float]]) -> Estimate | None:
    """The total of the strata's answers over that of `cases`, which has a value for each answer."""
    weights = [stratum.weights for stratum in strata]
    # One heavy case more, in any stratum, would move the ratio far.
    unseen = sum(
        half_a_case(own) if len(own) else stratum.posts**2 / 2
        for stratum, own in zip(strata, weights, strict=True)
    )
    hits = np.concatenate([stratum.answers for stratum in strata])
    return weighted_share(hits, np.concatenate(cases), np.concatenate(weights), unseen)


def krippendorff_alpha(votes: Sequence[tuple[int, int]]) -> float | None:
    """Nominal α from each post's yeses and noes, two or more in all. There is none if no answer differs."""
    yeses, noes = sum(yes for yes, _ in votes), sum(no for _, no in votes)
    if not (yeses and noes):
        return None
    return 1 - (yeses + noes - 1) * sum(yes * no / (yes + no - 1) for yes, no in votes) / (yeses * noes)
