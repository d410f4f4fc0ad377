"""From labelled posts to a model folder: adapt, teach, calibrate, distil, fit the prefilter, write."""

import copy
from pathlib import Path

import numpy as np
import torch
from sklearn.model_selection import KFold

from detector.cascade import probabilities
from detector.folder import Calibration, Manifest
from detector.network import Network
from training.adaptation import adapt
from training.base import Base, load_base
from training.calibration import calibrate
from training.card import write_card
from training.checkpoints import Checkpoints
from training.dataset import Data
from training.excerpts import Excerpts
from training.export import write_folder
from training.labels import Example, truth
from training.loop import best_device
from training.prefilter import fit_prefilter
from training.recipes import Recipe
from training.scoring import post_logits, token_logits
from training.student import distil
from training.teacher import label_tokens, teach

LABELLED_EMPHASIS = 4
EVIDENCE_EMPHASIS = 60


def train(data: Data, base_name: str, recipe: Recipe, out: Path, work: Path) -> None:
    """Write a model folder to `out`, keeping each finished stage under `work` until then."""
    checkpoints = Checkpoints(work, data.labelled, data.posts, data.written, base_name, recipe)
    torch.manual_seed(recipe.seed)
    base = load_base(base_name, data.posts, recipe.student, len(data.aspects))
    tokens = base.vocabulary.encode(data.posts)
    evidence = label_tokens([*data.labelled, *data.written], base.vocabulary, 0).evidence

    def excerpts(evidence_emphasis: int) -> Excerpts:
        """Labelled posts come first among the tokens, and are nearer the subject than the rest."""
        weights = np.ones(len(tokens.ids), np.float32)
        weights[: len(evidence)] = np.where(evidence.any(axis=1), evidence_emphasis, LABELLED_EMPHASIS)
        return Excerpts(tokens, weights, recipe.student.window, best_device(), recipe.seed)

    base.network.to(best_device())
    if recipe.adaptation_tokens:
        checkpoints.fit("adapted", base.network, lambda: adapt(base, excerpts(LABELLED_EMPHASIS), recipe))
    teacher, calibrations = _teach_by_folds(base, data, recipe, checkpoints)

    student = Network(recipe.student, len(base.vocabulary), len(data.aspects)).to(best_device())
    checkpoints.fit("student", student, lambda: distil(student, teacher, excerpts(EVIDENCE_EMPHASIS), recipe))
    thresholds = [calibration.threshold for calibration in calibrations]
    flagged = np.any(probabilities(token_logits(student, tokens), calibrations) >= thresholds, axis=1)
    weights, threshold = fit_prefilter(tokens, flagged, np.any(evidence, axis=1), recipe.student)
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


def _teach_by_folds(
    base: Base, data: Data, recipe: Recipe, checkpoints: Checkpoints
) -> tuple[Network, tuple[Calibration, ...]]:
    """Train a teacher without each fold, calibrate on what they did not see, and average their weights.

    They start from the same weights, so their average is a network, and as good as their ensemble.
    """
    folds = KFold(recipe.folds, shuffle=True, random_state=recipe.seed).split(data.labelled)
    teachers, held_out, logits = [], list[Example](), []
    for number, (seen, unseen) in zip(range(1, recipe.teachers + 1), folds, strict=False):
        teacher = copy.deepcopy(base.network)
        examples = [*(data.labelled[index] for index in seen), *data.written]
        labels = label_tokens(examples, base.vocabulary, recipe.borderline_doubt)
        description = f"Training teacher {number} of {recipe.teachers}"
        checkpoints.fit(
            f"teacher-{number}",
            teacher,
            lambda: teach(teacher, labels, recipe, recipe.seed + number, description),  # noqa: B023
        )
        held_out += [data.labelled[index] for index in unseen]
        tokens = base.vocabulary.encode([data.labelled[index].post for index in unseen])
        logits.append(post_logits(token_logits(teacher, tokens), tokens))
        teachers.append(teacher.state_dict())
    teacher.load_state_dict(
        {name: torch.stack([each[name] for each in teachers]).mean(0) for name in teachers[0]}
    )
    return teacher, calibrate(data.aspects, np.concatenate(logits), truth(held_out))
