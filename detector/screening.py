"""The first stage: cut posts into passages, and keep those that are worth the network's time."""

import re
from collections.abc import Sequence
from typing import Literal

import numpy as np

from corpus.clauses import find_segments
from corpus.errors import MhlError
from corpus.findings import Candidate, Passage
from corpus.posts import Post
from detector import prefilter as learnt
from detector.folder import Model
from detector.vocabulary import FIELDS, Tokens
from detector.windows import Windows

Prefilter = Literal["learnt", "keywords", "none"]


def past_prefilter(model: Model, tokens: Tokens, windows: Windows) -> Windows:
    """Those that the learnt prefilter keeps."""
    scores = learnt.window_scores(model.prefilter_weights, tokens, windows)
    return windows[scores >= model.manifest.prefilter_threshold]


class Screen:
    """Turns a batch of posts into one candidate each."""

    def __init__(self, model: Model, prefilter: Prefilter = "learnt") -> None:
        self._model = model
        self._prefilter = prefilter
        self._keywords = self._compile_keywords() if prefilter == "keywords" else {}

    def __call__(self, posts: Sequence[Post]) -> list[Candidate]:
        model, manifest = self._model, self._model.manifest
        tokens = model.vocabulary.encode(posts)
        windows = Windows.whole_texts(tokens).cut(manifest.shape.window, manifest.shape.overlap)
        aspects = [model.aspects] * len(posts)
        if self._prefilter == "learnt":
            windows = past_prefilter(model, tokens, windows)
        elif self._prefilter == "keywords":
            aspects = self._aspects_with_keywords(tokens)
            windows = windows[np.array([*map(bool, aspects)], bool)[windows.texts // 2]]

        passages: list[list[Passage]] = [[] for _ in posts]
        for text, start, end in windows.spans(tokens):
            passages[text // 2].append(Passage(FIELDS[text % 2], start, end))
        return [
            Candidate(post, names, tuple(found) if manifest.reads == "windows" else self._segments(post))
            if found
            else Candidate(post)
            for post, names, found in zip(posts, aspects, passages, strict=True)
        ]

    def _segments(self, post: Post) -> tuple[Passage, ...]:
        return tuple(
            Passage(field, start, end)
            for field in FIELDS
            for start, end in find_segments(getattr(post, field), self._model.manifest.segment_length)
        )

    def _compile_keywords(self) -> dict[str, re.Pattern[str]]:
        patterns = {}
        for aspect in self._model.manifest.aspects:
            if not aspect.keywords:
                raise MhlError(f"The model has no keywords for {aspect.name}. Use `--prefilter learnt`.")
            words = _as_read(self._model.vocabulary.encode([Post("", word) for word in aspect.keywords]))
            patterns[aspect.name] = re.compile("|".join(map(re.escape, words[1::2])))
        return patterns

    def _aspects_with_keywords(self, tokens: Tokens) -> list[tuple[str, ...]]:
        texts = _as_read(tokens)
        return [
            tuple(
                name for name, words in self._keywords.items() if words.search(title) or words.search(content)
            )
            for title, content in zip(texts[::2], texts[1::2], strict=True)
        ]


def _as_read(tokens: Tokens) -> list[str]:
    """Each text as a character for each id, so that keywords match across a wrap and in either script."""
    joined = "".join(map(chr, tokens.ids.tolist()))
    return [joined[start:end] for start, end in zip(tokens.bounds[:-1], tokens.bounds[1:], strict=True)]
