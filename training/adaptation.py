"""Masked-language training, which teaches an encyclopedia's BERT how people write on boards."""

import torch
from torch import nn
from torch.nn import functional

from detector.vocabulary import MASK
from training.base import Base
from training.excerpts import Excerpts
from training.loop import mixed_precision, steps
from training.recipes import Recipe

RATE = 1e-4
MASKED_SHARE = 0.2


def adapt(base: Base, excerpts: Excerpts, recipe: Recipe) -> None:
    network = base.network
    both = nn.ModuleList([network, base.word_head]).to(network.head.weight.device)
    groups = [{"params": both.parameters(), "lr": RATE}]
    for _ in steps(both, groups, recipe.adaptation_tokens // recipe.batch_tokens, "Reading the posts"):
        rows = excerpts.draw(recipe.batch_tokens)
        # Most Chinese words have two characters, and one is too easily guessed from the other.
        firsts = torch.randperm(rows.numel() - 1, device=rows.device)[
            : int(rows.numel() * MASKED_SHARE / 1.5)
        ]
        asked = torch.cat([firsts, firsts[::2] + 1])
        masked = rows.flatten().index_fill(0, asked, MASK).view_as(rows)
        with mixed_precision():
            guesses = base.word_head(network.states(masked, padded=False)[-1][asked], network.tokens.weight)
            loss = functional.cross_entropy(guesses, rows.flatten()[asked])
        loss.backward()
