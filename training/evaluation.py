"""How well verdicts agree with labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from corpus.findings import Finding
from detector.cascade import Cascade
from detector.folder import Aspect
from detector.scanning import scan
from detector.screening import Screen
from training.labels import Example, Label, cascade_truth, truth

RESAMPLES = 2000
CALIBRATION_BINS = 10


@dataclass(frozen=True, slots=True)
class Figures:
    """One aspect's figures, by post and in the cascade."""

    aspect: str
    posts: int
    positives: int
    accuracy: float
    precision: float
    recall: float
    f1: float
    f1_interval: tuple[float, float]
    """95%, by bootstrap over posts."""
    calibration_error: float
    evidence_overlap: float | None
    """The share of true positives whose first evidence overlaps a labelled passage."""


def evaluate(
    aspects: Sequence[Aspect], examples: Sequence[Example], screen: Screen, cascade: Cascade
) -> list[Figures]:
    """Give figures for each aspect that has labels."""
    verdicts = list(chain.from_iterable(scan((example.post for example in examples), screen, cascade)))
    answers = cascade_truth(aspects, truth(examples))
    figures = []
    for column, aspect in enumerate(aspects):
        rows = [
            (verdict.findings[aspect.name], label, answer)
            for verdict, example, answer in zip(verdicts, examples, answers[:, column], strict=True)
            if (label := example.labels[column])
        ]
        if rows:
            findings, labels, wanted = zip(*rows, strict=True)
            figures.append(_figures(aspect.name, findings, labels, np.array(wanted) == 1))
    return figures


def _figures(
    name: str, findings: Sequence[Finding], labels: Sequence[Label], wanted: NDArray[np.bool_]
) -> Figures:
    flags = np.array([finding.flag for finding in findings])
    counts = np.bincount(2 * wanted + flags, minlength=4)
    _, false_alarms, misses, hits = counts.tolist()
    resampled = np.random.default_rng(0).multinomial(len(flags), counts / len(flags), RESAMPLES)
    low, high = np.percentile(f1_of_counts(resampled), [2.5, 97.5]).tolist()
    overlaps = [
        any(finding.evidence[0].overlaps(passage) for passage in label.evidence)
        for finding, label, is_hit in zip(findings, labels, flags & wanted, strict=True)
        if is_hit and label.evidence
    ]
    return Figures(
        aspect=name,
        posts=len(flags),
        positives=hits + misses,
        accuracy=float(np.mean(flags == wanted)),
        precision=hits / max(1, hits + false_alarms),
        recall=hits / max(1, hits + misses),
        f1=float(f1_of_counts(counts)),
        f1_interval=(low, high),
        calibration_error=_calibration_error(np.array([finding.score for finding in findings]), wanted),
        evidence_overlap=float(np.mean(overlaps)) if overlaps else None,
    )


def f1_of_counts(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    _, false_alarms, misses, hits = counts.T
    return np.asarray(2 * hits / np.maximum(1, 2 * hits + false_alarms + misses))


def _calibration_error(scores: NDArray[np.float64], wanted: NDArray[np.bool_]) -> float:
    bins = np.minimum(scores * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    return float(np.abs(np.bincount(bins, scores - wanted)).sum() / len(scores))


def as_markdown(figures: Sequence[Figures]) -> str:
    header = (
        "Aspect|Posts|Positive|Accuracy|Precision|Recall|F1|95% interval|Calibration error|Evidence overlap"
    )
    rows = [header.split("|"), ["---"] * 10]
    for each in figures:
        shares = (f"{share:.3f}" for share in (each.accuracy, each.precision, each.recall, each.f1))
        interval = "{:.2f} to {:.2f}".format(*each.f1_interval)
        overlap = "" if each.evidence_overlap is None else f"{each.evidence_overlap:.0%}"
        counts = f"{each.posts:,}", f"{each.positives:,}"
        rows.append([each.aspect, *counts, *shares, interval, f"{each.calibration_error:.3f}", overlap])
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
