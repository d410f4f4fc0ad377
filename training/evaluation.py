"""How well verdicts agree with labels."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from corpus.findings import Finding, Verdict
from detector.cascade import Cascade
from detector.folder import Aspect
from detector.scanning import scan
from detector.screening import Screen
from training.labels import Example, Label, cascade_truth, truth

RESAMPLES = 2000
CALIBRATION_BINS = 10

Interval = tuple[float, float]


@dataclass(frozen=True, slots=True)
class Case:
    """One post's finding and label for one aspect."""

    verdict: Verdict
    finding: Finding
    label: Label
    wanted: bool
    """The label after the cascade's condition."""


@dataclass(frozen=True, slots=True)
class Figures:
    """One aspect's figures, by post. Intervals are 95%, by bootstrap over posts."""

    aspect: str
    posts: int
    positives: int
    accuracy: float
    accuracy_interval: Interval
    precision: float
    precision_interval: Interval
    recall: float
    recall_interval: Interval
    f1: float
    f1_interval: Interval
    calibration_error: float
    evidence_overlap: float | None
    """The share of true positives whose first evidence overlaps a labelled passage."""

    def cells(self) -> dict[str, str]:
        """The figures as a table shows them, by heading."""
        share = "{:.3f} ({:.2f}–{:.2f})".format
        return {
            "Posts": f"{self.posts:,}",
            "Positive": f"{self.positives:,}",
            "Accuracy": share(self.accuracy, *self.accuracy_interval),
            "Precision": share(self.precision, *self.precision_interval),
            "Recall": share(self.recall, *self.recall_interval),
            "F1": share(self.f1, *self.f1_interval),
            "Calibration error": f"{self.calibration_error:.3f}",
            "Evidence overlap": "" if self.evidence_overlap is None else f"{self.evidence_overlap:.0%}",
        }


def evaluate(
    aspects: Sequence[Aspect], examples: Sequence[Example], screen: Screen, cascade: Cascade
) -> list[Figures]:
    """Give figures in the cascade for each aspect that has labels."""
    cases = find_cases(aspects, examples, judge(examples, screen, cascade))
    return [measure(name, each) for name, each in cases.items() if each]


def judge(examples: Sequence[Example], screen: Screen, cascade: Cascade) -> list[Verdict]:
    return list(chain.from_iterable(scan((example.post for example in examples), screen, cascade)))


def find_cases(
    aspects: Sequence[Aspect], examples: Sequence[Example], verdicts: Sequence[Verdict]
) -> dict[str, list[Case]]:
    """By aspect, a case for each post whose label is known."""
    answers = cascade_truth(aspects, truth(examples))
    return {
        aspect.name: [
            Case(verdict, verdict.findings[aspect.name], label, bool(answer))
            for verdict, example, answer in zip(verdicts, examples, answers[:, column], strict=True)
            if (label := example.labels[column])
        ]
        for column, aspect in enumerate(aspects)
    }


def measure(aspect: str, cases: Sequence[Case]) -> Figures:
    counts = np.bincount([2 * case.wanted + case.finding.flag for case in cases], minlength=4)
    # Drawing the four counts is the same as drawing posts with replacement.
    resampled = np.random.default_rng(0).multinomial(len(cases), counts / len(cases), RESAMPLES)
    accuracy, precision, recall, f1 = _shares(counts).tolist()
    intervals = [
        (low, high) for low, high in np.percentile(_shares(resampled), [2.5, 97.5], axis=1).T.tolist()
    ]
    overlaps = [
        any(map(case.finding.evidence[0].overlaps, case.label.evidence))
        for case in cases
        if case.wanted and case.finding.flag and case.label.evidence
    ]
    posts, scores, positives = calibration_bins(cases)
    return Figures(
        aspect=aspect,
        posts=len(cases),
        positives=sum(case.wanted for case in cases),
        accuracy=accuracy,
        accuracy_interval=intervals[0],
        precision=precision,
        precision_interval=intervals[1],
        recall=recall,
        recall_interval=intervals[2],
        f1=f1,
        f1_interval=intervals[3],
        calibration_error=float(np.abs(scores - positives).sum() / posts.sum()),
        evidence_overlap=float(np.mean(overlaps)) if overlaps else None,
    )


def _shares(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    """Accuracy, precision, recall and F1. A share of nothing is zero."""
    passes, false_alarms, misses, hits = counts.T
    accuracy = (passes + hits) / counts.sum(axis=-1)
    precision, recall = (hits / np.maximum(1, hits + errors) for errors in (false_alarms, misses))
    return np.array([accuracy, precision, recall, f1_of_counts(counts)])


def f1_of_counts(counts: NDArray[np.int64]) -> NDArray[np.float64]:
    _, false_alarms, misses, hits = counts.T
    return np.asarray(2 * hits / np.maximum(1, 2 * hits + false_alarms + misses))


def calibration_bins(cases: Sequence[Case]) -> NDArray[np.float64]:
    """Three rows, by band of scores that holds any post: its posts, their total score and its positives."""
    scores = np.array([case.finding.score for case in cases])
    bins = np.minimum(scores * CALIBRATION_BINS, CALIBRATION_BINS - 1).astype(int)
    totals = np.array([np.bincount(bins, each) for each in (None, scores, [case.wanted for case in cases])])
    return totals[:, totals[0] > 0].astype(np.float64)


def as_markdown(figures: Sequence[Figures]) -> str:
    cells = [{"Aspect": each.aspect} | each.cells() for each in figures]
    rows = [list(cells[0]), ["---"] * len(cells[0]), *(each.values() for each in cells)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)
