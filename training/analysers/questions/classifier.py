"""Fine-tuning on questions with any number of labels each, and measuring the result."""

import logging
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import f1_score
from torch import Tensor
from torch.nn import functional

from corpus.errors import MhlError
from detector.analysers.folder import Head
from detector.analysers.questions import POST_THRESHOLD, Analyser, Settings, whole_questions
from detector.analysers.reader import Reader
from detector.folder import Count
from detector.vocabulary import Floats, Integers, Vocabulary
from training.analysers.questions.infusion import Infusion, infuse
from training.analysers.questions.reading import Question, read_knowledge
from training.analysers.task import Figures, Job, Trained
from training.analysers.tuning import Loss, Tuning, fine_tune, start
from training.base import Base, save_base
from training.dataset import FEWEST_OF_A_CLASS
from training.loop import best_device, freeze

NOT_QUESTIONS = Path(__file__).parents[2] / "data" / "not_questions.txt"

logger = logging.getLogger(__name__)


class Recipe(Tuning, frozen=True, kw_only=True):
    """How to train `questions`."""

    averaged: Count = 4
    adversarial_step: Annotated[float, msgspec.Meta(ge=0)] = 0.5
    threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = 0.5
    post_threshold: Annotated[float, msgspec.Meta(gt=0, lt=1)] = POST_THRESHOLD
    not_questions: bool = True
    """Also learn to give no label to some rhetorical, reported and everyday questions of our own writing."""
    infusion: Infusion = Infusion()


def train(job: Job[Question, Recipe]) -> Trained:
    questions, recipe = list(job.examples), job.recipe
    labels = learnable_labels(questions)
    knowledge = read_knowledge(job.extras.knowledge)
    if recipe.not_questions:
        questions = with_not_questions(questions)
    posts = [question.post() for question in questions]
    torch.manual_seed(recipe.seed)
    base = start(job.base, posts, len(labels))
    files = {}
    if knowledge:
        freeze(base.network, recipe.frozen_layers)
        infuse(base, knowledge, recipe.infusion, recipe.seed)
        files = _as_files(base)

    rows, loss, head = prepare(base.vocabulary, questions, labels, recipe.threshold, recipe.post_threshold)
    fine_tune(base.network, rows, loss, recipe, "Learning the questions")
    return Trained(base.network, base.vocabulary, head, files)


def with_not_questions(questions: Sequence[Question]) -> list[Question]:
    return [*questions, *map(Question, NOT_QUESTIONS.read_text(encoding="utf-8").splitlines())]


def prepare(
    vocabulary: Vocabulary,
    questions: Sequence[Question],
    labels: tuple[str, ...],
    threshold: float,
    post_threshold: float = POST_THRESHOLD,
) -> tuple[Integers, Loss, Head]:
    targets = torch.tensor(answers(questions, labels), device=best_device()).float()
    # Macro F1 counts a rare label as much as a common one.
    weights = (1 / targets.mean(0) - 1).clamp(min=1).sqrt()

    def loss(_: Tensor, logits: Tensor, numbers: Tensor) -> Tensor:
        return functional.binary_cross_entropy_with_logits(logits[:, 0], targets[numbers], pos_weight=weights)

    tokens = vocabulary.encode([question.post() for question in questions])
    head = Head("questions", len(labels), msgspec.to_builtins(Settings(labels, threshold, post_threshold)))
    return whole_questions(tokens).rows(tokens), loss, head


def imitation(_: Tensor, logits: Tensor, wanted: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits[:, 0], wanted[:, 0].sigmoid())


def answers(questions: Sequence[Question], labels: Sequence[str]) -> NDArray[np.bool_]:
    return np.array([[label in question.labels for label in labels] for question in questions])


def probabilities(reader: Reader, questions: Sequence[Question]) -> Floats:
    """These are known to be questions, so each is read whole, whatever its wording."""
    tokens = reader.vocabulary.encode([question.post() for question in questions])
    return Analyser(reader).probabilities(whole_questions(tokens), tokens)


def figures(reader: Reader, questions: Sequence[Question]) -> Figures:
    settings = reader.settings(Settings)
    truth = answers(questions, settings.labels)
    if not truth.any():
        raise MhlError(f"No question has any of the model's labels. Use these: {', '.join(settings.labels)}.")
    return measures(truth, probabilities(reader, questions) >= settings.threshold, settings.labels)


def measures(truth: NDArray[np.bool_], given: NDArray[np.bool_], labels: Sequence[str]) -> Figures:
    """Section 4.3 of the paper. A label that is neither true nor given anywhere has no F1."""
    used = np.flatnonzero((truth | given).any(axis=0)).tolist()
    each = {labels[number]: float(f1_score(truth[:, number], given[:, number])) for number in used}
    return {
        "macro F1": float(np.mean([*each.values()])),
        "micro F1": float(f1_score(truth.ravel(), given.ravel())),
        "weighted F1": float(np.average([*each.values()], weights=truth.sum(axis=0)[used])),
        "subset accuracy": float((truth == given).all(axis=1).mean()),
    } | {f"F1 of {label}": value for label, value in each.items()}


def learnable_labels(questions: Sequence[Question]) -> tuple[str, ...]:
    counts = Counter(label for question in questions for label in question.labels)
    rare = sorted(label for label, count in counts.items() if count < FEWEST_OF_A_CLASS)
    if len(rare) == len(counts):
        raise MhlError(
            f"No label has {FEWEST_OF_A_CLASS} questions. Label more, with a 1 in the label's column."
        )
    if rare:
        logger.warning("Left out, with fewer than %d questions: %s.", FEWEST_OF_A_CLASS, ", ".join(rare))
    return tuple(sorted(counts.keys() - set(rare)))


def _as_files(base: Base) -> dict[str, bytes]:
    """With these in it, the analyser's folder is also a base."""
    with TemporaryDirectory() as folder:
        save_base(base, Path(folder))
        return {file.name: file.read_bytes() for file in Path(folder).iterdir()}
