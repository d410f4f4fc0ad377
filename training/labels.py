"""Labelled posts, read from JSON Lines."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np

from corpus.errors import MhlError
from corpus.files import BadRowError, Row, read_rows
from corpus.findings import Passage
from corpus.posts import Post
from detector.cascade import reached
from detector.folder import Aspect
from detector.vocabulary import FIELDS, Floats

PROBLEMS_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Label:
    """The answer for one aspect, before the cascade's condition."""

    positive: bool
    evidence: tuple[Passage, ...] = ()
    borderline: bool = False


@dataclass(frozen=True, slots=True)
class Example:
    """A post with a label for each aspect, or `None` where it is unknown."""

    post: Post
    labels: tuple[Label | None, ...]


def truth(examples: Sequence[Example]) -> Floats:
    """By post and aspect: 1, 0, or NaN for unknown."""
    return np.array(
        [[label.positive if label else np.nan for label in example.labels] for example in examples],
        np.float32,
    )


def cascade_truth(aspects: Sequence[Aspect], truth: Floats) -> Floats:
    """Make a yes a no where the aspect's condition is known to fail, as researchers count it."""
    return np.where(reached(aspects, truth != 0), truth, 0 * truth)


def read_examples(paths: Sequence[Path], aspects: Sequence[Aspect]) -> list[Example]:
    """Read every row, and refuse the files if any is bad: a silent gap would bias a model or a figure."""
    examples, problems = [], list[BadRowError]()
    for path in paths:
        for post, row in read_rows(path, problems.append):
            try:
                examples.append(Example(post, tuple(read_label(post, row, aspect) for aspect in aspects)))
            except BadRowError as error:
                problems.append(BadRowError(f"{path}, post {post.id}: {error}."))
    refuse(problems)
    if not any(any(example.labels) for example in examples):
        columns = ", ".join(aspect.column or aspect.name for aspect in aspects)
        raise MhlError(f"No labels in {', '.join(map(str, paths))}. Give rows a 1 or 0 for {columns}.")
    return examples


def read_unlabelled(paths: Sequence[Path]) -> list[Post]:
    problems: list[BadRowError] = []
    posts = [post for path in paths for post, _ in read_rows(path, problems.append)]
    refuse(problems)
    return posts


def refuse(problems: Sequence[object]) -> None:
    if problems:
        shown = " ".join(map(str, problems[:PROBLEMS_SHOWN]))
        raise MhlError(f"{shown} Correct these rows ({len(problems):,} in all) and run again.")


def read_label(post: Post, row: Row, aspect: Aspect) -> Label | None:
    column = aspect.column if aspect.column and aspect.column in row else aspect.name
    if (value := row.get(column)) is None:
        return None
    if value not in (0, 1):
        raise BadRowError(f"{column} is to be 1, 0 or null")
    try:
        quotes = msgspec.convert(row.get(f"{column}_evidence") or [], list[str])
        borderline = column in msgspec.convert(row.get("borderline") or [], list[str])
    except msgspec.ValidationError as error:
        raise BadRowError(f"{column}_evidence and borderline are to be lists of strings") from error
    evidence: list[Passage] = []
    for quote in quotes if value else ():
        if not (found := list(_occurrences(post, quote))):
            raise BadRowError(f"a passage in {column}_evidence is not in the post")
        evidence += found
    return Label(bool(value), tuple(evidence), borderline)


def _occurrences(post: Post, quote: str) -> Iterator[Passage]:
    for field in FIELDS:
        if quote and (start := getattr(post, field).find(quote)) >= 0:
            yield Passage(field, start, start + len(quote))
