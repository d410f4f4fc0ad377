"""What the network is asked to get right, by clause. Nothing here waits for a GPU."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detector.analysers.causes.asking import (
    ANSWER_END,
    ANSWER_INSIDE,
    ANSWER_START,
    ANY_CAUSE,
    FARTHEST_BEFORE,
    KEYWORD,
    NO_EMOTION,
    ODDS_BY_DISTANCE,
)
from detector.vocabulary import MASK, START, UNKNOWN
from training.analysers.causes.lessons import Lesson

ANY_CAUSE_WEIGHT = 0.5
KEYWORD_WEIGHT = 0.4
IMITATION_TEMPERATURE = 2.0
NEVER = -1e4


class Scores:
    """A batch's logits by row and clause, pooled as `by_clause` does. A question has no place among them."""

    def __init__(self, rows: Tensor, logits: Tensor) -> None:
        words = (rows > MASK) | (rows == UNKNOWN)
        firsts, lasts = words & ~words.roll(1, 1), words & ~words.roll(-1, 1)
        fenced = (rows == START).cumsum(1) > 1
        asking = fenced[:, -1:]
        numbers = firsts.cumsum(1) - 1 - asking.long()
        places = torch.arange(rows.shape[1] // 2, device=rows.device)
        members = ((numbers[:, None, :] == places[:, None]) & words[:, None, :]).float()
        sizes = members.sum(2)
        means = members @ logits / sizes.clamp(min=1)[..., None]
        ends = logits[..., ANSWER_START] * firsts + logits[..., ANSWER_END] * lasts
        asked = (firsts & ~fenced).sum(1, keepdim=True) - 1
        distances = (places - asked + FARTHEST_BEFORE).clamp(0, len(ODDS_BY_DISTANCE) - 1)
        odds = torch.from_numpy(ODDS_BY_DISTANCE).to(rows.device, non_blocking=True)[distances]

        self.first_turn, self.second_turn = (sizes > 0) & ~asking, (sizes > 0) & asking
        self.first_turn_words = words & ~asking
        self.classes = means[..., : NO_EMOTION + 1]
        self.emotional = self.classes[..., :NO_EMOTION].logsumexp(2) - self.classes[..., NO_EMOTION]
        self.any_cause = means[..., ANY_CAUSE]
        self.answers = odds + means[..., ANSWER_INSIDE] + (members @ ends[..., None])[..., 0]


class Loss:
    """Holds the answers of all the lessons on the device."""

    def __init__(self, lessons: Sequence[Lesson], others_per_emotion: float, device: str) -> None:
        shape = (len(lessons), max(len(lesson.row) for lesson in lessons))
        emotions, causes, keywords = np.full(shape, -1, np.int8), np.zeros(shape, bool), np.zeros(shape, bool)
        for number, lesson in enumerate(lessons):
            emotions[number, : len(lesson.emotions)] = lesson.emotions
            causes[number, : len(lesson.causes)] = lesson.causes
            keywords[number, lesson.keyword_cells] = True
        others = int((emotions == NO_EMOTION).sum())
        self._sampled_share = others_per_emotion * (int((emotions >= 0).sum()) - others) / max(1, others)
        self._emotions, self._causes, self._keywords = (
            torch.from_numpy(table).to(device) for table in (emotions, causes, keywords)
        )

    def __call__(self, rows: Tensor, logits: Tensor, numbers: Tensor) -> Tensor:
        scores = Scores(rows, logits)
        places = scores.answers.shape[1]
        emotions, causes = self._emotions[numbers, :places].long(), self._causes[numbers, :places]
        emotional = scores.first_turn & (emotions != NO_EMOTION)
        sampled = emotional | (scores.first_turn & (torch.rand_like(scores.answers) < self._sampled_share))
        classing = functional.cross_entropy(scores.classes.mT, emotions.clamp(min=0), reduction="none")
        keywords = self._keywords[numbers, : rows.shape[1]]
        total = (
            (classing * sampled).sum()
            + _ranking(scores.emotional, emotional, scores.first_turn)
            + ANY_CAUSE_WEIGHT * _yes_or_no(scores.any_cause, causes, scores.first_turn)
            + KEYWORD_WEIGHT * _yes_or_no(logits[..., KEYWORD], keywords, scores.first_turn_words)
            + _yes_or_no(scores.answers, causes, scores.second_turn)
            + _ranking(scores.answers, causes, scores.second_turn)
        )
        return total / len(rows)


def imitation(rows: Tensor, logits: Tensor, wanted: Tensor) -> Tensor:
    """How far a student's classes and answers are from its teacher's."""
    ours, theirs = (Scores(rows, each.float() / IMITATION_TEMPERATURE) for each in (logits, wanted))
    classing = functional.kl_div(
        ours.classes.log_softmax(2), theirs.classes.log_softmax(2), reduction="none", log_target=True
    )
    keywords, their_keywords = (each[..., KEYWORD] / IMITATION_TEMPERATURE for each in (logits, wanted))
    total = (
        (classing.sum(2) * ours.first_turn).sum()
        + ANY_CAUSE_WEIGHT * _yes_or_no(ours.any_cause, theirs.any_cause.sigmoid(), ours.first_turn)
        + KEYWORD_WEIGHT * _yes_or_no(keywords, their_keywords.sigmoid(), ours.first_turn_words)
        + _yes_or_no(ours.answers, theirs.answers.sigmoid(), ours.second_turn)
    )
    return IMITATION_TEMPERATURE * total / len(rows)


def _yes_or_no(logits: Tensor, right: Tensor, counted: Tensor) -> Tensor:
    return functional.binary_cross_entropy_with_logits(
        logits, right.float(), counted.float(), reduction="sum"
    )


def _ranking(logits: Tensor, right: Tensor, counted: Tensor) -> Tensor:
    """Each right clause is to stand above all the wrong ones of its row, but not above another right one."""
    wrong = logits.masked_fill(right | ~counted, NEVER).logsumexp(1, keepdim=True)
    return (functional.softplus(wrong - logits) * (right & counted)).sum()
