"""Weighing a reviewer against the first network, on posts that neither has learnt from."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from detector.cascade import reached
from detector.digests import LOWEST_ODDS
from detector.folder import Blend, Manifest, Model
from detector.reading import Reader
from detector.screening import past_prefilter
from detector.vocabulary import Floats
from detector.windows import Windows
from training.calibration import best_threshold
from training.labels import Example, cascade_truth, truth

FEWEST_TO_BLEND = 20
"""Reviewed posts of each class, for an aspect."""


def fit_blends(model: Model, examples: Sequence[Example]) -> Manifest:
    """Give the manifest with new blends and thresholds, for each aspect that has labels enough."""
    manifest, review = model.manifest, model.manifest.review
    assert review
    # With this blend a reviewed text has the reviewer's own logit, and so differs from the first opinion.
    alone = msgspec.structs.replace(review, blends=(Blend(reviewer=1, first=0),) * len(review.blends))
    first, second = (
        _text_odds(replace(model, manifest=msgspec.structs.replace(manifest, review=each)), examples)
        for each in (None, alone)
    )
    is_reviewed = (first != second).any(axis=2)
    answers = cascade_truth(manifest.aspects, truth(examples))
    blends, calibrations, flags = [*review.blends], [*manifest.calibrations], np.zeros(answers.shape, bool)
    for column, wanted in enumerate(answers.T):
        asked = reached(manifest.aspects, flags)[:, column] & ~np.isnan(wanted)
        opinions = np.stack([second[..., column], first[..., column]], axis=-1)
        # A post's label is taken to be about the likelier of its title and content.
        likelier = np.arange(len(wanted)), first[..., column].argmax(axis=1)
        usable = asked & is_reviewed[likelier]
        is_enough = np.bincount(wanted[usable].astype(int), minlength=2).min() >= FEWEST_TO_BLEND
        if is_enough:
            blends[column] = _fit(opinions[likelier][usable], wanted[usable]) or blends[column]
        blended = blends[column](second[..., column], first[..., column])
        scores = expit(np.where(is_reviewed, blended, first[..., column]).max(axis=1))
        if is_enough:
            threshold = best_threshold(scores[asked], wanted[asked])
            calibrations[column] = msgspec.structs.replace(calibrations[column], threshold=threshold)
        flags[:, column] = scores >= calibrations[column].threshold
    review = msgspec.structs.replace(review, blends=tuple(blends))
    return msgspec.structs.replace(manifest, review=review, calibrations=tuple(calibrations))


def _text_odds(model: Model, examples: Sequence[Example]) -> Floats:
    """By post, field and aspect. Read as served, since rounding and the prefilter both shift the logits."""
    tokens, shape = model.vocabulary.encode([each.post for each in examples]), model.manifest.shape
    windows = Windows.whole_texts(tokens).cut(shape.window, shape.overlap)
    peaks, _ = Reader(model, "cpu", None)(tokens, past_prefilter(model, tokens, windows))
    highest = np.full((2 * len(examples), len(model.aspects)), LOWEST_ODDS, np.float32)
    np.maximum.at(highest, peaks.texts, peaks.odds)
    return highest.reshape(len(examples), 2, -1)


def _fit(opinions: Floats, wanted: Floats) -> Blend | None:
    """Neither weight is ever negative: the first is then dropped, or for the reviewer there is no fit."""
    curve = LogisticRegression().fit(opinions, wanted)
    if curve.coef_[0, 1] < 0:
        curve.fit(opinions * [1, 0], wanted)
    of_reviewer, of_first, intercept = (
        np.append(curve.coef_, curve.intercept_).astype(float).round(4).tolist()
    )
    return Blend(of_reviewer, of_first, intercept) if of_reviewer > 0 else None
