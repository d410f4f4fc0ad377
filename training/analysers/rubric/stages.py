"""Weak pre-training, cross-prompt fine-tuning and target fine-tuning (Song et al., 2020)."""

import copy
import zlib
from collections.abc import Callable, Sequence
from typing import Annotated

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from scipy.special import expit, logit
from torch import Tensor
from torch.nn import functional

from detector.analysers.rubric import Scale
from detector.folder import Count
from training.analysers.rubric.embedding import Embedded
from training.analysers.rubric.reading import Essay
from training.analysers.rubric.scorer import Scorer
from training.analysers.tuning import Tuning
from training.loop import mixed_precision, steps
from training.recipes import Positive

Scores = NDArray[np.float64]
Loss = Callable[[Tensor, Tensor], Tensor]

FOLDS = 5
SCORED_AT_ONCE = 16
PRIOR_ESSAYS = 2


class Recipe(Tuning, frozen=True, kw_only=True):
    """How to train `rubric`. `epochs` is for the target prompt, and the other stages have their own."""

    layers: Count = 8
    """How many of BERT's layers make the embeddings."""
    epochs: Count = 12
    earlier_epochs: Count = 8
    batch_rows: Count = 16
    earlier_batch_rows: Count = 32
    rate: Positive = 5e-4
    dropout: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.3


def new_scorer(embedded: Embedded, recipe: Recipe) -> Scorer:
    torch.manual_seed(recipe.seed)
    return Scorer(embedded.width, recipe.dropout).to(embedded.device)


def pretrain(scorer: Scorer, embedded: Embedded, essays: Sequence[Essay], recipe: Recipe) -> Scorer:
    """Tell good from poor by cross-entropy. A grade between them is a target between 0 and 1."""
    loss = functional.binary_cross_entropy_with_logits
    return _fit(scorer, embedded, *hold_out(essays, 2 * FOLDS), _earlier(recipe), loss, "Weak scores")


def transfer(scorer: Scorer, embedded: Embedded, essays: Sequence[Essay], recipe: Recipe) -> Scorer:
    parts = hold_out(essays, 2 * FOLDS)
    return _fit(scorer, embedded, *parts, _earlier(recipe), _squared_error, "Other prompts")


def tune(scorer: Scorer, embedded: Embedded, essays: Sequence[Essay], recipe: Recipe) -> tuple[Scorer, Scale]:
    """The essays are on one scale, whatever their prompts. A quarter choose the epoch and set the scale."""
    learnt, held_out = hold_out([Essay(essay.text, essay.score) for essay in essays], FOLDS - 1)
    tuned = _fit(scorer, embedded, learnt, held_out, recipe, _squared_error, "The target prompt")
    return tuned, fit_scale(predict(tuned, embedded, held_out), scores_of(essays))


def fit_scale(outputs: Scores, scores: Scores) -> Scale:
    """Give outputs on unseen essays the mean and spread of the true scores.

    A regression shrinks towards the mean. Merely rounded, it would give nearly every essay the middle grade.
    """
    slope = scores.std() / outputs.std() if outputs.std() > 1e-6 else 0
    return Scale(
        tuple(np.unique(scores).tolist()), float(slope), float(scores.mean() - slope * outputs.mean())
    )


def hold_out(essays: Sequence[Essay], folds: int, fold: int = 0) -> tuple[list[Essay], list[Essay]]:
    """All but one of so many fixed parts, and that part. Each has its share of every prompt and score."""
    order = sorted(essays, key=lambda each: (each.prompt, each.score, zlib.crc32(each.text.encode())))
    return [each for number, each in enumerate(order) if number % folds != fold], order[fold::folds]


def scores_of(essays: Sequence[Essay]) -> Scores:
    return np.array([essay.score for essay in essays], float)


@torch.no_grad()
def predict(scorer: Scorer, embedded: Embedded, essays: Sequence[Essay]) -> Scores:
    parts = (essays[first : first + SCORED_AT_ONCE] for first in range(0, len(essays), SCORED_AT_ONCE))
    return torch.cat([_logits(scorer.eval(), embedded, part) for part in parts]).double().cpu().numpy()


def _logits(scorer: Scorer, embedded: Embedded, essays: Sequence[Essay]) -> Tensor:
    embeddings, present, by_essay = embedded.batch(essays)
    with mixed_precision():
        features = scorer.features(embeddings, present)
    return scorer.logits(features, present, by_essay)


def _fit(
    start: Scorer,
    embedded: Embedded,
    learnt: Sequence[Essay],
    held_out: Sequence[Essay],
    recipe: Recipe,
    loss: Loss,
    description: str,
) -> Scorer:
    """Train a copy, and return it as it was at the epoch that did best on the essays held out."""
    scorer = copy.deepcopy(start)
    scorer.lstm.flatten_parameters()
    torch.manual_seed(recipe.seed)
    random = np.random.default_rng(recipe.seed)
    targets, offsets = _targets_and_offsets([*learnt, *held_out])
    both = torch.tensor(np.array([targets, offsets]), dtype=torch.float)
    scorer.out.bias.data -= float(
        predict(scorer, embedded, learnt[:: len(learnt) // SCORED_AT_ONCE + 1]).mean()
    )
    kept = []

    def keep() -> None:
        logits = predict(scorer, embedded, held_out) + offsets[len(learnt) :]
        # The scale is set afterwards, so an error that all essays share is none.
        kept.append((np.var(expit(logits) - targets[len(learnt) :]), copy.deepcopy(scorer.state_dict())))
        scorer.train()

    count = -(-len(learnt) // recipe.batch_rows)
    drawn = [
        part for _ in range(recipe.epochs) for part in np.array_split(random.permutation(len(learnt)), count)
    ]
    for step in steps(scorer, [{"params": scorer.parameters(), "lr": recipe.rate}], len(drawn), description):
        if step and step % count == 0:
            keep()
        wanted, offset = both[:, drawn[step]].to(embedded.device, non_blocking=True)
        logits = _logits(scorer, embedded, [learnt[number] for number in drawn[step]])
        loss(logits + offset, wanted).backward()
    keep()
    scorer.load_state_dict(min(kept, key=lambda each: each[0])[1])
    return scorer.eval()


def _targets_and_offsets(essays: Sequence[Essay]) -> tuple[Scores, Scores]:
    """Scores scaled from 0 to 1, and the logit of each prompt's mean.

    With that added to its output, the scorer need not learn which topics were marked more kindly.
    """
    scores = scores_of(essays)
    targets = (scores - scores.min()) / np.ptp(scores)
    _, prompts = np.unique([essay.prompt for essay in essays], return_inverse=True)
    means = (np.bincount(prompts, targets) + PRIOR_ESSAYS * targets.mean()) / (
        np.bincount(prompts) + PRIOR_ESSAYS
    )
    return targets, logit(means)[prompts]


def _squared_error(logits: Tensor, targets: Tensor) -> Tensor:
    return functional.mse_loss(logits.sigmoid(), targets)


def _earlier(recipe: Recipe) -> Recipe:
    return msgspec.structs.replace(recipe, epochs=recipe.earlier_epochs, batch_rows=recipe.earlier_batch_rows)
