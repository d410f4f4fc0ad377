"""A post as clauses, and clauses as the rows of the two turns.

    first turn:   START clause PAUSE clause PAUSE ... END
    second turn:  START question END clause PAUSE START clause END clause PAUSE ... END

The second turn fences the clause that it asks about, since a cause is known partly by where it stands.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import numpy as np

from corpus.clauses import Span, find_clauses, words_of
from corpus.findings import Passage
from corpus.posts import Post
from detector.vocabulary import END, FIELDS, MASK, START, Integers, Vocabulary
from detector.windows import Windows

Form = Literal["natural", "fixed", "bare"]

EMOTIONS = {
    "happiness": "高興",
    "sadness": "難過",
    "fear": "害怕",
    "anger": "生氣",
    "disgust": "厭惡",
    "surprise": "驚訝",
}
QUESTIONS: dict[Form, str] = {
    "natural": "{clause}，是因為什麼而{emotion}？",
    "fixed": "情緒：{emotion}，子句：{clause}",
    "bare": "{clause}",
}
PAUSE = MASK  # No text yields it, so a row shows where its clauses are.

# In tokens. Together they keep a row well under 512.
LONGEST_CLAUSE = 40
STRETCH = 288
MARGIN = 24
BEFORE_EMOTION, AFTER_EMOTION = 88, 44

_UP_TO_A_TURN = re.compile(
    r".{1,8}.*?(?=因為|所以|但是|可是|然後|不過|而且|雖然|結果|最近|今天|昨天|現在|\Z)", re.DOTALL
)


@dataclass(frozen=True, slots=True)
class Clause:
    """A clause's place in its post, and its tokens."""

    passage: Passage
    ids: Integers


def split(vocabulary: Vocabulary, posts: Sequence[Post]) -> list[list[Clause]]:
    """The clauses of each post's title and content."""
    tokens = vocabulary.encode(posts)
    texts = [text for post in posts for text in (post.title, post.content)]
    spans = [(number, *span) for number, text in enumerate(texts) for span in _spans(text)]
    pieces = Windows.from_spans(tokens, spans).cut(LONGEST_CLAUSE, overlap=0)
    clauses: list[list[Clause]] = [[] for _ in posts]
    for (text, start, end), first, last in zip(pieces.spans(tokens), pieces.starts, pieces.ends, strict=True):
        clauses[text // 2].append(Clause(Passage(FIELDS[text % 2], start, end), tokens.ids[first:last]))
    return clauses


def _spans(text: str) -> Iterator[Span]:
    """Text that runs on without a pause is split at words that tend to open a clause."""
    for start, end in find_clauses(text):
        length = len(words_of(text[start:end]))
        if length > LONGEST_CLAUSE:
            yield from (part.span() for part in _UP_TO_A_TURN.finditer(text, start, end))
        elif length:
            yield start, end


def stretches(clauses: Sequence[Clause]) -> list[tuple[range, range]]:
    """Share the clauses evenly among rows: those that each answers for, and those that it shows."""
    ends = np.cumsum([len(clause.ids) + 1 for clause in clauses], dtype=int)
    parts = (ends - 1) * -(-ends[-1:] // STRETCH) // ends[-1:]
    groups = (list(group) for _, group in groupby(range(len(clauses)), parts.__getitem__))
    cores = (range(group[0], group[-1] + 1) for group in groups)
    return [(core, _widen(clauses, core, MARGIN, MARGIN)) for core in cores]


def context(clauses: Sequence[Clause], asked: int) -> range:
    """The clauses among which an emotion's causes are sought."""
    return _widen(clauses, range(asked, asked + 1), BEFORE_EMOTION, AFTER_EMOTION)


def _widen(clauses: Sequence[Clause], core: range, before: int, after: int) -> range:
    start, stop = core.start, core.stop
    while start > 0 and (before := before - len(clauses[start - 1].ids) - 1) >= 0:
        start -= 1
    while stop < len(clauses) and (after := after - len(clauses[stop].ids) - 1) >= 0:
        stop += 1
    return range(start, stop)


def first_row(clauses: Sequence[Clause], shown: range) -> Integers:
    return np.concatenate([[START], *(part for n in shown for part in (clauses[n].ids, [PAUSE])), [END]])


class Questions:
    """Makes the rows of the second turn, with the question in one of its forms."""

    def __init__(self, vocabulary: Vocabulary, form: Form) -> None:
        self._around: dict[str, list[Integers]] = {}
        for emotion, word in EMOTIONS.items():
            before, after = QUESTIONS[form].replace("{emotion}", word).split("{clause}")
            self._around[emotion] = [vocabulary.encode([Post("", text)]).ids for text in (before, after)]

    def row(self, clauses: Sequence[Clause], shown: range, asked: int, emotion: str) -> Integers:
        before, after = self._around[emotion]
        parts: list[Integers | list[int]] = [[START], before, clauses[asked].ids, after, [END]]
        for number in shown:
            ids = clauses[number].ids
            parts += [[START], ids, [END]] if number == asked else [ids, [PAUSE]]
        return np.concatenate([*parts, [END]])
