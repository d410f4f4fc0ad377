import numpy as np

from detector.cascade import probabilities
from detector.folder import Aspect
from training.calibration import calibrate


def flags(logits, truth):
    [calibration] = calibrate([Aspect("sleep")], logits[:, None], truth[:, None])
    return probabilities(logits[:, None], [calibration])[:, 0] >= calibration.threshold


def test_few_posts_with_weak_logits_still_give_a_model_that_flags():
    truth = np.array([0] * 34 + [1] * 6, np.float32)
    found = flags(np.linspace(0, 0.5, 40, dtype=np.float32), truth)
    assert found[truth == 1].sum() >= 3
    assert not found[truth == 0].any()


def test_clear_logits_are_parted_where_the_labels_are():
    truth = np.array([0] * 34 + [1] * 6, np.float32)
    assert (flags(8 * truth - 4, truth) == truth).all()
