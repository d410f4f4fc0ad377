"""Labelled posts, read from users' files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from corpus import cells
from corpus.columns import USUAL_NAMES, Fields
from corpus.errors import MhlError
from corpus.files import Reader, Record
from corpus.findings import Field, Passage
from corpus.posts import Post
from corpus.rows import BadRowError
from detector.cascade import reached
from detector.folder import Aspect
from detector.vocabulary import FIELDS, Floats

PROBLEMS_SHOWN = 5
PLAIN_READER = Reader()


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


def read_examples(
    paths: Sequence[Path], aspects: Sequence[Aspect], reader: Reader = PLAIN_READER
) -> list[Example]:
    """Read every row, and refuse the files if any is bad: a silent gap would bias a model or a figure."""
    examples, problems, has_flags = [], list[MhlError](), False
    for record in reader.records(paths, problems.append, label_fields(aspects)):
        try:
            examples.append(Example(record.post, tuple(read_label(record, aspect) for aspect in aspects)))
        except BadRowError as error:
            problems.append(BadRowError(f"{record.place}: {error}"))
        has_flags = has_flags or _is_models(record.fields, aspects[0].name)
    refuse(problems)
    if not any(any(example.labels) for example in examples):
        columns, first = ", ".join(aspect.column or aspect.name for aspect in aspects), aspects[0].name
        flags = " The answers that mhl wrote there are a model's, not labels." if has_flags else ""
        raise MhlError(
            f"No labels in {', '.join(map(str, paths))}.{flags} Give rows a 1 or 0 for {columns}, "
            f"or name your columns: `--column {first}=NAME`."
        )
    return examples


def read_unlabelled(paths: Sequence[Path], reader: Reader = PLAIN_READER) -> list[Post]:
    problems: list[MhlError] = []
    columns = {part: name for part, name in reader.columns.items() if part in USUAL_NAMES}
    posts = list(replace(reader, columns=columns).posts(paths, problems.append))
    refuse(problems)
    return posts


def refuse(problems: Sequence[object]) -> None:
    if problems[1:]:
        shown = " ".join(map(str, problems[:PROBLEMS_SHOWN]))
        raise MhlError(f"{shown} Correct these ({len(problems):,} in all) and run again.")
    if problems:
        raise MhlError(str(problems[0]))


def label_fields(aspects: Sequence[Aspect]) -> list[str]:
    names = [name for aspect in aspects for name in _names(aspect)]
    return [
        *names,
        *(f"{name}_{part}" for part in ("evidence", "borderline") for name in names),
        "borderline",
    ]


def read_label(record: Record, aspect: Aspect) -> Label | None:
    fields, names = record.fields, _names(aspect)
    if not (name := _column(fields, names)) or (answer := _answer(fields, name)) is None:
        return None
    column = _column(fields, [f"{each}_evidence" for each in names])
    quotes = cells.strings(fields[column], column) if answer and column else []
    evidence = tuple(passage for quote in quotes for passage in _passages(record, quote, column))
    return Label(answer, evidence, _is_borderline(fields, names))


def _names(aspect: Aspect) -> list[str]:
    return [aspect.column, aspect.name] if aspect.column else [aspect.name]


def _column(fields: Fields, names: Sequence[str]) -> str:
    """The one that the user has named, or else the first that the row has."""
    present = [name for name in names if name in fields and not _is_models(fields, name)]
    return max(present, key=fields.columns.__contains__, default="")


def _is_models(fields: Fields, name: str) -> bool:
    """Whether it is a flag from `mhl export`, `sql` or `scan`. A model would agree with its own answers."""
    is_scored = f"{name.removesuffix('_evidence')}_score" in fields and "model" in fields
    return name not in fields.columns and (is_scored or isinstance(fields[name], dict))


def _answer(fields: Fields, name: str) -> bool | None:
    try:
        return cells.yes_or_no(fields[name])
    except ValueError:
        raise BadRowError(f"{name} is to be 1 or 0, TRUE or FALSE, yes or no, 是 or 否, or empty.") from None


def _is_borderline(fields: Fields, names: Sequence[str]) -> bool:
    """By a column of the aspect's own, or by `borderline`: a list of aspects, or one answer for them all."""
    if any(f"{name}_borderline" in fields and _answer(fields, f"{name}_borderline") for name in names):
        return True
    try:
        return bool(cells.yes_or_no(fields["borderline"]))
    except ValueError:
        listed = " ".join(cells.strings(fields["borderline"], "borderline")).lower()
        return not set(names).isdisjoint(re.findall(r"\w+", listed))


def _passages(record: Record, quote: str, column: str) -> list[Passage]:
    """A cell is one quote if the post has it whole, and else several, parted by lines, | or ;."""
    if found := [each for field in FIELDS if (each := _find(record.post, field, quote))]:
        return found
    if (pieces := quote.split("\n") if "\n" in quote else re.split("[|｜;；]", quote))[1:]:
        return [each for piece in pieces if piece.strip() for each in _passages(record, piece, column)]
    if quote in cells.text(record.fields["content"], "content"):
        return []  # It was in a quotation, a signature or a push, which the reader has dropped.
    raise BadRowError(f"a passage in {column} is not in the post. Copy it exactly, each on a new line.")


def _find(post: Post, field: Field, quote: str) -> Passage | None:
    text = getattr(post, field)
    if (start := text.find(quote)) >= 0:
        return Passage(field, start, start + len(quote))
    # Whoever copies a passage leaves out its line ends, or adds spaces around it.
    letters = "".join(quote.split())
    if (start := "".join(text.split()).find(letters)) < 0:
        return None
    places = [place for place, letter in enumerate(text) if not letter.isspace()]
    return Passage(field, places[start], places[start + len(letters) - 1] + 1)
