"""Labelled questions and encyclopedia passages, from tables."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from corpus.cells import yes_or_no
from corpus.posts import Post
from corpus.rows import Cells, folded
from training.analysers.records import cell_of, read_records, text_of

TEXT_COLUMNS = ("question", "Question Sentence", "text", "content")
LABELS_COLUMN = "labels"
# The classes of the CSMI 2020 evaluation, whose file gives them letters alone.
PUBLISHED_NAMES = {
    "category_A": "diagnosis",
    "category_B": "treatment",
    "category_C": "anatomy",
    "category_D": "epidemiology",
    "category_E": "lifestyle",
    "category_F": "choosing_a_doctor",
}
_NO_LABELS = {folded(name) for name in (*TEXT_COLUMNS, "id")}


@dataclass(frozen=True, slots=True)
class Question:
    """With no labels, it shows what is not to be taken for a question."""

    text: str
    labels: frozenset[str] = frozenset()

    def post(self) -> Post:
        return Post("", self.text)


@dataclass(frozen=True, slots=True)
class Knowledge:
    """A passage on one aspect, such as causes, of one focus, such as a disease."""

    focus: str
    aspect: str
    passage: str


def read_questions(paths: Sequence[Path]) -> list[Question]:
    return read_records(paths, TEXT_COLUMNS, _question)


def read_knowledge(paths: Sequence[Path]) -> list[Knowledge]:
    columns = ("focus", "aspect", "passage")
    return read_records(paths, columns, lambda row: Knowledge(*(text_of(row, name) for name in columns)))


def split(questions: Sequence[Question]) -> tuple[list[Question], list[Question]]:
    """All but every fifth question, and that fifth."""
    return [each for number, each in enumerate(questions, 1) if number % 5], list(questions[4::5])


def _question(row: Cells) -> Question:
    text = text_of(row, *TEXT_COLUMNS)
    if any(folded(name) == LABELS_COLUMN for name in row):
        listed = cell_of(row, LABELS_COLUMN)
        names = (
            listed
            if isinstance(listed, list)
            else re.split("[,;|，；、]", "" if listed is None else str(listed))
        )
        return Question(text, frozenset(filter(None, (str(name).strip() for name in names))))
    given = (name for name in row if folded(name) not in _NO_LABELS and _is_given(row, name))
    return Question(text, frozenset(PUBLISHED_NAMES.get(name, name) for name in given))


def _is_given(row: Cells, name: str) -> bool:
    try:
        return bool(yes_or_no(row[name]))
    except ValueError:
        raise ValueError(
            f"{name} is to be 1 or 0, since each column but the text and id is a label"
        ) from None
