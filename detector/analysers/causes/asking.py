"""The two turns: class every clause by its emotion, then ask the same network why."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Annotated

import msgspec
import numpy as np

from corpus.analyses import Cause
from corpus.posts import Post
from detector.analysers.causes.rows import (
    EMOTIONS,
    STRETCH,
    Clause,
    Form,
    Questions,
    context,
    first_row,
    split,
    stretches,
)
from detector.analysers.reader import Reader, padded
from detector.vocabulary import MASK, UNKNOWN, Floats, Integers

# The network's outputs at each token. ANY_CAUSE is there to be learnt from, and is never read.
NO_EMOTION = len(EMOTIONS)
ANY_CAUSE, KEYWORD, ANSWER_START, ANSWER_INSIDE, ANSWER_END, OUTPUTS = range(NO_EMOTION + 1, NO_EMOTION + 7)
ROWS_AT_ONCE = 1024

# The log-odds that a clause is the cause, from four or more before the emotion to three or more after, in
# folds 4 to 10 of ECPE. They are added to its answers, so that a network need only learn what the words add.
FARTHEST_BEFORE = 4
ODDS_BY_DISTANCE = np.array([-5.3, -3.9, -2.4, 0.2, -1.2, -2.4, -3.6, -5.4], np.float32)

# Advice, denials, wishes and questions name an emotion that nobody feels. News has too few to learn from.
_NOT_FELT = re.compile(r"^.{0,3}(?:不用|不必|不要|不是(?!滋味)|希望)|沒什麼好|[嗎吗]$")
_SUPPOSING = re.compile(r".{0,3}(?:如果|假如|要是(?<![主只]要是))")

Probability = Annotated[float, msgspec.Meta(gt=0, lt=1)]


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What a folder holds beside the network."""

    question: Form
    threshold: Probability


@dataclass(frozen=True, slots=True)
class Feeling:
    """A clause that may show an emotion."""

    clause: int
    emotion: str
    probability: float


class Analyser:
    """Gives each post its pairs of emotion and cause, in the order of the text. There may be none."""

    def __init__(self, reader: Reader) -> None:
        self._reader = reader
        self._settings = reader.settings(Settings)
        self._questions = Questions(reader.vocabulary, self._settings.question)

    def __call__(self, posts: Sequence[Post]) -> list[tuple[Cause, ...] | None]:
        texts = split(self._reader.vocabulary, posts)
        asked = [
            (post, feeling, context(texts[post], feeling.clause))
            for post, logits in enumerate(self._classify(texts))
            for feeling in self._feelings(posts[post], texts[post], logits)
        ]
        rows = [self._questions.row(texts[post], shown, f.clause, f.emotion) for post, f, shown in asked]
        found: list[list[Cause]] = [[] for _ in posts]
        for (post, feeling, shown), logits in zip(asked, self._read(rows), strict=True):
            clauses = texts[post]
            answers = logits[1:, ANSWER_START:].sum(axis=1)  # The first run of words is the question.
            answers += ODDS_BY_DISTANCE.take(np.array(shown) - feeling.clause + FARTHEST_BEFORE, mode="clip")
            likely = feeling.probability * _sigmoid(answers) >= self._settings.threshold
            found[post] += [
                Cause(feeling.emotion, clauses[feeling.clause].passage, clauses[shown[number]].passage)
                for number in np.flatnonzero(likely)
            ]
        return [tuple(causes) if clauses else None for causes, clauses in zip(found, texts, strict=True)]

    def _classify(self, texts: Sequence[Sequence[Clause]]) -> list[Floats]:
        """The first turn's logits, by clause and output, for each text."""
        parts = [(post, *stretch) for post, clauses in enumerate(texts) for stretch in stretches(clauses)]
        rows = [first_row(texts[post], shown) for post, _, shown in parts]
        logits = [np.zeros((len(clauses), OUTPUTS), np.float32) for clauses in texts]
        for (post, core, shown), read in zip(parts, self._read(rows), strict=True):
            logits[post][core] = read[core.start - shown.start :][: len(core)]
        return logits

    def _read(self, rows: Sequence[Integers]) -> list[Floats]:
        pooled: list[Floats] = []
        waiting = iter(rows)
        while batch := list(islice(waiting, ROWS_AT_ONCE)):
            pooled += map(by_clause, batch, self._reader(padded(batch)))
        return pooled

    def _feelings(self, post: Post, clauses: Sequence[Clause], logits: Floats) -> list[Feeling]:
        """The likeliest few, so that the second turn costs no more than about the first."""
        emotions = logits[:, :NO_EMOTION]
        probabilities = _sigmoid(np.logaddexp.reduce(emotions, axis=1) - logits[:, NO_EMOTION])
        probabilities *= _sigmoid(logits[:, KEYWORD])
        probabilities[_only_mentioned([clause.passage.quote(post) for clause in clauses])] = 0
        allowed = 2 + sum(len(clause.ids) for clause in clauses) // STRETCH
        return [
            Feeling(number, list(EMOTIONS)[emotions[number].argmax()], probabilities[number])
            for number in sorted(np.argsort(-probabilities)[:allowed].tolist())
            if probabilities[number] >= self._settings.threshold
        ]


def _only_mentioned(clauses: Sequence[str]) -> list[int]:
    """The numbers of the clauses whose emotion is not felt. What is supposed goes on into the next clause."""
    return [
        number
        for number, clause in enumerate(clauses)
        if _NOT_FELT.search(clause) or any(map(_SUPPOSING.match, clauses[max(0, number - 1) : number + 1]))
    ]


def by_clause(row: Integers, logits: Floats) -> Floats:
    """Each clause's mean logits, but its likeliest keyword, and an answer's start and end at its own."""
    words = (row > MASK) | (row == UNKNOWN)
    starts, ends = (np.flatnonzero(np.diff(words)) + 1).reshape(-1, 2).T
    sums = np.cumsum(logits[: len(row)], axis=0)
    pooled: Floats = (sums[ends - 1] - sums[starts - 1]) / (ends - starts)[:, None].astype(np.float32)
    pooled[:, KEYWORD] = np.maximum.reduceat(np.where(words, logits[: len(row), KEYWORD], -np.inf), starts)
    pooled[:, ANSWER_START] = logits[starts, ANSWER_START]
    pooled[:, ANSWER_END] = logits[ends - 1, ANSWER_END]
    return pooled


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -logits)))
