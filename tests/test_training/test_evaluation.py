import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_fscore_support

from corpus.findings import Finding, Passage, Verdict
from corpus.posts import Post
from detector.cascade import probabilities
from detector.folder import Aspect
from training.aspects import ASPECTS
from training.calibration import calibrate
from training.evaluation import evaluate
from training.labels import Example, Label, cascade_truth

ONE = (Aspect("sleep"),)


def test_help_counts_only_with_a_disorder_or_distress():
    truth = np.array([[0, 0, 1], [0, 1, 1], [np.nan, 0, 1], [0, 0, np.nan]], np.float32)
    np.testing.assert_array_equal(cascade_truth(ASPECTS, truth)[:, 2], [0, 1, 1, np.nan])


def test_figures_agree_with_scikit_learn_and_skip_unknown_labels():
    random = np.random.default_rng(0)
    scores = random.random(3000)
    wanted = random.random(3000) < scores
    marked = (Passage("content", 0, 2),)
    examples = [Example(Post(str(n), "x"), (Label(bool(yes), marked),)) for n, yes in enumerate(wanted)]
    examples.append(Example(Post("0", "x"), (None,)))

    def detect(posts):
        for post in posts:
            score = scores[int(post.id)]
            shown = Passage("content", 1, 3) if score > 0.75 else Passage("content", 2, 3)
            yield Verdict(post, "m", "detector", {"sleep": Finding(score > 0.5, score, (shown,))})

    [figures] = evaluate(ONE, examples, list, lambda posts: list(detect(posts)))
    expected = precision_recall_fscore_support(wanted, scores > 0.5, average="binary")[:3]
    assert (figures.precision, figures.recall, figures.f1) == pytest.approx(expected)
    assert (figures.posts, figures.positives) == (3000, wanted.sum())
    assert (
        figures.f1 - 0.03 < figures.f1_interval[0] < figures.f1 < figures.f1_interval[1] < figures.f1 + 0.03
    )
    hits = int(np.sum(wanted & (scores > 0.5)))
    for interval, right, among in (
        (figures.accuracy_interval, np.sum(wanted == (scores > 0.5)), 3000),
        (figures.precision_interval, hits, np.sum(scores > 0.5)),
        (figures.recall_interval, hits, wanted.sum()),
    ):
        assert interval == pytest.approx(tuple(binomtest(right, among).proportion_ci()), abs=0.003)
    assert figures.calibration_error < 0.03
    assert figures.evidence_overlap == pytest.approx(np.mean(scores[wanted & (scores > 0.5)] > 0.75))


def test_calibration_recovers_the_true_probabilities():
    random = np.random.default_rng(0)
    logits = random.normal(0, 4, (5000, 1)).astype(np.float32)
    chances = 1 / (1 + np.exp(1 - logits / 2))
    calibrations = calibrate(ONE, logits, (random.random((5000, 1)) < chances).astype(np.float32))
    assert np.abs(probabilities(logits, calibrations) - chances).max() < 0.03
    assert 0.3 < calibrations[0].threshold < 0.5
