"""Training `rubric`: a scorer for a lab's own graded scale (Song et al., 2020)."""

from collections import Counter
from collections.abc import Sequence

import msgspec
import numpy as np

from corpus.errors import MhlError
from detector.analysers.folder import Head
from detector.analysers.reader import Reader
from detector.analysers.rubric import SCORER_FILE, Analyser
from training.analysers.rubric import stages
from training.analysers.rubric.embedding import Embedded, frozen_encoder
from training.analysers.rubric.reading import Essay, read_essays
from training.analysers.rubric.scorer import as_onnx
from training.analysers.rubric.stages import Recipe, Scores, scores_of
from training.analysers.task import Figures, Job, Task, Trained

FEWEST_ESSAYS = 20
PROMPTS_SHOWN = 5


def train(job: Job[Essay, Recipe]) -> Trained:
    prompt, recipe = job.extras.prompt, job.recipe
    target = [essay for essay in job.examples if prompt in (None, essay.prompt)]
    others = [essay for essay in job.examples if prompt not in (None, essay.prompt)]
    if not target:
        largest = Counter(essay.prompt for essay in others).most_common(PROMPTS_SHOWN)
        raise MhlError(
            f"No text has the prompt {prompt!r}. Give one such as {[name for name, _ in largest]}."
        )
    weak = read_essays(job.extras.weak)
    for name, essays in (("The target prompt", target), ("The other prompts", others), ("--weak", weak)):
        if essays and (len(essays) < FEWEST_ESSAYS or not np.ptp(scores_of(essays))):
            raise MhlError(f"{name}: give at least {FEWEST_ESSAYS} texts, not all with the same score.")

    network, vocabulary = frozen_encoder(job.base, job.examples, recipe.layers)
    embedded = Embedded([*job.examples, *weak], network, vocabulary)
    scorer = stages.new_scorer(embedded, recipe)
    if weak:
        scorer = stages.pretrain(scorer, embedded, weak, recipe)
    if others:
        scorer = stages.transfer(scorer, embedded, others, recipe)
    scorer, scale = stages.tune(scorer, embedded, target, recipe)
    head = Head("rubric", embedded.width, msgspec.to_builtins(scale))
    return Trained(network, vocabulary, head, {SCORER_FILE: as_onnx(scorer)})


def figures(reader: Reader, essays: Sequence[Essay]) -> Figures:
    """Texts with no words to read have no score, and are left out."""
    given = np.array(Analyser(reader)([essay.post() for essay in essays]), float)
    scored = ~np.isnan(given)
    if len(set(scores_of(essays)[scored])) < 2:
        raise MhlError("Agreement cannot be measured on one grade. Give texts with different scores.")
    return measures(scores_of(essays)[scored], given[scored])


def measures(truth: Scores, given: Scores) -> Figures:
    """Kappa with squared differences for weights is 1 less their mean over its value by chance."""
    by_chance = truth.var() + given.var() + (truth.mean() - given.mean()) ** 2
    return {
        "QWK": float(1 - np.mean((truth - given) ** 2) / by_chance),
        "Pearson r": float(np.corrcoef(truth, given)[0, 1]) if np.ptp(given) else 0.0,
    }


TASK = Task(
    recipe=Recipe,
    extras=("weak", "prompt"),
    read=read_essays,
    post=Essay.post,
    train=train,
    figures=figures,
    limits=(
        "`rubric` gives every text one of the grades that it learnt, even a text that is off the subject. "
        "Its grades are spread as widely as those it learnt from, however little it can tell, so judge it by "
        "its QWK."
    ),
)
