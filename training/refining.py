"""Fine-tuning a served model on a lab's labels, while holding it to its own answers everywhere else."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from corpus.posts import Post
from detector import folder, prefilter
from detector.cascade import reached
from detector.folder import Calibration, Model
from detector.network import Network
from detector.reading import log_odds
from detector.torch_runtime import load_network
from detector.vocabulary import Floats, Integers, Tokens
from detector.windows import Windows
from training import contrast
from training.aspects import ASPECTS
from training.blending import fit_blends
from training.calibration import calibrate
from training.excerpts import Excerpts
from training.export import write_folder, write_manifest
from training.keywords import with_keywords
from training.labels import Example, truth
from training.loop import best_device, limit_caches, mixed_precision, steps
from training.prefilter import SMOOTHING_COUNT
from training.scoring import post_logits, token_logits
from training.second_tier import refine_reviewer
from training.teacher import TokenLabels, label_tokens

SEED = 0
EPOCHS, FEWEST_STEPS, BATCH_POSTS = 3, 60, 8
RATE_BY_WIDTH = 0.025
"""Divided by the network's width, since a wider one moves further at the same rate."""
ANCHOR_TOKENS = 1024
ANCHOR_WEIGHT = 0.25
FEWEST_TO_CALIBRATE = 20
"""Of each class, for an aspect."""
PHRASE_RADIUS = 4
PREFILTER_MARGIN = 0.5
IMPOSSIBLE = -1e4


@dataclass(frozen=True)
class Material:
    """What a model is refined on. `unlabelled` has none of the labelled posts."""

    labelled: Sequence[Example]
    calibration: Sequence[Example] = ()
    unlabelled: Sequence[Post] = ()


