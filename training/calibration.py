"""Probabilities and thresholds, from logits of posts that were held out of training."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import precision_recall_curve

from detector.cascade import probabilities, reached
from detector.folder import Aspect, Calibration
from detector.vocabulary import Floats
from training.labels import cascade_truth

LOWEST_THRESHOLD = 0.001


def calibrate(aspects: Sequence[Aspect], logits: Floats, truth: Floats) -> tuple[Calibration, ...]:
    """Fit each aspect on the posts that reach it, given the aspects before."""
    truth = cascade_truth(aspects, truth)
    flags = np.zeros(truth.shape, bool)
    calibrations = []
    for column in range(len(aspects)):
        asked = reached(aspects, flags)[:, column] & ~np.isnan(truth[:, column])
        calibration = _fit(logits[asked, column], truth[asked, column])
        flags[:, column] = probabilities(logits[:, [column]], [calibration])[:, 0] >= calibration.threshold
        calibrations.append(calibration)
    return tuple(calibrations)


def _fit(logits: Floats, truth: Floats) -> Calibration:
    if len(np.unique(truth)) < 2:
        return Calibration()
    # The penalty on the slope would flatten the curve of a network whose logits all lie close together.
    scale = float(np.clip(logits.std(), 1e-3, 1))
    curve = LogisticRegression().fit(logits[:, None] / scale, truth)
    if (slope := round(float(curve.coef_[0, 0]) / scale, 4)) <= 0:
        return Calibration()
    threshold = best_threshold(curve.predict_proba(logits[:, None] / scale)[:, 1], truth)
    return Calibration(slope, round(float(curve.intercept_[0]), 4), threshold)


def best_threshold(scores: Floats, truth: Floats) -> float:
    # For calibrated scores F1 is highest at half its own best value: a far steadier estimate than the
    # threshold at which the held-out posts happen to peak.
    precision, recall, _ = precision_recall_curve(truth, scores)
    best_f1 = np.max(2 * precision * recall / (precision + recall + 1e-9))
    # Few posts can give a curve too flat ever to get there, and a model that flags nothing.
    middle_yes = np.median(scores[truth == 1])
    return max(LOWEST_THRESHOLD, round(float(min(best_f1 / 2, middle_yes)), 3))
