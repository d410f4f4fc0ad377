"""Scored texts: TOCFL and ACEA as their makers publish them, and a lab's own table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

from corpus.errors import MhlError
from corpus.posts import Post
from corpus.rows import Cells
from training.analysers.records import cell_of, read_records, text_of

TEXT_COLUMNS = ("text", "content")
ACEA_ESSAYS, ACEA_SCORES = "data.json", "score_ult.json"
ACEA_GRADES = {"Bad": 0, "Medium": 1, "Great": 2}


@dataclass(frozen=True, slots=True)
class Essay:
    """A text, its score, and the name of the task or topic that it answers."""

    text: str
    score: float
    prompt: str = ""

    def post(self) -> Post:
        return Post("", self.text)


def read_essays(paths: Sequence[Path]) -> list[Essay]:
    return [essay for path in paths for essay in _read_file(path)]


def _read_file(path: Path) -> list[Essay]:
    if path.suffix == ".sgml":
        return _read_tocfl(path)
    if path.name == ACEA_ESSAYS and path.with_name(ACEA_SCORES).exists():
        return _read_acea(path)
    return read_records([path], (*TEXT_COLUMNS, "score"), _essay)


def _essay(row: Cells) -> Essay:
    text, prompt = text_of(row, *TEXT_COLUMNS), cell_of(row, "prompt")
    try:
        score = float(cell_of(row, "score"))
    except (TypeError, ValueError):
        score = math.nan
    if not math.isfinite(score):
        raise ValueError("it has no number in a column called score")
    return Essay(text, score, "" if prompt is None else str(prompt))


def _read_tocfl(path: Path) -> list[Essay]:
    """Each level is an exam of its own, so the level is part of a prompt's name. One file has bad bytes."""
    try:
        essays = ElementTree.fromstring(f"<all>{path.read_text('utf-8-sig', errors='replace')}</all>")
        return [
            Essay(
                "\n".join(paragraph.text.strip() for paragraph in essay.iterfind("TEXT/P") if paragraph.text),
                float(essay.attrib["score"]),
                f"{essay.findtext('LEARNER/CEFL')} {essay.get('title')}",
            )
            for essay in essays
        ]
    except (ElementTree.ParseError, KeyError, ValueError) as error:
        raise MhlError(
            f"{path} is not in the TOCFL corpus's format. Give one of its files, or a table."
        ) from error


def _read_acea(path: Path) -> list[Essay]:
    try:
        texts = read_records([path], (), _acea_text)
        scores = read_records([path.with_name(ACEA_SCORES)], (), lambda row: ACEA_GRADES[row["score"]])
        return [Essay(text, score) for text, score in zip(texts, scores, strict=True)]
    except (KeyError, TypeError, ValueError) as error:
        raise MhlError(
            f"{path} and {ACEA_SCORES} are not as ACEA publishes them. Fetch both again."
        ) from error


def _acea_text(row: Cells) -> str:
    return "\n".join(
        "".join(words for sentence in paragraph for words in sentence) for paragraph in row["para"]
    )
