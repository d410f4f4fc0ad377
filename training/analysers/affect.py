"""Training `affect`: regression, checkpoint averaging, an ensemble and its pseudo-labels."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from corpus.errors import MhlError
from corpus.posts import Post
from corpus.rows import Cells
from detector.analysers import affect
from detector.analysers.affect import HIGHEST, LOWEST, NEUTRAL, POINTS_PER_LOGIT
from detector.analysers.folder import Head
from detector.analysers.reader import Reader
from detector.folder import Count
from detector.vocabulary import PAD, Floats, Integers, Vocabulary
from detector.windows import Windows
from training.analysers.records import cell_of, read_records, text_of
from training.analysers.task import Figures, Job, Task, Trained
from training.analysers.tuning import Loss, Tuning, fine_tune, start
from training.labels import read_unlabelled
from training.loop import best_device
from training.recipes import Positive

HEAD = Head("affect", outputs=2)
WRITTEN = Path(__file__).parents[1] / "data" / "affect"
"""Sentences of board posts' kind, written and rated by a model."""
LONGEST_RATED = 254
TEXT = ("text", "content", "word", "phrase", "sentence")
VALENCE = ("valence", "valence_mean", "v_mean_adj")
AROUSAL = ("arousal", "arousal_mean", "a_mean_adj")
LIMITS = """\
`affect` rates the wording, whoever it is about: a friend's grief and the author's own score alike, and irony
is taken at its word. Arousal is far less certain than valence. A long post has the mean of its sentences,
which lies nearer the middle of the scale than its strongest sentence, so compare posts of like length."""


@dataclass(frozen=True, slots=True)
class Rated:
    """A word, a phrase or a text, with its mean ratings."""

    post: Post
    valence: float
    arousal: float


class Recipe(Tuning, frozen=True):
    """The fields of `Tuning` are for each member of the ensemble."""

    epochs: Count = 4
    batch_rows: Count = 128
    rate: Positive = 8e-5
    averaged: Count = 5
    members: Count = 3
    other_bases: tuple[str, ...] = ()
    """Each adds a member that starts from another BERT."""
    pseudo_labels: Count = 60_000
    """The most unlabelled sentences that the ensemble rates for the final model."""


def read(paths: Sequence[Path]) -> list[Rated]:
    """Read tables. A folder stands for the .csv files under it."""
    files = [file for path in paths for file in (sorted(path.rglob("*.csv")) if path.is_dir() else [path])]
    if not (rated := read_records(files, (*TEXT, *VALENCE, *AROUSAL), _rated)):
        raise MhlError(f"{', '.join(map(str, paths))}: no rated text. Give a table with a text on each row.")
    return rated


def _rated(row: Cells) -> Rated:
    return Rated(Post("", text_of(row, *TEXT)), _rating(row, VALENCE), _rating(row, AROUSAL))


def _rating(row: Cells, names: Sequence[str]) -> float:
    with suppress(TypeError, ValueError):
        # One of EmoBank's own ratings is 0.92.
        if LOWEST - 0.5 <= (rating := float(cell_of(row, *names))) <= HIGHEST + 0.5:
            return rating
    raise ValueError(f"it has no number from {LOWEST} to {HIGHEST} in a column called {names[0]}")


def train(job: Job[Rated, Recipe]) -> Trained:
    """A folder holds one network, so an ensemble's mean ratings are taught to its last member."""
    unlabelled = read_unlabelled(job.extras.unlabelled)
    members = list(train_members(job))
    return merge(members, job, unlabelled) if len(members) > 1 or unlabelled else members[0]


def train_members(job: Job[Rated, Recipe]) -> Iterator[Trained]:
    posts, recipe = [example.post for example in job.examples], job.recipe
    bases = [start(name, posts, HEAD.outputs) for name in (*recipe.other_bases, job.base)]
    for number, base in enumerate(bases + bases[-1:] * (recipe.members - 1)):
        tuning = msgspec.structs.replace(recipe, seed=recipe.seed + number)
        torch.manual_seed(tuning.seed)
        member = Trained(copy.deepcopy(base.network), base.vocabulary, HEAD)
        member.network.head.reset_parameters()
        rows, loss, _ = prepare(base.vocabulary, job.examples)
        fine_tune(member.network, rows, loss, tuning, f"Member {number + 1}")
        yield member


