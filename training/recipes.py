"""How long and how large to train."""

from typing import Annotated

import msgspec

from detector.folder import Count, Shape, Share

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


class Learning(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """One run of training a reviewer."""

    layers: Count = 10
    """The base's lowest. Its top ones serve mostly to guess masked words."""
    frozen_layers: Amount = 2
    epochs: Count = 5
    written_share: Annotated[float, msgspec.Meta(gt=0, le=1)] = 0.55
    """Of the written posts, drawn anew for each epoch."""
    batch_tokens: Count = 1500
    rate: Positive = 6e-5
    digest_sizes: tuple[Count, Count] = (96, 208)
    """The least and the most that it learns to read."""


class ReviewRecipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """How a reviewer is trained and served. The defaults are the starter's."""

    learning: Learning = Learning()
    runs: Count = 2
    """Each has its own seed, and their weights are averaged."""
    digest_size: Count = 128
    doubt: tuple[Share, Share] = (0.2, 0.85)
    levels_per_deviation: Positive = 6.0
    """How finely the weights are rounded. Twice as many levels cost one more bit for each weight."""

    def __post_init__(self) -> None:
        if self.digest_size > self.learning.digest_sizes[1] or self.doubt[0] >= self.doubt[1]:
            raise ValueError("digest_size must be among those that are learnt, and doubt go from low to high")
