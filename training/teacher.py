"""Fine-tuning a full-size network on labelled windows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detector.network import Network
from detector.vocabulary import FIELDS, Floats, Integers, Tokens, Vocabulary
from detector.windows import Windows
from training.labels import Example
from training.loop import freeze, mixed_precision, steps
from training.prefilter import Marks
from training.recipes import Recipe

BATCHES_SORTED_TOGETHER = 4
BORDERLINE_DOUBT = 0.25
UNMARKED_WEIGHT = 0.05
TOKEN_WEIGHT = 5.0
LAYER_DECAY = 0.9


@dataclass(frozen=True)
class TokenLabels:
    """Labels by token and aspect."""

    tokens: Tokens
    answers: Floats
    """The post's answer, drawn towards a half where it was a close call. NaN if unknown."""
    evidence: Floats


def label_tokens(examples: Sequence[Example], vocabulary: Vocabulary) -> TokenLabels:
    tokens = vocabulary.encode([example.post for example in examples])
    answers = np.full((len(tokens.ids), len(examples[0].labels)), np.nan, np.float32)
    evidence = np.zeros_like(answers)
    for number, example in enumerate(examples):
        first, end = tokens.bounds[[2 * number, 2 * number + 2]]
        for column, label in enumerate(example.labels):
            if label:
                answers[first:end, column] = abs(label.positive - BORDERLINE_DOUBT * label.borderline)
                spans = [
                    (2 * number + FIELDS.index(each.field), each.start, each.end) for each in label.evidence
                ]
                marked = Windows.from_spans(tokens, spans)
                for start, stop in zip(marked.starts, marked.ends, strict=True):
                    evidence[start:stop, column] = 1
    return TokenLabels(tokens, answers, evidence)


def teach(network: Network, labels: TokenLabels, recipe: Recipe, seed: int, description: str) -> None:
    random = np.random.default_rng(seed)
    torch.manual_seed(seed)
    batches = [batch for _ in range(recipe.teacher_epochs) for batch in _epoch(labels, recipe, random)]
    freeze(network, recipe.frozen_layers)
    for step in steps(network, rates_by_depth(network, recipe.teacher_rate), len(batches), description):
        windows = batches[step]
        # A window answers for its core, and learns from a little more.
        scored = windows.cores(labels.tokens, network.shape.overlap // 2)
        loss(network, labels, windows.rows(labels.tokens), windows.token_indexes(), scored).backward()


def _epoch(labels: TokenLabels, recipe: Recipe, random: np.random.Generator) -> Iterator[Windows]:
    """Every window with evidence and a draw of the others, cut at new places, in batches of like length."""
    shape = recipe.student
    size = max(2 * shape.overlap, int(shape.window * random.uniform(0.75, 1)))
    windows = Windows.whole_texts(labels.tokens).cut(size, shape.overlap)
    evidence_before = np.append(0, np.cumsum(labels.evidence.any(axis=1)))
    has_evidence = evidence_before[windows.ends] > evidence_before[windows.starts]
    others = random.permutation(np.flatnonzero(~has_evidence))
    drawn = others[: int(recipe.negatives_per_positive * has_evidence.sum())]
    chosen = random.permutation(np.append(np.flatnonzero(has_evidence), drawn))
    pools = np.arange(len(chosen)) // (recipe.teacher_batch * BATCHES_SORTED_TOGETHER)
    chosen = chosen[np.lexsort(((windows.ends - windows.starts)[chosen], pools))]
    for first in random.permutation(np.arange(0, len(chosen), recipe.teacher_batch)):
        yield windows[chosen[first : first + recipe.teacher_batch]]


def loss(network: Network, labels: TokenLabels, ids: Integers, cells: Integers, scored: Marks) -> Tensor:
    """`cells` has the labelled token behind each of `ids`, and `scored` marks those that are learnt from."""
    arrays = ids, np.where(scored[..., None], labels.answers[cells], np.nan), labels.evidence[cells]
    rows, answers, evidence = (torch.from_numpy(array).to(network.head.weight.device) for array in arrays)
    with mixed_precision():
        logits = network.token_logits(rows, network.states(rows, padded=True)[-1])
    positive, negative = answers > 0.5, answers < 0.5
    answers, marked = answers.nan_to_num(), positive & (evidence > 0)
    certain = marked | negative

    # Unmarked text in a positive post may be positive too, so it is only a faint no.
    weights = certain + UNMARKED_WEIGHT * (positive & ~marked)
    by_token = functional.binary_cross_entropy_with_logits(logits, answers * marked, weights)

    # What is served is a window's peak, so the one worst phrase of a negative window counts in full.
    peaks = network.smooth(rows, logits).masked_fill(~certain, -30).amax(dim=1)
    by_peak = functional.binary_cross_entropy_with_logits(
        peaks, answers.amax(dim=1) * marked.any(dim=1), certain.any(dim=1).float()
    )
    return TOKEN_WEIGHT * by_token + by_peak


def rates_by_depth(network: Network, rate: float) -> list[dict[str, Any]]:
    embeddings = torch.nn.ModuleList([network.tokens, network.positions, network.norm])
    parts = [network.head, *reversed(network.layers), embeddings]
    return [
        {"params": part.parameters(), "lr": rate * LAYER_DECAY**depth} for depth, part in enumerate(parts)
    ]
