"""The second stage: score candidates' passages, and decide each aspect in its turn."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from operator import itemgetter

import numpy as np
from numpy.typing import NDArray

from corpus.clauses import find_clauses
from corpus.findings import Candidate, Finding, Passage, Stage, Verdict
from corpus.posts import Post
from detector.devices import Device
from detector.folder import Aspect, Calibration, Model
from detector.reading import Peaks, Reader, highest_by_post, log_odds
from detector.vocabulary import FIELDS, Floats, Tokens
from detector.windows import Windows

MOST_EVIDENCE = 3
SCORE_DECIMALS = 4
CLOSE_CALL = 0.15
NOT_REACHED = Finding()

Flags = NDArray[np.bool_]


def probabilities(logits: Floats, calibrations: Sequence[Calibration]) -> NDArray[np.float64]:
    return _scores(log_odds(logits, calibrations))


def _scores(odds: Floats) -> NDArray[np.float64]:
    return (0.5 + 0.5 * np.tanh(odds.astype(np.float64) / 2)).round(SCORE_DECIMALS)


def reached(aspects: Sequence[Aspect], positive: Flags) -> Flags:
    """By post and aspect, whether the cascade gets that far, given which aspects would be positive alone."""
    columns = {aspect.name: column for column, aspect in enumerate(aspects)}
    asked = np.ones_like(positive)
    for column, aspect in enumerate(aspects):
        if conditions := [columns[name] for name in aspect.requires_any]:
            asked[:, column] = (asked & positive)[:, conditions].any(axis=1)
    return asked


class Cascade:
    """Turns a batch of candidates into one verdict each. One pass of a network scores every aspect."""

    def __init__(self, model: Model, device: Device = "auto", threads: int | None = None) -> None:
        self._model = model
        self._aspects = model.aspects
        self._thresholds = np.array([each.threshold for each in model.manifest.calibrations])
        self._reader = Reader(model, device, threads)
        self._referee = None if self._reader.is_on_onnx else Reader(model, "cpu", threads)

    def __call__(self, candidates: Sequence[Candidate]) -> list[Verdict]:
        verdicts = iter(self._decide([candidate for candidate in candidates if candidate.aspects]))
        return [
            next(verdicts)
            if candidate.aspects
            else Verdict(
                candidate.post, self._model.name, "prefilter", dict.fromkeys(self._aspects, NOT_REACHED)
            )
            for candidate in candidates
        ]

    def _decide(self, candidates: list[Candidate]) -> list[Verdict]:
        if not candidates:
            return []
        manifest = self._model.manifest
        posts = [candidate.post for candidate in candidates]
        tokens = self._model.vocabulary.encode(posts)
        spans = [
            (2 * number + FIELDS.index(passage.field), passage.start, passage.end)
            for number, candidate in enumerate(candidates)
            for passage in candidate.passages
        ]
        windows = Windows.from_spans(tokens, spans).cut(manifest.shape.window, manifest.shape.overlap)
        peaks = self._read(tokens, windows)

        scores = _scores(highest_by_post(peaks.odds, peaks.texts, len(posts)))
        scores *= [[name in candidate.aspects for name in self._aspects] for candidate in candidates]
        scores *= reached(manifest.aspects, scores >= self._thresholds)
        flags = scores >= self._thresholds
        evidence = self._evidence(posts, tokens, peaks, flags)

        verdicts = []
        for number, (post, post_flags, post_scores) in enumerate(
            zip(posts, flags.tolist(), scores.tolist(), strict=True)
        ):
            findings = {
                name: Finding(
                    post_flags[column], post_scores[column], tuple(evidence.get((number, column), ()))
                )
                for column, name in enumerate(self._aspects)
            }
            stage: Stage = "flagged" if any(post_flags) else "detector"
            verdicts.append(Verdict(post, self._model.name, stage, findings))
        return verdicts

    def _read(self, tokens: Tokens, windows: Windows) -> Peaks:
        """Where rounding could tip a flag, read as a CPU does, so that counts do not depend on hardware."""
        peaks, on_edge = self._reader(tokens, windows)
        if not self._referee:
            return peaks
        scores = _scores(highest_by_post(peaks.odds, peaks.texts, len(tokens.bounds) // 2))
        is_close = (np.abs(scores - self._thresholds) < CLOSE_CALL).any(axis=1) | on_edge[::2] | on_edge[1::2]
        settled, _ = self._referee(tokens, windows[is_close[windows.texts // 2]])
        return peaks.replacing(is_close[peaks.texts // 2], settled)

    def _evidence(
        self, posts: list[Post], tokens: Tokens, peaks: Peaks, flags: Flags
    ) -> dict[tuple[int, int], list[Passage]]:
        """By post and aspect, the clauses around each peak that would be a flag by itself, highest first."""
        rows, columns = np.nonzero((_scores(peaks.odds) >= self._thresholds) & flags[peaks.texts // 2])
        order = np.argsort(-peaks.odds[rows, columns], kind="stable")
        rows, columns = rows[order], columns[order]
        texts = peaks.texts[rows]
        firsts = tokens.offset(texts, peaks.firsts[rows, columns])
        lasts = tokens.offset(texts, peaks.lasts[rows, columns])

        clauses_of = cache(lambda text: find_clauses(getattr(posts[text // 2], FIELDS[text % 2])))
        evidence: dict[tuple[int, int], list[Passage]] = defaultdict(list)
        for text, column, first, last in np.column_stack([texts, columns, firsts, lasts]).tolist():
            shown = evidence[text // 2, column]
            if len(shown) < MOST_EVIDENCE:
                passage = Passage(FIELDS[text % 2], *_whole_clauses(clauses_of(text), first, last))
                if not any(map(passage.overlaps, shown)):
                    shown.append(passage)
        return evidence


def _whole_clauses(clauses: list[tuple[int, int]], first: int, last: int) -> tuple[int, int]:
    touched = clauses[bisect_right(clauses, first, key=itemgetter(1)) : bisect_left(clauses, (last + 1,))]
    return (touched[0][0], touched[-1][1]) if touched else (first, last + 1)