@dataclass(frozen=True)
class _Lessons:
    """The labelled posts, in the windows in which they are served."""

    tokens: Tokens
    windows: Windows
    answers: Floats
    """By post and aspect, NaN if unknown."""
    decisive: NDArray[np.bool_]
    """By token and aspect, where the answer may come from: the evidence, or without any the whole post."""

    @classmethod
    def of(cls, model: Model, examples: Sequence[Example]) -> "_Lessons":
        labels = label_tokens(examples, model.vocabulary)
        tokens, shape = labels.tokens, model.manifest.shape
        posts = tokens.posts()
        answers = np.full((len(examples), len(model.aspects)), np.nan, np.float32)
        answers[posts] = labels.answers
        has_evidence = post_logits(labels.evidence, tokens) > 0
        decisive = ~np.isnan(labels.answers) & ((labels.evidence > 0) | ~has_evidence[posts])
        return cls(tokens, Windows.whole_texts(tokens).cut(shape.window, shape.overlap), answers, decisive)

    def peaks(self, logits: Floats, post: int) -> Integers:
        """For each aspect of a post, its highest decisive token."""
        first, end = self.tokens.bounds[[2 * post, 2 * post + 2]]
        return np.asarray(first + np.where(self.decisive[first:end], logits[first:end], -np.inf).argmax(0))

    def windows_at(self, places: Integers, overlap: int) -> Integers:
        """The window that answers for each of these tokens."""
        windows = self.windows
        is_cut = windows.starts > self.tokens.bounds[windows.texts]
        return np.searchsorted(windows.starts + is_cut * (overlap // 2), places, side="right") - 1


def refine(live: Model, material: Material, name: str, out: Path) -> None:
    """Write a model folder, all but its card."""
    limit_caches()
    torch.manual_seed(SEED)
    network = load_network(live.weights).to(best_device())
    lessons = _Lessons.of(live, material.labelled)
    written = [each.post for each in contrast.training_examples()]
    other_text = live.vocabulary.encode([*written, *material.unlabelled])
    _fit(network, live, lessons, _anchors(other_text, len(written), network.shape.window))
    # Behind a reviewer, it is the blend that is calibrated again.
    calibrations = _recalibrate(network, live, () if live.manifest.review else material.calibration)
    aspects = with_keywords(live.manifest.aspects, material.labelled)
    manifest = msgspec.structs.replace(live.manifest, name=name, aspects=aspects, calibrations=calibrations)
    logits = token_logits(network, lessons.tokens)
    if manifest.review:
        labels = _reviewers_labels(live, material.labelled, lessons, logits)
        refine_reviewer(live, labels, log_odds(logits, calibrations), out)
    write_folder(out, manifest, network, live.vocabulary, _widen_prefilter(live, lessons, logits, other_text))
    if manifest.review and material.calibration:
        write_manifest(out, fit_blends(replace(folder.load(out), manifest=manifest), material.calibration))


def _reviewers_labels(
    live: Model, examples: Sequence[Example], lessons: _Lessons, logits: Floats
) -> TokenLabels:
    """Written posts follow, lest it forget. A yes without evidence gets the first network's best phrase."""
    is_usual = live.aspects == tuple(aspect.name for aspect in ASPECTS)
    labels = label_tokens([*examples, *(contrast.training_examples() if is_usual else ())], live.vocabulary)
    for post, column in np.argwhere(lessons.answers > 0.5).tolist():
        first, middle, end = lessons.tokens.bounds[2 * post : 2 * post + 3]
        if not labels.evidence[first:end, column].any():
            peak = lessons.peaks(logits, post)[column]
            first, end = (first, middle) if peak < middle else (middle, end)
            labels.evidence[max(first, peak - PHRASE_RADIUS) : min(end, peak + PHRASE_RADIUS), column] = 1
    return labels


def _anchors(tokens: Tokens, written: int, window: int) -> Excerpts:
    """The written posts come first, and weigh as much as all stored ones, which may be about anything."""
    is_written = tokens.posts() < written
    weights = (1 / np.where(is_written, is_written.sum(), (~is_written).sum())).astype(np.float32)
    return Excerpts(tokens, weights, window, best_device(), SEED)


def _fit(network: Network, live: Model, lessons: _Lessons, anchors: Excerpts) -> None:
    old = copy.deepcopy(network).eval().requires_grad_(False)
    random, overlap = np.random.default_rng(SEED), network.shape.overlap
    taught = np.flatnonzero(~np.isnan(lessons.answers).all(axis=1))
    count = max(FEWEST_STEPS, math.ceil(EPOCHS * len(taught) / BATCH_POSTS))
    order = np.concatenate(
        [random.permutation(taught) for _ in range(count * BATCH_POSTS // len(taught) + 1)]
    )
    # Learning through the calibration keeps it about right when there are too few labels to fit it again.
    curves = [(each.slope, each.intercept) for each in live.manifest.calibrations]
    slopes, intercepts = torch.tensor(curves, device=best_device()).T

    def read(reader: Network, rows: Tensor) -> Tensor:
        with mixed_precision():
            calibrated: Tensor = reader(rows, padded=True).float() * slopes + intercepts
        return calibrated

    groups = [{"params": network.parameters(), "lr": RATE_BY_WIDTH / network.shape.width}]
    for step in steps(network, groups, count, "Refining"):
        if step % math.ceil(count / EPOCHS) == 0:
            scores = token_logits(network, lessons.tokens)
        posts = np.unique(order[step * BATCH_POSTS : (step + 1) * BATCH_POSTS])
        windows = _telling_windows(lessons, scores, posts, overlap, random)
        cores = windows.cores(lessons.tokens, overlap)[..., None]
        arrays = (
            windows.rows(lessons.tokens),
            cores & lessons.decisive[windows.token_indexes()],
            cores & np.isnan(lessons.answers[windows.texts // 2])[:, None],
            windows.texts // 2 == posts[:, None],
            lessons.answers[posts],
        )
        rows, decisive, unknown, owned, answers = (torch.from_numpy(a).to(best_device()) for a in arrays)
        logits = read(network, rows)
        # A post is as positive as its highest token, which is all that a label without evidence says.
        by_window = _highest(logits.masked_fill(~decisive, IMPOSSIBLE))
        by_post = _highest(torch.where(owned[..., None], by_window, IMPOSSIBLE))
        known = (~answers.isnan() & (by_post > IMPOSSIBLE)).float()
        loss = functional.binary_cross_entropy_with_logits(by_post, answers.nan_to_num(), known)
        if unknown.any():
            loss = loss + _drift(logits, read(old, rows), unknown)
        excerpts = anchors.draw(ANCHOR_TOKENS, splices=1)
        logits = read(network, excerpts)
        (loss + _drift(logits, read(old, excerpts), torch.ones_like(logits, dtype=torch.bool))).backward()


def _telling_windows(
    lessons: _Lessons, logits: Floats, posts: Integers, overlap: int, random: np.random.Generator
) -> Windows:
    """Where each post scores highest, and one more window, for what the network has not yet noticed."""
    places = []
    for post in posts.tolist():
        peaks = lessons.peaks(logits, post)[~np.isnan(lessons.answers[post])]
        places += [*peaks, random.integers(*lessons.tokens.bounds[[2 * post, 2 * post + 2]])]
    return lessons.windows[np.unique(lessons.windows_at(np.array(places), overlap))]


def _highest(logits: Tensor) -> Tensor:
    """The maximum of each row, with a gradient that rivals share: it may not be at the right words."""
    soft = logits.logsumexp(dim=1)
    return logits.amax(dim=1).detach() + (soft - soft.detach())


def _drift(logits: Tensor, old: Tensor, held: Tensor) -> Tensor:
    """How far the held logits have moved: all of them, and each row's highest, which is what is served."""
    peaks = [each.masked_fill(~held, IMPOSSIBLE).amax(dim=1) for each in (logits, old)]
    by_token = functional.smooth_l1_loss(logits * held, old * held)
    return ANCHOR_WEIGHT * (by_token + functional.smooth_l1_loss(peaks[0], peaks[1]))


def _recalibrate(network: Network, live: Model, examples: Sequence[Example]) -> tuple[Calibration, ...]:
    aspects, before = live.manifest.aspects, live.manifest.calibrations
    if len(examples) < 2 * FEWEST_TO_CALIBRATE:
        return before
    tokens, answers = live.vocabulary.encode([example.post for example in examples]), truth(examples)
    fitted = calibrate(aspects, post_logits(token_logits(network, tokens), tokens), answers)
    asked = reached(aspects, answers == 1)
    fewest = np.minimum((asked & (answers == 1)).sum(axis=0), (asked & (answers == 0)).sum(axis=0))
    return tuple(
        new if count >= FEWEST_TO_CALIBRATE and new != Calibration() else old
        for new, old, count in zip(fitted, before, fewest, strict=True)
    )


def _widen_prefilter(live: Model, lessons: _Lessons, logits: Floats, other_text: Tokens) -> Floats:
    """Raise the weights of the phrases behind labelled yeses that it drops.

    No weight is ever lowered, so whatever passed before still does.
    """
    weights, manifest, windows = live.prefilter_weights.copy(), live.manifest, lessons.windows
    buckets = prefilter.buckets(lessons.tokens)
    yeses = np.argwhere(lessons.answers > 0.5).tolist()
    peaks = np.unique(np.array([lessons.peaks(logits, post)[column] for post, column in yeses], np.int64))
    phrases = []
    for peak, window in zip(peaks, lessons.windows_at(peaks, manifest.shape.overlap), strict=True):
        first, last = windows.starts[window], windows.ends[window]
        start = max(first, min(peak - prefilter.PHRASE_TOKENS // 2, last - prefilter.PHRASE_TOKENS))
        end = min(last, start + prefilter.PHRASE_TOKENS)
        near = buckets[:, max(start, peak - PHRASE_RADIUS) : min(end, peak + PHRASE_RADIUS)]
        phrases.append((window, buckets[:, start:end], np.setdiff1d(near, 0)))

    # Runs of characters that are seldom seen away from a yes take most, to let little everyday text through.
    everywhere = np.append(buckets, prefilter.buckets(other_text))
    at_yeses = np.zeros(len(weights))
    for _, _, runs in phrases:
        at_yeses[runs] += 1
    merits = (at_yeses / (np.bincount(everywhere, minlength=len(weights)) + SMOOTHING_COUNT)) ** 2
    is_dropped = prefilter.window_scores(weights, lessons.tokens, windows) < manifest.prefilter_threshold
    for window, phrase, runs in phrases:
        shortfall = manifest.prefilter_threshold + PREFILTER_MARGIN - weights[phrase].sum()
        if is_dropped[window] and shortfall > 0:
            weights[runs] += shortfall * merits[runs] / merits[runs].sum()
    return weights
