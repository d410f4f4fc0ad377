"""A second opinion on the texts that leave the first network in doubt."""

import numpy as np

from detector.devices import Runtime
from detector.digests import Digests
from detector.folder import Review
from detector.vocabulary import Floats, Integers, Tokens


def reconsider(reviewer: Runtime, review: Review, tokens: Tokens, odds: Floats) -> Floats:
    """Give log-odds by token and aspect: the first network's, or in a doubtful text the blend of both."""
    first = highest_by_text(odds, tokens)
    digests = Digests.of(tokens, in_doubt(first, review), odds, review.shape.window)
    logits = reviewer(digests.rows)
    blends = [(each.reviewer, each.first, each.intercept) for each in review.blends]
    of_reviewer, of_first, intercepts = np.array(blends, np.float32).T
    # An aspect's first opinion is of the whole text, so the reviewer alone says where the evidence is.
    blended = of_reviewer * logits + (of_first * first[digests.texts] + intercepts)[:, None]
    revised = odds.copy()
    for text in digests.texts:
        revised[tokens.bounds[text] : tokens.bounds[text + 1]] = -np.inf
    revised[digests.sources[digests.words]] = blended[digests.words]
    return revised


def in_doubt(first: Floats, review: Review) -> Integers:
    lowest, highest = (np.log(score / (1 - score)) for score in review.doubt)
    return np.flatnonzero(((first > lowest) & (first < highest)).any(axis=1))


def highest_by_text(odds: Floats, tokens: Tokens) -> Floats:
    highest = np.full((len(tokens.bounds) - 1, odds.shape[1]), -np.inf, np.float32)
    filled = np.diff(tokens.bounds) > 0
    highest[filled] = np.maximum.reduceat(odds, tokens.bounds[:-1][filled])
    return highest
