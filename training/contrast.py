"""Contrast pairs: two posts, written for the project, that differ in one answer.

A line is `kind | yes post | no post`. Evidence is marked in place by its aspects' initials, as in `{dh:…}`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from corpus.findings import Passage
from corpus.posts import Post
from training.aspects import ASPECTS
from training.labels import Example, Label

FOLDER = Path(__file__).with_name("data") / "contrast"
HELD_OUT_EVERY = 6

_MARK = re.compile(r"\{([deh]+):([^{}]+)\}")


@dataclass(frozen=True, slots=True)
class Pair:
    """`yes` has the aspect and `no` lacks it. A held-out pair is never trained on."""

    aspect: str
    kind: str
    yes: Example
    no: Example
    held_out: bool


def read_pairs() -> list[Pair]:
    pairs = []
    for aspect in ASPECTS:
        lines = (FOLDER / f"{aspect.name}.txt").read_text(encoding="utf-8").splitlines()
        for number, line in enumerate(line for line in lines if not line.startswith("#")):
            kind, yes, no = line.split(" | ")
            name = f"{aspect.name}-{number}"
            posts = _example(f"{name}-yes", yes), _example(f"{name}-no", no)
            pairs.append(Pair(aspect.name, kind, *posts, held_out=number % HELD_OUT_EVERY == 0))
    return pairs


def training_examples() -> list[Example]:
    return [example for pair in read_pairs() if not pair.held_out for example in (pair.yes, pair.no)]


def single_texts() -> list[Example]:
    """Written texts without a partner, one to a line."""
    files = sorted(FOLDER.with_name("written").glob("*.txt"))
    lines = (line for file in files for line in file.read_text(encoding="utf-8").splitlines())
    return [_example("", line) for line in lines if not line.startswith("#")]


def _example(name: str, marked: str) -> Example:
    evidence: dict[str, list[Passage]] = {aspect.name[0]: [] for aspect in ASPECTS}
    removed = 0
    for mark in _MARK.finditer(marked):
        start = mark.start() - removed
        removed += len(mark[0]) - len(mark[2])
        for initial in mark[1]:
            evidence[initial].append(Passage("content", start, start + len(mark[2])))
    labels = tuple(Label(bool(passages), tuple(passages)) for passages in evidence.values())
    return Example(Post(name, _MARK.sub(r"\2", marked)), labels)
