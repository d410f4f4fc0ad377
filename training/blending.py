"""Weighing a reviewer against the first network, on posts that neither has learnt from."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from detector.cascade import reached
from detector.folder import Blend, Manifest, Model
from detector.reading import Reader, highest_by_post
from detector.vocabulary import Floats
from detector.windows import Windows
from training.calibration import best_threshold
from training.labels import Example, cascade_truth, truth

FEWEST_TO_BLEND = 20
"""Reviewed posts of each class, for an aspect."""
BOUND = 30


def fit_blends(model: Model, examples: Sequence[Example]) -> Manifest:
    """Give the manifest with new blends and thresholds, for each aspect that has labels enough."""
    manifest, review = model.manifest, model.manifest.review
    assert review
    # With this blend a reviewed text has the reviewer's own logit, and so differs from the first opinion.
    alone = msgspec.structs.replace(review, blends=(Blend(reviewer=1, first=0),) * len(review.blends))
    first, second = (
        _post_odds(replace(model, manifest=msgspec.structs.replace(manifest, review=each)), examples)
        for each in (None, alone)
    )
    answers = cascade_truth(manifest.aspects, truth(examples))
    blends, calibrations, flags = [*review.blends], [*manifest.calibrations], np.zeros(answers.shape, bool)
    for column, wanted in enumerate(answers.T):
        asked = reached(manifest.aspects, flags)[:, column] & ~np.isnan(wanted)
        opinions = np.column_stack([second[:, column], first[:, column]])
        reviewed = opinions[:, 0] != opinions[:, 1]
        usable = asked & reviewed
        is_enough = np.bincount(wanted[usable].astype(int), minlength=2).min() >= FEWEST_TO_BLEND
        if is_enough:
            blends[column] = _fit(opinions[usable], wanted[usable]) or blends[column]
        blend = blends[column]
        blended = opinions @ [blend.reviewer, blend.first] + blend.intercept
        scores = expit(np.where(reviewed, blended, first[:, column]))
        if is_enough:
            threshold = best_threshold(scores[asked], wanted[asked])
            calibrations[column] = msgspec.structs.replace(calibrations[column], threshold=threshold)
        flags[:, column] = scores >= calibrations[column].threshold
    review = msgspec.structs.replace(review, blends=tuple(blends))
    return msgspec.structs.replace(manifest, review=review, calibrations=tuple(calibrations))


def _post_odds(model: Model, examples: Sequence[Example]) -> Floats:
    """As a CPU serves them, since rounding the weights shifts the logits."""
    tokens, shape = model.vocabulary.encode([each.post for each in examples]), model.manifest.shape
    peaks = Reader(model, "cpu", None)(tokens, Windows.whole_texts(tokens).cut(shape.window, shape.overlap))
    return highest_by_post(peaks.odds, peaks.texts, len(examples)).clip(-BOUND, BOUND)


def _fit(opinions: Floats, wanted: Floats) -> Blend | None:
    """A network that adds nothing to the other gets no weight, rather than a contrary one."""
    curve = LogisticRegression().fit(opinions, wanted)
    if curve.coef_[0, 1] < 0:
        curve.fit(opinions * [1, 0], wanted)
    of_reviewer, of_first, intercept = np.append(curve.coef_, curve.intercept_).round(4).tolist()
    return Blend(of_reviewer, of_first, intercept) if of_reviewer > 0 else None
