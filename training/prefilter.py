"""Fitting the prefilter: it learns to tell the phrases that matter from everyday text."""

import warnings

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from detector.folder import Shape
from detector.prefilter import HASH_BITS, PHRASE_TOKENS, buckets, window_scores
from detector.vocabulary import Floats, Tokens
from detector.windows import Windows

RECALL = 0.99
FOLDS = 5
SMOOTHING_COUNT = 4
# Labelled posts are near the subject even when negative, and telling those apart is the network's work.
LABELLED_NEGATIVE_WEIGHT = 0.03
KEEP_EVERYTHING = -1e9

Marks = NDArray[np.bool_]


def fit_prefilter(tokens: Tokens, flagged: Marks, evidence: Marks, shape: Shape) -> tuple[Floats, float]:
    """Return weights, and the threshold that keeps `RECALL` of the flagged posts in cross-validation.

    `flagged` marks the tokens at which the detector would flag a post. `evidence` marks those that were
    labelled so, and ends where the labelled posts do.
    """
    matters = flagged.copy()
    matters[: len(evidence)] |= evidence
    posts = tokens.posts()
    starts = np.arange(0, len(posts) - PHRASE_TOKENS, PHRASE_TOKENS // 4)
    positive = sliding_window_view(matters, PHRASE_TOKENS)[starts, 4:-4].max(axis=1)
    # The rest of a post that matters is neither a yes nor everyday text.
    usable = positive | ~np.isin(posts[starts], posts[matters])
    starts, positive = starts[usable], positive[usable]
    phrases = sliding_window_view(buckets(tokens).T.astype(np.int32), PHRASE_TOKENS, axis=0)[starts]
    phrases = phrases.reshape(len(starts), -1)
    importance = np.where(positive | (starts >= len(evidence)), 1, LABELLED_NEGATIVE_WEIGHT)

    windows = Windows.whole_texts(tokens).cut(shape.window, shape.overlap)
    flags = flagged[windows.token_indexes()] & windows.cores(tokens, shape.overlap)
    windows = windows[np.flatnonzero(flags.any(axis=1))]
    best = np.full(len(tokens.bounds) // 2, -np.inf)
    for fold in range(FOLDS):
        seen, unseen = posts[starts] % FOLDS != fold, windows[windows.texts // 2 % FOLDS == fold]
        weights = _fit(phrases[seen], positive[seen], importance[seen])
        np.maximum.at(best, unseen.texts // 2, window_scores(weights, tokens, unseen))
    best = best[np.isfinite(best)]
    threshold = float(np.quantile(best, 1 - RECALL, method="lower")) if len(best) else KEEP_EVERYTHING
    return _fit(phrases, positive, importance), round(threshold - 0.001, 3)


def _fit(phrases: NDArray[np.int32], positive: Marks, importance: NDArray[np.float64]) -> Floats:
    """Logistic regression, on features scaled by their naive Bayes log-ratio so that rare cues count."""
    if positive.all() or not positive.any():
        return np.zeros(2**HASH_BITS, np.float32)
    rows = np.arange(0, phrases.size + 1, phrases.shape[1])
    counts = sparse.csr_array(
        (np.ones(phrases.size, np.float32), phrases.ravel(), rows), (len(phrases), 2**HASH_BITS)
    )
    yes, no = (importance * positive) @ counts, (importance * ~positive) @ counts
    ratios = np.log((yes + SMOOTHING_COUNT) / (no * yes.sum() / no.sum() + SMOOTHING_COUNT))
    counts.data *= ratios[counts.indices]
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        fitted = LogisticRegression(C=0.02, max_iter=40).fit(counts, positive, importance)
    return np.asarray(fitted.coef_[0] * ratios, np.float32)
