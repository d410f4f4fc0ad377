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
from training.analysers.causes.documents import COMMA, Document, read_documents
from training.analysers.causes.lessons import label, lessons, strung_together
from training.analysers.causes.losses import Loss, imitation
from training.analysers.causes.measure import measure
from training.analysers.task import Figures, Job, Task, Trained
from training.analysers.tuning import Tuning, fine_tune, start
from training.recipes import Amount, Positive

WRITTEN_POSTS = Path(__file__).parents[2] / "data" / "causes.txt"
LIMITS = """
`causes` reports an emotion only together with a cause.
"""


class Recipe(Tuning, frozen=True, kw_only=True):
    """The defaults were chosen on folds 8 to 10 of ECPE."""

    epochs: Count = 7
    batch_tokens: Count = 5000
    rate: Positive = 8e-5
    averaged: Count = 5
    adversarial_step: Annotated[float, msgspec.Meta(ge=0)] = 1.0
    question: Form = "natural"
    threshold: Probability = 0.3
    others_per_emotion: Positive = 4.0
    """How many clauses without an emotion the classifier learns from, for each clause with one."""
    written_repeats: Amount = 2
    """How often an epoch has the first-person texts that were written for the project."""


def train(job: Job[Document, Recipe]) -> Trained:
    recipe = job.recipe
    if not any(document.pairs for document in job.examples):
        raise MhlError("No document has a pair of emotion and cause. Give files with some.")
    torch.manual_seed(recipe.seed)
    base = start(job.base, [document.post for document in job.examples], OUTPUTS)
    network, vocabulary = base.network, base.vocabulary
    embeddings = network.tokens.weight.data
    embeddings[PAUSE] = embeddings[vocabulary.encode([Post("", COMMA)]).ids[0]]

    questions, random = Questions(vocabulary, recipe.question), Random(recipe.seed)
    written = read_documents([WRITTEN_POSTS]) * recipe.written_repeats * recipe.epochs
    texts = label(vocabulary, job.examples) * recipe.epochs
    texts += label(vocabulary, [*strung_together(written, random)])
    drawn = [lesson for clauses in texts for lesson in lessons(clauses, questions, random)]
    loss = Loss(drawn, recipe.others_per_emotion, embeddings.device)
    rows = padded([lesson.row for lesson in drawn])
    fine_tune(network, rows, loss, msgspec.structs.replace(recipe, epochs=1), "Learning emotions and causes")
    settings = msgspec.to_builtins(Settings(recipe.question, recipe.threshold))
    return Trained(network, vocabulary, Head("causes", OUTPUTS, settings))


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
