import numpy as np
import torch

from detector.folder import Shape
from detector.network import Network
from detector.vocabulary import END, MASK, PAD, START
from training.analysers.distillation import Teacher, distil, in_turn
from training.analysers.tuning import batches

SHAPE = Shape(layers=2, width=32, heads=2, inner_width=64, window=16, overlap=0, smoothing=1)
LETTERS = 20


def some_rows(seed):
    random = np.random.default_rng(seed)
    rows = random.integers(MASK + 1, LETTERS, (200, 12))
    ends = random.integers(6, 12, (200, 1))
    rows = np.select([np.arange(12) < ends, np.arange(12) == ends], [rows, END], PAD)
    rows[:, [0, 3]] = START, MASK
    return rows


def test_one_student_follows_each_teacher_in_that_teachers_outputs():
    torch.manual_seed(0)
    networks = [Network(SHAPE, LETTERS, outputs) for outputs in (1, 2)]

    def imitation(rows, logits, wanted):
        assert (rows[:, 3] == MASK).all() and ((rows == END).sum(dim=1) == 1).all(), "noise keeps the layout"
        return (logits - wanted).square().mean()

    student = Network(SHAPE, LETTERS, 3)
    teachers = [Teacher(each, in_turn([some_rows(0)], 128, seed=0), imitation) for each in networks]
    distil(student, teachers, count=160, rate=0.01, repeats=1, description="")
    unseen = torch.from_numpy(some_rows(1))
    wanted = torch.cat([each(unseen, padded=True) for each in networks], dim=2)
    errors = (student(unseen, padded=True) - wanted).square().mean(dim=(0, 1))
    assert (errors < 0.2 * wanted.var(dim=(0, 1))).all()


def test_an_epoch_has_each_row_once_in_batches_of_about_the_size():
    lengths = np.random.default_rng(0).integers(3, 100, 500)
    drawn = list(batches(lengths, 1000, np.random.default_rng(0)))
    assert sorted(np.concatenate(drawn)) == list(range(500))
    assert max(len(batch) * lengths[batch].max() for batch in drawn) < 2000
