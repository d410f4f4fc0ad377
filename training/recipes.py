"""How long and how large to train."""

from typing import Annotated

import msgspec

from detector.folder import Count, Shape

Amount = Annotated[int, msgspec.Meta(ge=0)]
Positive = Annotated[float, msgspec.Meta(gt=0)]


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults suit a few hundred labels and a CPU."""

    seed: Amount = 0
    student: Shape = Shape(
        layers=4, width=256, heads=4, inner_width=1024, window=128, overlap=24, smoothing=7
    )
    folds: Annotated[int, msgspec.Meta(ge=2, le=20)] = 5
    """One part in this many of the labels is held out of training, to calibrate the model on."""
    batch_tokens: Count = 2048
    adaptation_tokens: Amount = 0
    """Tokens of masked-language training on all the posts, before any label is used."""

    contrast_pairs: bool = True
    """Whether the three usual aspects are also learnt from the pairs of posts that come with mhl."""
    teachers: Count = 1
    teacher_epochs: Count = 3
    teacher_batch: Count = 16
    teacher_rate: Positive = 8e-5
    negatives_per_positive: Positive = 1.0
    frozen_layers: Amount = 3
    """Lower layers that stay as they are, and with them the embeddings."""

    distillation_tokens: Amount = 0
    """With none there is no student, and the teacher is served."""
    repeats: Amount = 5
    """How often each of the teacher's answers is used again, since it costs more than a student's step."""
    student_rate: Positive = 7e-4
