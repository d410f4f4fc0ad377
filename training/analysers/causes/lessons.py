"""The rows that the network learns from, drawn afresh for each epoch, with their right answers."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from itertools import islice
from random import Random

import numpy as np

from corpus.posts import Post
from detector.analysers.causes.asking import NO_EMOTION
from detector.analysers.causes.rows import EMOTIONS, Clause, Questions, context, first_row, split, stretches
from detector.vocabulary import Integers, Vocabulary
from training.analysers.causes.documents import COMMA, Document

CROPPED_SHARE = 0.4
# Every document of ECPE has an emotion and its cause. Many posts lack one or both, so some rows must too.
WITHOUT_EMOTION_SHARE = 0.12
WITHOUT_CAUSE_SHARE = 0.12
MOST_STRUNG = 5


@dataclass(frozen=True, slots=True)
class Lesson:
    """A row, and an answer for each of its clauses."""

    row: Integers
    causes: list[bool]
    """In the first turn, the causes of any emotion; in the second, those of the one asked about."""
    emotions: list[int] = field(default_factory=list)
    """Each clause's class, in the first turn."""
    keyword_cells: list[int] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class Labelled(Clause):
    """A clause as the analyser would cut it, with the labels of the document's clause that it lies in."""

    number: int
    emotion: str | None
    explains: frozenset[int]
    """The numbers of the clauses whose emotion it causes."""
    keyword: range
    """Where no word is named for an emotion, the whole clause stands for it."""


def strung_together(documents: Sequence[Document], random: Random) -> Iterator[Document]:
    """Short documents, a few end to end, as a post turns from one matter to another."""
    waiting = iter(random.sample(documents, len(documents)))
    while parts := list(islice(waiting, random.randint(1, MOST_STRUNG))):
        yield reduce(Document.followed_by, parts)


def label(vocabulary: Vocabulary, documents: Sequence[Document]) -> list[list[Labelled]]:
    texts = split(vocabulary, [document.post for document in documents])
    return [[_label(vocabulary, each, c) for c in text] for each, text in zip(documents, texts, strict=True)]


def _label(vocabulary: Vocabulary, document: Document, clause: Clause) -> Labelled:
    number = document.clause_at(clause.passage)
    keyword = range(len(clause.ids) if number in document.emotions else 0)
    if (word := document.keywords.get(number)) and word in (text := clause.passage.quote(document.post)):
        bounds = vocabulary.encode([Post("", content=word, title=text.partition(word)[0])]).bounds
        keyword = range(bounds[1], bounds[2])
    explains = frozenset(emotion for emotion, cause in document.pairs if cause == number)
    return Labelled(clause.passage, clause.ids, number, document.emotions.get(number), explains, keyword)


def lessons(clauses: Sequence[Labelled], questions: Questions, random: Random) -> Iterator[Lesson]:
    """One epoch's rows of both turns for a document."""
    marked = [place for place, clause in enumerate(clauses) if clause.emotion or clause.explains]
    if marked and random.random() < WITHOUT_EMOTION_SHARE:
        yield from _first_turn(max(clauses[: marked[0]], clauses[marked[-1] + 1 :], key=len))
    if marked and random.random() < CROPPED_SHARE:
        clauses = clauses[random.randint(0, marked[0]) : random.randint(marked[-1] + 1, len(clauses))]
    yield from _first_turn(clauses)
    for place, clause in enumerate(clauses):
        if not clause.emotion:
            continue
        yield _second_turn(clauses, place, clause.emotion, questions)
        causes = [each.number for each in clauses if clause.number in each.explains]
        if clause.number not in causes and random.random() < WITHOUT_CAUSE_SHARE:
            # A cause's neighbours often tell of the same event.
            rest = [c for c in clauses if c is clause or all(abs(c.number - cause) > 1 for cause in causes)]
            yield _second_turn(rest, [c is clause for c in rest].index(True), clause.emotion, questions)


def _first_turn(clauses: Sequence[Labelled]) -> Iterator[Lesson]:
    for _, shown in stretches(clauses):
        inside = clauses[shown.start : shown.stop]
        starts = np.cumsum([1, *(len(clause.ids) + 1 for clause in inside[:-1])]).tolist()
        yield Lesson(
            first_row(clauses, shown),
            [bool(clause.explains) for clause in inside],
            [list(EMOTIONS).index(clause.emotion) if clause.emotion else NO_EMOTION for clause in inside],
            [start + cell for start, clause in zip(starts, inside, strict=True) for cell in clause.keyword],
        )


def _second_turn(clauses: Sequence[Labelled], asked: int, emotion: str, questions: Questions) -> Lesson:
    shown = context(clauses, asked)
    causes = [clauses[asked].number in clauses[place].explains for place in shown]
    return Lesson(questions.row(clauses, shown, asked, emotion), causes)


def reworded(documents: Sequence[Document], share: float, random: Random) -> list[Document]:
    """The documents, with a share of their keywords changed for others of the same emotion.

    A rare word is drawn as often as a common one.
    """
    known = sorted({(each.emotions[n], word) for each in documents for n, word in each.keywords.items()})
    words = {emotion: [word for its, word in known if its == emotion] for emotion in EMOTIONS}

    def reword(document: Document) -> Document:
        clauses, keywords = list(document.clauses), dict(document.keywords)
        for number, word in document.keywords.items():
            if random.random() < share:
                keywords[number] = random.choice(words[document.emotions[number]])
                clauses[number] = clauses[number].replace(word, keywords[number])
        return replace(document, clauses=tuple(clauses), keywords=keywords)

    return [*map(reword, documents)]


def variants(documents: Sequence[Document], count: int, seed: int) -> list[Post]:
    """New texts for a teacher to label, since a student would learn the documents themselves by heart.

    Each is a document with, by chance, other keywords, clauses left out, and another's end.
    """
    random = Random(seed)
    texts = [each.clauses for each in reworded(random.choices(documents, k=count), 0.5, random)]
    posts = []
    for text in texts:
        other = random.choice(texts)
        spliced = text[: random.randint(0, len(text))] + other[random.randint(0, len(other)) :]
        kept = random.uniform(0.7, 1)
        posts.append(
            Post("", COMMA.join(c for c in random.choice([text, spliced]) if random.random() < kept))
        )
    return posts
