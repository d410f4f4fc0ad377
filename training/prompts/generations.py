"""iPET: each member goes on to learn from segments that other members label (Schick and Schütze 2021)."""

import numpy as np
from scipy.special import expit

from detector.vocabulary import Floats, Integers
from training.prompts.ensemble import Ensemble, Pairs, pair_up

GROWTH = 5
TEACHER_SHARE = 0.25


def teach_each_other(
    ensemble: Ensemble, labelled: Pairs, unlabelled: Integers, random: np.random.Generator, name: str
) -> None:
    recipe = ensemble.recipe
    for generation in range(1, recipe.generations):
        # No more are drawn than a member has time for, or they would crowd out the true labels.
        wanted = min(len(labelled) * (GROWTH**generation - 1), recipe.tuning_pairs // 2)
        lessons = []
        for member in range(recipe.members):
            logits = ensemble.logits(unlabelled, teachers_of(member, recipe.members, random))
            lessons.append(np.concatenate([labelled, pseudo_pairs(unlabelled, logits, wanted, random)]))
        description = f"{name}: generation {generation + 1} of {recipe.generations}"
        ensemble.tune(lessons, random, description)


def teachers_of(member: int, members: int, random: np.random.Generator) -> list[int]:
    """A random share of the others, and never nobody: a lone member teaches itself."""
    others = [other for other in random.permutation(members).tolist() if other != member] or [member]
    return others[: max(1, round(TEACHER_SHARE * len(others)))]


def pseudo_pairs(pool: Integers, logits: Floats, wanted: int, random: np.random.Generator) -> Pairs:
    """Draw in proportion to confidence. Pairs keep the classes even, so a scarce class means fewer."""
    order = np.argsort(random.exponential(size=len(pool)) / expit(np.abs(logits)))
    positive = logits[order] > 0
    return pair_up(pool[order][positive], pool[order][~positive])[:wanted]
