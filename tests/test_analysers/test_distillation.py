import numpy as np

from corpus.posts import Post
from detector.analysers.running import Analysers
from detector.vocabulary import PAD, START
from training.analysers.distillation import answers_of
from training.analysers.starter import ask
from training.analysers.tuning import batches


def test_answers_hold_both_turns_with_the_teachers_own_outputs():
    teacher = Analysers(["causes"], device="cpu").readers["causes"]
    posts = [Post("1", "昨天被公司裁員，我真的很難過"), Post("2", ""), Post("3", "公車來了")]
    answers = answers_of(teacher, ask, posts)
    assert (answers.rows == START).sum(axis=1).tolist() == [1, 1, 2], "a second turn fences its clause"
    np.testing.assert_array_equal(answers.logits, teacher(answers.rows))
    assert answers.logits[answers.rows != PAD].all()


def test_an_epoch_has_each_row_once_in_batches_of_about_the_size():
    lengths = np.random.default_rng(0).integers(3, 100, 500)
    drawn = list(batches(lengths, 1000, np.random.default_rng(0)))
    assert sorted(np.concatenate(drawn)) == list(range(500))
    assert max(len(batch) * lengths[batch].max() for batch in drawn) < 2000
