"""One small network for all the tasks: the detector's lowest layers learn labels and teachers' answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

import msgspec
import numpy as np
import torch
from torch import Tensor

from corpus.posts import Post
from detector import folder
from detector.analysers.folder import Head
from detector.analysers.reader import padded
from detector.folder import Count
from detector.network import Network
from detector.torch_runtime import load_network
from detector.vocabulary import MASK, PAD, UNKNOWN, Integers, Vocabulary
from training.analysers import affect, causes
from training.analysers.distillation import Answers
from training.analysers.questions import classifier
from training.analysers.task import load_task
from training.analysers.tuning import LONGEST_ROW, Loss, Tuning, fine_tune
from training.loop import best_device, limit_caches
from training.recipes import Positive

DROPOUT = 0.1
BLANKED_SHARE = 0.08
SHORT = 24
"""A text of up to this many characters is joined to others, and has none to spare for blanking."""
WEIGHTS = {"affect": 4.0, "causes": 0.5, "questions": 4.0}
"""These bring the tasks' losses to about one size."""


class Recipe(Tuning, frozen=True, kw_only=True):
    """The defaults made the starter."""

    epochs: Count = 8
    """Of the labels of `affect` and `causes`. Those of `questions`, and the answers, have half as many."""
    batch_tokens: Count = 1536
    batch_rows: Count = 48
    rate: Positive = 6e-4
    layer_decay: Positive = 0.9
    averaged: Count = 4
    layers: Count = 2
    unlabelled: dict[str, Count] = msgspec.field(
        default_factory=lambda: {"affect": 48_000, "causes": 6000, "questions": 3500}
    )
    """How many texts each teacher answers."""


@dataclass(frozen=True)
class Part:
    """Rows for one task, to be read once each, and their loss."""

    task: str
    rows: Integers
    loss: Loss


def train(
    examples: Mapping[str, Sequence[Any]],
    answers: Mapping[str, Answers],
    vocabulary: Vocabulary,
    recipe: Recipe,
) -> tuple[Network, list[Head]]:
    """The vocabulary is that of the answers' rows."""
    limit_caches()
    epochs, half = recipe.epochs, -(-recipe.epochs // 2)
    varied = causes.Recipe(epochs=epochs, reworded_share=0.4)
    rated = [*examples["affect"]] * epochs + _joined(examples["affect"], half)
    questions = classifier.with_not_questions(examples["questions"]) * half
    prepared: list[tuple[Integers, Loss, Head]] = [
        affect.prepare(vocabulary, rated),
        causes.prepare(vocabulary, examples["causes"], varied),
        classifier.prepare(vocabulary, questions, classifier.learnable_labels(examples["questions"]), 0.5),
    ]
    heads = [head for _, _, head in prepared]
    parts = [Part(head.task, rows, loss) for rows, loss, head in prepared]
    parts += [_imitating(task, its_answers, half) for task, its_answers in answers.items()]
    torch.manual_seed(recipe.seed)
    network = _lowest_layers(folder.load(), vocabulary, recipe.layers, sum(head.outputs for head in heads))
    rows = _blanked(padded([row[row != PAD] for part in parts for row in part.rows]), recipe.seed)
    once = msgspec.structs.replace(recipe, epochs=1)
    fine_tune(network, rows, _shared_out(parts, heads), once, "Learning the tasks")
    return network, heads


def _imitating(task: str, answers: Answers, repeats: int) -> Part:
    imitation, wanted = load_task(task).imitation, torch.from_numpy(answers.logits).to(best_device())

    def loss(rows: Tensor, logits: Tensor, numbers: Tensor) -> Tensor:
        assert imitation is not None
        length = min(rows.shape[1], wanted.shape[1])
        return imitation(rows[:, :length], logits[:, :length], wanted[numbers % len(wanted), :length])

    return Part(task, np.tile(answers.rows, (repeats, 1)), loss)


def _lowest_layers(detector: folder.Model, vocabulary: Vocabulary, layers: int, outputs: int) -> Network:
    """The detector's positions are repeated to fill a longer row, which its layers hardly notice."""
    shape = msgspec.structs.replace(
        detector.manifest.shape, layers=layers, window=LONGEST_ROW - 2, overlap=0, smoothing=1
    )
    network = Network(shape, len(vocabulary), outputs, DROPOUT)
    weights = load_network(detector.weights).state_dict()
    weights["tokens.weight"] = weights["tokens.weight"][vocabulary.ids_in(detector.vocabulary)]
    places = torch.arange(LONGEST_ROW).sub(1).remainder(detector.manifest.shape.window).add(1)
    places[0] = 0
    weights["positions.weight"] = weights["positions.weight"][places]
    weights |= {"head.weight": torch.zeros(outputs, shape.width), "head.bias": torch.zeros(outputs)}
    network.load_state_dict({name: weights[name] for name in network.state_dict()})
    return network.to(best_device())


def _joined(examples: Sequence[affect.Rated], epochs: int) -> list[affect.Rated]:
    """Short texts in twos and threes, with their mean ratings, so that a word is known wherever it stands."""
    random, short = Random(0), [each for each in examples if len(each.post.content) <= SHORT]
    groups = (random.choices(short, k=random.randint(2, 3)) for _ in range(epochs * len(short) // 3))
    return [
        affect.Rated(
            Post("", "，".join(each.post.content for each in group)),
            *np.mean([(each.valence, each.arousal) for each in group], axis=0),
        )
        for group in groups
    ]


def _blanked(rows: Integers, seed: int) -> Integers:
    """Blank some characters, so that no text is learnt by heart."""
    drawn = np.random.default_rng(seed).random(rows.shape, np.float32) < BLANKED_SHARE
    rows[drawn & (rows > MASK) & ((rows != PAD).sum(axis=1, keepdims=True) > SHORT)] = UNKNOWN
    return rows


def _shared_out(parts: Sequence[Part], heads: Sequence[Head]) -> Loss:
    """Gives each part its own rows of a batch, and its task's outputs."""

    def loss(rows: Tensor, logits: Tensor, numbers: Tensor) -> Tensor:
        shares = logits.split([head.outputs for head in heads], dim=2)
        total, outputs = logits.new_zeros(()), {h.task: each for h, each in zip(heads, shares, strict=True)}
        for part in parts:
            if (own := (numbers >= 0) & (numbers < len(part.rows))).any():
                weight = WEIGHTS[part.task] * own.float().mean()
                total = total + weight * part.loss(rows[own], outputs[part.task][own], numbers[own])
            numbers = numbers - len(part.rows)
        return total

    return loss
