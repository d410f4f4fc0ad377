"""From labelled posts to a model folder: adapt, teach, distil, calibrate, fit the prefilter, write."""

import copy
from functools import partial
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import KFold

from detector.cascade import probabilities
from detector.folder import Manifest
from detector.network import Network
from training.adaptation import adapt
from training.base import load_base
from training.calibration import calibrate
from training.card import write_card
from training.checkpoints import Checkpoints
from training.dataset import Data
from training.excerpts import Excerpts
from training.export import write_folder
from training.labels import truth
from training.loop import best_device
from training.prefilter import fit_prefilter
from training.recipes import Recipe
from training.scoring import post_logits, token_logits
from training.student import distil
from training.teacher import TokenLabels, label_tokens, teach

LABELLED_EMPHASIS = 4
EVIDENCE_EMPHASIS = 60


def train(data: Data, base_name: str, recipe: Recipe, out: Path, work: Path) -> None:
    """Write a model folder to `out`, keeping each finished stage under `work` until then."""
    checkpoints = Checkpoints(work, data.labelled, data.posts, data.written, base_name, recipe)
    torch.manual_seed(recipe.seed)
    base = load_base(base_name, data.posts, recipe.student, len(data.aspects))
    base.network.to(best_device())
    tokens = base.vocabulary.encode(data.posts)
    # Labelled posts come first among the tokens, so this ends where they do.
    evidence = label_tokens([*data.labelled, *data.written], base.vocabulary).evidence.max(axis=1) > 0
    seen, held_out = next(KFold(recipe.folds, shuffle=True, random_state=recipe.seed).split(data.labelled))

    def excerpts(evidence_emphasis: int) -> Excerpts:
        stressed = evidence & ~np.isin(tokens.posts()[: len(evidence)], held_out)
        weights = np.ones(len(tokens.ids), np.float32)
        weights[: len(evidence)] = np.where(stressed, evidence_emphasis, LABELLED_EMPHASIS)
        return Excerpts(tokens, weights, recipe.student.window, best_device(), recipe.seed)

    if recipe.adaptation_tokens:
        checkpoints.fit("adapted", base.network, lambda: adapt(base, excerpts(LABELLED_EMPHASIS), recipe))
    examples = [*(data.labelled[index] for index in seen), *data.written]
    labels = label_tokens(examples, base.vocabulary)
    teacher = _average_teachers(base.network, labels, recipe, checkpoints)
    torch.manual_seed(recipe.seed)  # So that a resumed run draws what an unbroken one does.
    student = Network(recipe.student, len(base.vocabulary), len(data.aspects)).to(best_device())
    checkpoints.fit("student", student, lambda: distil(student, teacher, excerpts(EVIDENCE_EMPHASIS), recipe))

    logits = token_logits(student, tokens)
    calibrations = calibrate(
        data.aspects, post_logits(logits, tokens)[held_out], truth(data.labelled)[held_out]
    )
    thresholds = [calibration.threshold for calibration in calibrations]
    flagged = np.any(probabilities(logits, calibrations) >= thresholds, axis=1)
    weights, threshold = fit_prefilter(tokens, flagged, evidence, recipe.student)
    manifest = Manifest(
        name=out.resolve().name,
        reads="windows",
        shape=recipe.student,
        aspects=data.aspects,
        calibrations=calibrations,
        prefilter_threshold=threshold,
    )
    write_folder(out, manifest, student, base.vocabulary, weights)
    write_card(out, data, base_name)
    checkpoints.remove()


def _average_teachers(
    start: Network, labels: TokenLabels, recipe: Recipe, checkpoints: Checkpoints
) -> Network:
    """Teachers that start from the same weights stay close enough for their weights to be averaged."""
    all_weights = []
    for number in range(1, recipe.teachers + 1):
        teacher = copy.deepcopy(start)
        description = f"Training teacher {number} of {recipe.teachers}"
        checkpoints.fit(
            f"teacher-{number}",
            teacher,
            partial(teach, teacher, labels, recipe, recipe.seed + number, description),
        )
        all_weights.append(teacher.state_dict())
    teacher.load_state_dict(
        {name: torch.stack([each[name] for each in all_weights]).mean(0) for name in all_weights[0]}
    )
    return teacher