def merge(members: Sequence[Trained], job: Job[Rated, Recipe], unlabelled: Sequence[Post]) -> Trained:
    """Train the last member on, for an epoch of the rated texts and of sentences that the ensemble rates."""
    final, rated = members[-1], [example.post for example in job.examples]
    # The sentences of the rated texts are new to it as well, and may be all that there are.
    sentences = _sentences(final.vocabulary, [*rated, *unlabelled], job.recipe)
    guesses = np.mean([affect.rate(each.reader(), _rows(each.vocabulary, sentences)) for each in members], 0)
    pseudo = [Rated(post, *pair) for post, pair in zip(sentences, guesses.tolist(), strict=True)]
    rows, loss, _ = prepare(final.vocabulary, [*job.examples, *pseudo])
    tuning = msgspec.structs.replace(job.recipe, epochs=1, rate=job.recipe.rate / 2)
    fine_tune(final.network, rows, loss, tuning, "Learning from the ensemble")
    return final


def _sentences(vocabulary: Vocabulary, posts: Sequence[Post], recipe: Recipe) -> list[Post]:
    tokens = vocabulary.encode(posts)
    spans = affect.sentences_of(posts, tokens).spans(tokens)
    texts = [text for post in posts for text in (post.title, post.content)]
    distinct = list(dict.fromkeys(texts[text][first:end] for text, first, end in spans))
    drawn = np.random.default_rng(recipe.seed).permutation(len(distinct))[: recipe.pseudo_labels]
    return [Post("", distinct[number]) for number in drawn]


def _rows(vocabulary: Vocabulary, posts: Sequence[Post]) -> Integers:
    tokens = vocabulary.encode(posts)
    wholes = affect.whole_posts(tokens)
    return Windows(wholes.texts, wholes.starts, wholes.ends.clip(max=wholes.starts + LONGEST_RATED)).rows(
        tokens
    )


def prepare(vocabulary: Vocabulary, examples: Sequence[Rated]) -> tuple[Integers, Loss, Head]:
    ratings = torch.tensor([(each.valence, each.arousal) for each in examples], dtype=torch.float)
    wanted = (ratings.to(best_device()) - NEUTRAL) / POINTS_PER_LOGIT

    def loss(rows: Tensor, logits: Tensor, numbers: Tensor) -> Tensor:
        return functional.mse_loss(_pooled(rows, logits), wanted[numbers])

    return _rows(vocabulary, [example.post for example in examples]), loss, HEAD


def _pooled(rows: Tensor, logits: Tensor) -> Tensor:
    present = (rows != PAD)[..., None]
    return (logits * present).sum(dim=1) / present.sum(dim=1)


def imitation(rows: Tensor, logits: Tensor, wanted: Tensor) -> Tensor:
    return _pooled(rows, logits - wanted).square().mean()


def predict(reader: Reader, examples: Sequence[Rated]) -> Floats:
    """A text with no words to read counts as neutral."""
    found = affect.Analyser(reader)([example.post for example in examples])
    return np.array([(each.valence, each.arousal) if each else (NEUTRAL,) * 2 for each in found], np.float32)


def compare(found: Floats, examples: Sequence[Rated]) -> Figures:
    wanted = np.array([(example.valence, example.arousal) for example in examples])
    figures = {}
    for name, ours, theirs in zip(("valence", "arousal"), found.T, wanted.T, strict=True):
        figures[f"{name} r"] = float(np.corrcoef(ours, theirs)[0, 1])
        figures[f"{name} MAE"] = float(np.abs(ours - theirs).mean())
    return figures


TASK = Task(
    recipe=Recipe,
    extras=("unlabelled",),
    read=read,
    post=lambda example: example.post,
    train=train,
    figures=lambda reader, examples: compare(predict(reader, examples), examples),
    limits=LIMITS,
    imitation=imitation,
)
