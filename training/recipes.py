"""How long and how large to train."""

from pathlib import Path

import msgspec

from corpus.errors import MhlError
from detector.folder import Shape


class Recipe(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The defaults suit a laptop's CPU."""

    seed: int = 0
    student: Shape = Shape(
        layers=4, width=256, heads=4, inner_width=1024, window=128, overlap=24, smoothing=7
    )
    batch_tokens: int = 2048

    adaptation_tokens: int = 0
    """Tokens of masked-language training on all the posts, before any label is used."""

    folds: int = 5
    """One part in this many of the labels is held out of training, to calibrate the model on."""
    teachers: int = 1
    teacher_epochs: int = 2
    teacher_batch: int = 16
    teacher_rate: float = 5e-5
    negatives_per_positive: float = 1.0
    layer_decay: float = 0.9
    unmarked_weight: float = 0.05
    peak_weight: float = 1.0
    token_weight: float = 5.0
    borderline_doubt: float = 0.25
    adversarial_step: float = 0.0

    distillation_tokens: int = 14_000_000
    repeats: int = 5
    """How often each of the teacher's answers is used again, since it costs more than a student's step."""
    student_rate: float = 7e-4


RECIPES = {
    "quick": Recipe(),
    "thorough": Recipe(
        student=Shape(layers=6, width=384, heads=6, inner_width=1536, window=128, overlap=24, smoothing=7),
        batch_tokens=16_384,
        adaptation_tokens=25_000_000,
        folds=8,
        teachers=4,
        teacher_epochs=3,
        teacher_batch=32,
        negatives_per_positive=2.0,
        distillation_tokens=200_000_000,
        repeats=0,
    ),
}


def load_recipe(name: str) -> Recipe:
    """Take a recipe's name, or the path of a TOML file that says how it differs from the quick one."""
    if name in RECIPES:
        return RECIPES[name]
    try:
        return msgspec.toml.decode(Path(name).read_text(encoding="utf-8-sig"), type=Recipe)
    except (OSError, UnicodeDecodeError, msgspec.DecodeError) as error:
        raise MhlError(f"Recipe {name}: {error}. Give {', '.join(RECIPES)} or a valid TOML file.") from error
