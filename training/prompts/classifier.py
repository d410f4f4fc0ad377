"""The classifier that is served, which learns the ensembles' soft labels (Huang 2024, section 4.2.3)."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detector.vocabulary import Floats
from training.loop import mixed_precision, steps
from training.prompts.encoding import Encodings, on_device
from training.prompts.ensemble import LENGTH_JITTER
from training.prompts.reader import Reader
from training.prompts.recipe import PromptRecipe

TEMPERATURE = 2.0


def divergence(logits: Tensor, soft_logits: Tensor) -> Tensor:
    """Formula 4.12 at iPET's temperature, averaged over the soft labels that are not NaN."""
    ours, theirs = (
        functional.logsigmoid(torch.stack([each, -each]) / TEMPERATURE)
        for each in (logits, soft_logits.nan_to_num())
    )
    known = ~soft_logits.isnan()
    each = functional.kl_div(ours, theirs, reduction="none", log_target=True).sum(dim=0)
    return TEMPERATURE**2 * (each * known).sum() / known.sum()


def learn_soft_labels(
    reader: Reader,
    encodings: Encodings,
    soft_logits: Floats,
    recipe: PromptRecipe,
    random: np.random.Generator,
) -> None:
    """`soft_logits` is by segment and aspect."""
    taught = np.flatnonzero(~np.isnan(soft_logits).all(axis=1))
    batches = []
    for _ in range(recipe.classifier_epochs):
        order = np.argsort(encodings.lengths[taught] * random.lognormal(0, LENGTH_JITTER, len(taught)))
        alike = np.array_split(taught[order], -(-len(taught) // recipe.classifier_batch))
        batches += [alike[place] for place in random.permutation(len(alike))]
    groups = [{"params": reader.parameters(), "lr": recipe.rate}]
    for step in steps(reader, groups, len(batches), "Training the classifier"):
        with mixed_precision():
            logits = reader(encodings.rows(batches[step]))
        divergence(logits, on_device(soft_logits[batches[step]])).backward()
