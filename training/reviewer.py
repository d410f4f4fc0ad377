"""Fine-tuning a reviewer on digests of the labelled texts."""

from collections.abc import Iterator

import numpy as np
import torch

from detector.digests import Digests
from detector.network import Network
from detector.reviewing import highest_by_text
from detector.vocabulary import MASK, Floats
from training.loop import freeze, steps
from training.recipes import Learning
from training.teacher import TokenLabels, loss, rates_by_depth

PLAINLY_NO = -3.5
"""The first network's log-odds under which a text without evidence has little to teach."""
PLAIN_NOES_KEPT = 0.08
NOISE_TOKENS = 24
EVIDENCE_BOOST = 2.0
MASKED_SHARE = 0.05


def teach_reviewer(labels: TokenLabels, odds: Floats, recipe: Learning, network: Network, seed: int) -> None:
    """`odds` are the first network's. They end where the real posts do, and written ones follow."""
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    batches = [batch for _ in range(recipe.epochs) for batch in _epoch(labels, odds, recipe, random)]
    freeze(network, recipe.frozen_layers)
    for step in steps(network, rates_by_depth(network, recipe.rate), len(batches), "Training a reviewer"):
        digests = batches[step]
        is_context = digests.words & ~labels.evidence[digests.sources].any(axis=-1)
        rows = np.where(is_context & (random.random(is_context.shape) < MASKED_SHARE), MASK, digests.rows)
        loss(network, labels, rows, digests.sources, digests.words).backward()


def _epoch(
    labels: TokenLabels, odds: Floats, recipe: Learning, random: np.random.Generator
) -> Iterator[Digests]:
    """Each text that could be in doubt, cut anew by disturbed odds, in batches of like length."""
    tokens, lengths = labels.tokens, np.diff(labels.tokens.bounds)
    is_written = tokens.bounds[:-1] >= len(odds)
    odds = np.pad(odds, ((0, len(tokens.ids) - len(odds)), (0, 0)))
    is_telling = (highest_by_text(odds, tokens) > PLAINLY_NO) | (highest_by_text(labels.evidence, tokens) > 0)
    chances = np.select([is_written, is_telling.any(axis=1)], [recipe.written_share, 1], PLAIN_NOES_KEPT)
    texts = random.permutation(np.flatnonzero((random.random(len(lengths)) < chances) & (lengths > 0)))

    noise = random.standard_normal((len(odds) // NOISE_TOKENS + 1, odds.shape[1]), np.float32)
    is_boosted = np.repeat(random.random(len(lengths)) < 0.5, lengths)[:, None]
    odds = (
        odds + noise.repeat(NOISE_TOKENS, axis=0)[: len(odds)] + EVIDENCE_BOOST * labels.evidence * is_boosted
    )

    sizes = np.minimum(lengths[texts], random.integers(*recipe.digest_sizes, len(texts), endpoint=True))
    order = np.argsort(-sizes, kind="stable")
    texts, sizes = texts[order], sizes[order]
    batches, first = [], 0
    while first < len(texts):
        end = first + max(1, recipe.batch_tokens // (sizes[first] + 2))
        batches.append(Digests.of(tokens, texts[first:end], odds, sizes[first]))
        first = end
    return (batches[index] for index in random.permutation(len(batches)))
