"""Masked-language models that answer one aspect's prompt, tuned on pairs (Huang 2024, section 4.2.1)."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor, nn
from torch.nn import functional

from detector.vocabulary import Floats, Integers
from training.base import Base
from training.loop import mixed_precision, steps
from training.prompts.encoding import Encodings, Prompt
from training.prompts.reader import Reader, verbalizer
from training.prompts.recipe import PromptRecipe

WEIGHING_PAIRS = 40
LEAST_WEIGHT = 0.01
LENGTH_JITTER = 0.15

Pairs = Integers
"""Rows of a positive segment's number and a negative one's."""


def pair_loss(yes: Tensor, no: Tensor, margin: float, margin_weight: float) -> Tensor:
    """Formula 4.6, from the logits of each pair's positive and negative."""
    cross_entropy = functional.softplus(-yes) + functional.softplus(no)
    shortfall = functional.relu(margin - (yes.sigmoid() - no.sigmoid()))
    return ((1 - margin_weight) * cross_entropy + margin_weight * shortfall).mean()


def pair_up(positives: Integers, negatives: Integers) -> Pairs:
    """The longer side loses its last ones."""
    count = min(len(positives), len(negatives))
    return np.column_stack([positives[:count], negatives[:count]])


class Ensemble(nn.Module):
    """The members start alike, and differ by their dropout and the order of their lessons."""

    weights: Tensor
    studied: Tensor
    """By segment, whether it is in a labelled pair that the members were tuned on."""

    def __init__(
        self, base: Base, encodings: Encodings, prompt: Prompt, recipe: PromptRecipe, *, margin_loss: bool
    ) -> None:
        super().__init__()
        self._encodings, self._prompt, self.recipe = encodings, prompt, recipe
        self._margin_weight = recipe.margin_weight * margin_loss
        self.members = [
            Reader(base, recipe.trained_layers, verbalizer(base, prompt)) for _ in range(recipe.members)
        ]
        # Only a ModuleList's weights are trained and saved, but it forgets its items' type.
        self._registered = nn.ModuleList(self.members)
        self.register_buffer("weights", torch.ones(recipe.members))
        self.register_buffer("studied", torch.zeros(len(encodings.lengths), dtype=torch.bool))

    def logits(self, chosen: Integers, members: Sequence[int] = ()) -> Floats:
        """Formula 4.9, over the given members or all."""
        members = list(members or range(len(self.members)))
        logits = np.tile(self._score(members[0], chosen), (len(members), 1))
        in_doubt = expit(logits[0]) >= self.recipe.plainly_negative
        for row, member in enumerate(members[1:], 1):
            logits[row, in_doubt] = self._score(member, chosen[in_doubt])
        return np.asarray(np.average(logits, axis=0, weights=self.weights.numpy()[members]), np.float32)

    def tune(self, lessons: Sequence[Pairs], random: np.random.Generator, description: str = "") -> None:
        """Weigh each member by how well it does already, and then train it on its own pairs."""
        recipe = self.recipe
        sample = random.permutation(lessons[0])[:WEIGHING_PAIRS]
        for member in range(len(self.members)):
            right = (self._score(member, sample.ravel()).reshape(-1, 2) > 0) == [True, False]
            self.weights[member] = max(LEAST_WEIGHT, float(right.mean()))

        count = min(recipe.tuning_pairs, recipe.epochs * max(map(len, lessons)))
        count = max(count, recipe.fewest_steps * recipe.batch_pairs)
        batches = [self._batches(pairs, count, random) for pairs in lessons]
        groups = [{"params": self.parameters(), "lr": recipe.rate}]
        for step in steps(self, groups, len(batches[0]), description):
            for reader, own in zip(self.members, batches, strict=True):
                with mixed_precision():
                    logits = reader(self._encodings.rows(own[step].ravel(), self._prompt))
                yes, no = logits.view(-1, 2).unbind(1)
                pair_loss(yes, no, recipe.margin, self._margin_weight).backward()

    def _batches(self, pairs: Pairs, count: int, random: np.random.Generator) -> list[Pairs]:
        """Segments are paired anew by their lengths, roughly, so that a batch has little padding."""
        drawn = np.resize(random.permutation(pairs), (count, 2))
        lengths = self._encodings.lengths[drawn] * random.lognormal(0, LENGTH_JITTER, drawn.shape)
        drawn = np.take_along_axis(drawn, lengths.argsort(axis=0), axis=0)
        batches = np.array_split(drawn, -(-count // self.recipe.batch_pairs))
        return [batches[place] for place in random.permutation(len(batches))]

    def _score(self, member: int, chosen: Integers) -> Floats:
        if not len(chosen):
            return np.zeros(0, np.float32)
        return self.members[member].score(self._encodings, chosen, self._prompt)[:, 0]
