"""The starter without a GPU or teachers: the detector's lowest layers learn all the tasks' labels at once."""

from collections.abc import Mapping, Sequence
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
from training.analysers.questions import classifier
from training.analysers.tuning import LONGEST_ROW, Loss, Tuning, fine_tune
from training.loop import best_device
from training.recipes import Positive

DROPOUT = 0.1
BLANKED_SHARE = 0.08
SHORT = 24
"""A text of up to this many characters is joined to others, and has none to spare for blanking."""
CAUSES_THRESHOLD = 0.5
"""Above that of the best F1 on ECPE's tenth fold, since no pair is better than a wrong one."""
WEIGHTS = {"affect": 4.0, "causes": 0.5, "questions": 4.0}
"""These bring the tasks' losses to about one size."""

Shared = tuple[Network, Vocabulary, list[Head]]


class Recipe(Tuning, frozen=True, kw_only=True):
    """The defaults made the starter."""

    epochs: Count = 8
    """Of `affect` and `causes`. `questions` has half as many."""
    batch_tokens: Count = 1536
    batch_rows: Count = 48
    rate: Positive = 5e-4
    layer_decay: Positive = 0.8
    averaged: Count = 8
    layers: Count = 2


def train(examples: Mapping[str, Sequence[Any]], recipe: Recipe) -> Shared:
    detector = folder.load()
    vocabulary, epochs = detector.vocabulary, recipe.epochs
    varied = causes.Recipe(epochs=epochs, reworded_share=0.4, written_repeats=4, threshold=CAUSES_THRESHOLD)
    rated = [*examples["affect"]] * epochs + _joined(examples["affect"], epochs)
    questions = classifier.with_not_questions(examples["questions"]) * -(-epochs // 2)
    prepared: list[tuple[Integers, Loss, Head]] = [
        affect.prepare(vocabulary, rated),
        causes.prepare(vocabulary, examples["causes"], varied),
        classifier.prepare(vocabulary, questions, classifier.learnable_labels(examples["questions"]), 0.5),
    ]
    tables, losses, heads = zip(*prepared, strict=True)
    torch.manual_seed(recipe.seed)
    network = _lowest_layers(detector, recipe.layers, sum(head.outputs for head in heads))
    rows = _blanked(padded([row[row != PAD] for table in tables for row in table]), recipe.seed)
    loss = _shared_out(losses, heads, [*map(len, tables)])
    fine_tune(network, rows, loss, msgspec.structs.replace(recipe, epochs=1), "Learning the tasks")
    return network, vocabulary, [*heads]


def _lowest_layers(detector: folder.Model, layers: int, outputs: int) -> Network:
    """The detector's positions are repeated to fill a longer row, which its layers hardly notice."""
    shape = msgspec.structs.replace(
        detector.shape, layers=layers, window=LONGEST_ROW - 2, overlap=0, smoothing=1
    )
    network = Network(shape, len(detector.vocabulary), outputs, DROPOUT)
    weights = load_network(detector).state_dict()
    places = torch.arange(LONGEST_ROW).sub(1).remainder(detector.shape.window).add(1)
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


def _shared_out(losses: Sequence[Loss], heads: Sequence[Head], counts: Sequence[int]) -> Loss:
    """Gives each task its own rows of a batch, and its own outputs."""

    def loss(rows: Tensor, logits: Tensor, numbers: Tensor) -> Tensor:
        total, by_task = logits.new_zeros(()), logits.split([head.outputs for head in heads], dim=2)
        for task_loss, head, count, outputs in zip(losses, heads, counts, by_task, strict=True):
            if (own := (numbers >= 0) & (numbers < count)).any():
                weight = WEIGHTS[head.task] * own.float().mean()
                total = total + weight * task_loss(rows[own], outputs[own], numbers[own])
            numbers = numbers - count
        return total

    return loss
