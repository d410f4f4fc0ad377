"""Fine-tuning a full-size network on rows of tokens, by a loss that the task supplies."""

from collections.abc import Callable, Iterator, Sequence
from typing import Annotated, Any

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel

from corpus.posts import Post
from detector.folder import Count, Shape
from detector.network import Network
from detector.vocabulary import PAD, Integers
from training.base import Base, load_base
from training.loop import against_gradient, best_device, freeze, limit_caches, mixed_precision, steps
from training.recipes import Amount, Positive

LONGEST_ROW = 512
LENGTH_JITTER = 0.2

Loss = Callable[[Tensor, Tensor, Tensor], Tensor]
"""From a batch's rows (cut to its longest), its logits, and the numbers of those rows among all."""


class Tuning(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The part of a recipe that all tasks have. Each extends it, and sets its own defaults."""

    seed: Amount = 0
    epochs: Count = 4
    batch_tokens: Count = 4096
    batch_rows: Count = 4096
    rate: Positive = 5e-5
    layer_decay: Positive = 0.9
    """Each layer learns at this share of the rate of the one above."""
    head_rate: Positive = 1e-3
    averaged: Count = 1
    """The result is the mean of the weights at this many evenly spaced points in the second half."""
    adversarial_step: Annotated[float, msgspec.Meta(ge=0)] = 0.0
    """Above zero, each batch is learnt again with the embeddings moved this far the worst way."""
    frozen_layers: Amount = 0

    def __post_init__(self) -> None:
        if self.adversarial_step and self.frozen_layers:
            raise ValueError("frozen_layers holds the embeddings still, so it needs adversarial_step = 0")


def start(base: str, posts: Sequence[Post], outputs: int) -> Base:
    """A pretrained BERT with so many outputs at each token, on the best device."""
    limit_caches()
    reading = Shape(layers=1, width=1, heads=1, inner_width=1, window=LONGEST_ROW - 2, overlap=0, smoothing=1)
    loaded = load_base(base, posts, reading, outputs)
    loaded.network.to(best_device())
    return loaded


def fine_tune(network: Network, rows: Integers, loss: Loss, tuning: Tuning, description: str) -> None:
    """Train on every one of the padded rows in each epoch."""
    random = np.random.default_rng(tuning.seed)
    torch.manual_seed(tuning.seed)
    room = (rows != PAD).sum(axis=1).clip(min=tuning.batch_tokens // tuning.batch_rows)
    drawn = [batch for _ in range(tuning.epochs) for batch in batches(room, tuning.batch_tokens, random)]
    checkpoints = np.linspace(len(drawn) // 2, len(drawn), tuning.averaged, dtype=int)[:-1]

    freeze(network, tuning.frozen_layers)
    waiting = on_device(rows, drawn, network.head.weight.device)
    average = AveragedModel(network)

    def learn(batch: Tensor, numbers: Tensor) -> None:
        with mixed_precision():
            logits = network.token_logits(batch, network.states(batch, padded=True)[-1])
        loss(batch, logits, numbers).backward()

    for step in steps(network, rates_by_depth(network, tuning), len(drawn), description):
        if step in checkpoints:
            average.update_parameters(network)
        batch, numbers = next(waiting)
        learn(batch, numbers)
        if tuning.adversarial_step:
            with against_gradient(network.tokens.weight, tuning.adversarial_step):
                learn(batch, numbers)
    average.update_parameters(network)
    network.load_state_dict(average.module.state_dict())


def batches(lengths: Integers, batch_tokens: int, random: np.random.Generator) -> Iterator[Integers]:
    """The numbers of all rows, in batches of like length that differ from call to call."""
    order = np.argsort(lengths * random.uniform(1, 1 + LENGTH_JITTER, len(lengths)))
    filled = np.cumsum(lengths[order]) // batch_tokens
    parts = np.split(order, np.flatnonzero(np.diff(filled)) + 1)
    return (parts[number] for number in random.permutation(len(parts)))


def on_device(
    rows: Integers, drawn: Sequence[Integers], device: torch.device
) -> Iterator[tuple[Tensor, Tensor]]:
    """Each batch, cut to its longest row, and its rows' numbers. All is sent at once, so no step waits."""
    lengths, all_rows = (rows != PAD).sum(axis=1), torch.from_numpy(rows).to(device)
    sent = torch.from_numpy(np.concatenate(drawn)).to(device).split([*map(len, drawn)])
    for batch, numbers in zip(drawn, sent, strict=True):
        yield all_rows[numbers, : lengths[batch].max()], numbers


def rates_by_depth(network: Network, tuning: Tuning) -> list[dict[str, Any]]:
    embeddings = nn.ModuleList([network.tokens, network.positions, network.norm])
    return [
        {"params": network.head.parameters(), "lr": tuning.head_rate},
        *(
            {"params": part.parameters(), "lr": tuning.rate * tuning.layer_decay**depth}
            for depth, part in enumerate([*reversed(network.layers), embeddings])
        ),
    ]
