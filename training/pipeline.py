"""From labelled posts to a model folder: adapt, teach, distil, calibrate, fit the prefilter, write."""

import dataclasses
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import KFold

from detector.cascade import probabilities
from detector.network import Network
from detector.vocabulary import Integers
from training import contrast
from training.adaptation import adapt
from training.aspects import ASPECTS
from training.base import load_base
from training.calibration import calibrate
from training.checkpoints import Checkpoints
from training.dataset import Data
from training.excerpts import Excerpts
from training.finishing import finish
from training.guessing import with_evidence
from training.labels import truth
from training.loop import best_device, limit_caches
from training.recipes import Recipe
from training.scoring import post_logits, token_logits
from training.student import distil
from training.teacher import TokenLabels, label_tokens, teach

LABELLED_EMPHASIS = 4
EVIDENCE_EMPHASIS = 60


def train(data: Data, base_name: str, recipe: Recipe, out: Path, work: Path) -> None:
    """Write a model folder to `out`, keeping each finished stage under `work` until then."""
    limit_caches()
    data = dataclasses.replace(data, labelled=with_evidence(data.labelled))
    if recipe.contrast_pairs and data.aspects == ASPECTS:
        data = dataclasses.replace(data, written=[*data.written, *contrast.training_examples()])
    checkpoints = Checkpoints(work, data.labelled, data.posts, data.written, base_name, recipe)
    torch.manual_seed(recipe.seed)
    base = load_base(base_name, data.posts, recipe.student, len(data.aspects))
    base.network.to(best_device())
    tokens = base.vocabulary.encode(data.posts)
    # Labelled posts come first among the tokens, so this ends where they do.
    evidence = label_tokens([*data.labelled, *data.written], base.vocabulary).evidence.max(axis=1) > 0
    seen, held_out = split(data, recipe)

    def excerpts(evidence_emphasis: int) -> Excerpts:
        stressed = evidence & ~np.isin(tokens.posts()[: len(evidence)], held_out)
        weights = np.ones(len(tokens.ids), np.float32)
        weights[: len(evidence)] = np.where(stressed, evidence_emphasis, LABELLED_EMPHASIS)
        return Excerpts(tokens, weights, recipe.student.window, best_device(), recipe.seed)

    if recipe.adaptation_tokens:
        checkpoints.fit("adapted", base.network, lambda: adapt(base, excerpts(LABELLED_EMPHASIS), recipe))
    examples = [*(data.labelled[index] for index in seen), *data.written]
    labels = label_tokens(examples, base.vocabulary)
    teacher = checkpoints.average("teacher", base.network, recipe.teachers, partial(_teach, labels, recipe))
    if recipe.distillation_tokens:
        torch.manual_seed(recipe.seed)  # So that a resumed run draws what an unbroken one does.
        network = Network(recipe.student, len(base.vocabulary), len(data.aspects)).to(best_device())
        checkpoints.fit(
            "student", network, lambda: distil(network, teacher, excerpts(EVIDENCE_EMPHASIS), recipe)
        )
        read, made = tokens, f"It is distilled from {base_name}, fine-tuned on windows."
    else:
        # At full size, reading every post would take longer than training did.
        network, made = teacher, f"It is {base_name}, fine-tuned on windows."
        read = base.vocabulary.encode([example.post for example in data.labelled])

    logits = token_logits(network, read)
    calibrations = calibrate(
        data.aspects, post_logits(logits, read)[held_out], truth(data.labelled)[held_out]
    )
    thresholds = [calibration.threshold for calibration in calibrations]
    flagged = np.zeros(len(tokens.ids), bool)
    flagged[: len(logits)] = np.any(probabilities(logits, calibrations) >= thresholds, axis=1)
    finish(out, data, network, base.vocabulary, calibrations, flagged, made=made)
    checkpoints.remove()


def _teach(labels: TokenLabels, recipe: Recipe, teacher: Network, number: int) -> None:
    teach(teacher, labels, recipe, recipe.seed + number, f"Training teacher {number} of {recipe.teachers}")


def split(data: Data, recipe: Recipe) -> tuple[Integers, Integers]:
    """The numbers of the labelled posts that are learnt from, and of those held out for calibration."""
    seen, held_out = next(KFold(recipe.folds, shuffle=True, random_state=recipe.seed).split(data.labelled))
    return seen, held_out
