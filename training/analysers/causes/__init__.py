"""Training the `causes` analyser: one network learns both turns."""

from collections.abc import Sequence
from pathlib import Path
from random import Random
from typing import Annotated

import msgspec
import torch

from corpus.errors import MhlError
from corpus.posts import Post
from detector.analysers.causes.asking import OUTPUTS, Analyser, Probability, Settings
from detector.analysers.causes.rows import PAUSE, Form, Questions
from detector.analysers.folder import Head
from detector.analysers.reader import Reader, padded
from detector.folder import Count
from detector.vocabulary import Integers, Vocabulary
from training.analysers.causes.documents import COMMA, Document, read_documents
from training.analysers.causes.lessons import label, lessons, reworded, strung_together
from training.analysers.causes.losses import Loss, imitation
from training.analysers.causes.measure import measure
from training.analysers.task import Figures, Job, Task, Trained
from training.analysers.tuning import Tuning, fine_tune, start
from training.loop import best_device
from training.recipes import Amount, Positive

WRITTEN_POSTS = Path(__file__).parents[2] / "data" / "causes.txt"
LIMITS = """
`causes` reports an emotion only together with a cause, and only a post's few clearest, so its silence does
not mean that there is none. It does not tell whose emotion it is. A cause is a nearby clause that reads like
a reason, and is no finding about why somebody is unwell.
"""


class Recipe(Tuning, frozen=True, kw_only=True):
    """The defaults are meant for BERT-base on a GPU."""

    epochs: Count = 7
    batch_tokens: Count = 5000
    rate: Positive = 8e-5
    averaged: Count = 5
    adversarial_step: Annotated[float, msgspec.Meta(ge=0)] = 1.0
    question: Form = "natural"
    threshold: Probability = 0.3
    others_per_emotion: Positive = 4.0
    """How many clauses without an emotion the classifier learns from, for each clause with one."""
    reworded_share: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.15
    """How often a keyword is changed for another of the same emotion."""
    written_repeats: Amount = 1
    """How often an epoch has the first-person texts that were written for the project."""


def train(job: Job[Document, Recipe]) -> Trained:
    if not any(document.pairs for document in job.examples):
        raise MhlError("No document has a pair of emotion and cause. Give files with some.")
    torch.manual_seed(job.recipe.seed)
    base = start(job.base, [document.post for document in job.examples], OUTPUTS)
    embeddings = base.network.tokens.weight.data
    embeddings[PAUSE] = embeddings[base.vocabulary.encode([Post("", COMMA)]).ids[0]]
    rows, loss, head = prepare(base.vocabulary, job.examples, job.recipe)
    once = msgspec.structs.replace(job.recipe, epochs=1)
    fine_tune(base.network, rows, loss, once, "Learning emotions and causes")
    return Trained(base.network, base.vocabulary, head)


def prepare(
    vocabulary: Vocabulary, documents: Sequence[Document], recipe: Recipe
) -> tuple[Integers, Loss, Head]:
    """The rows of all the epochs, to be read once each, their loss, and the head that they teach."""
    questions, random = Questions(vocabulary, recipe.question), Random(recipe.seed)
    written = read_documents([WRITTEN_POSTS]) * recipe.written_repeats * recipe.epochs
    every_epoch = [*documents] * recipe.epochs + [*strung_together(written, random)]
    texts = label(vocabulary, reworded(every_epoch, recipe.reworded_share, random))
    drawn = [lesson for clauses in texts for lesson in lessons(clauses, questions, random)]
    head = Head("causes", OUTPUTS, msgspec.to_builtins(Settings(recipe.question, recipe.threshold)))
    return padded([each.row for each in drawn]), Loss(drawn, recipe.others_per_emotion, best_device()), head


def figures(reader: Reader, documents: Sequence[Document]) -> Figures:
    return measure(documents, Analyser(reader)([document.post for document in documents]))


TASK = Task(
    recipe=Recipe,
    read=read_documents,
    post=lambda document: document.post,
    train=train,
    figures=figures,
    limits=LIMITS,
    imitation=imitation,
)
