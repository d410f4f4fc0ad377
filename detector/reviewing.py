"""A second opinion on the texts that leave the first network in doubt."""

import numpy as np
from numpy.typing import NDArray

from detector.devices import Runtime
from detector.digests import Digests
from detector.folder import Review
from detector.vocabulary import Floats, Tokens

ROUNDING = 0.3
"""How far two devices may differ in the first network's log-odds."""


def reconsider(reviewer: Runtime, review: Review, tokens: Tokens, odds: Floats) -> Floats:
    """Give log-odds by token and aspect: the first network's, or in a doubtful text the blend of both."""
    first = highest_by_text(odds, tokens)
    digests = Digests.of(tokens, np.flatnonzero(_in_doubt(first, review)), odds, review.shape.window)
    logits, places = reviewer(digests.rows)[digests.words], digests.sources[digests.words]
    texts = digests.texts[np.nonzero(digests.words)[0]]
    revised = odds.copy()
    for text in digests.texts:
        revised[tokens.bounds[text] : tokens.bounds[text + 1]] = -np.inf
    # The first opinion is of the whole text, so the reviewer alone says where the evidence is.
    for column, blend in enumerate(review.blends):
        revised[places, column] = blend(logits[:, column], first[texts, column])
    return revised


def on_edge_of_doubt(review: Review, tokens: Tokens, odds: Floats) -> NDArray[np.bool_]:
    """By text, whether rounding could decide that it is reviewed."""
    first = highest_by_text(odds, tokens)
    return _in_doubt(first, review, ROUNDING) & ~_in_doubt(first, review, -ROUNDING)


def _in_doubt(first: Floats, review: Review, margin: float = 0) -> NDArray[np.bool_]:
    lowest, highest = (np.log(score / (1 - score)) for score in review.doubt)
    return np.asarray(((first > lowest - margin) & (first < highest + margin)).any(axis=1))


def highest_by_text(odds: Floats, tokens: Tokens) -> Floats:
    highest = np.full((len(tokens.bounds) - 1, odds.shape[1]), -np.inf, np.float32)
    filled = np.diff(tokens.bounds) > 0
    highest[filled] = np.maximum.reduceat(odds, tokens.bounds[:-1][filled])
    return highest
