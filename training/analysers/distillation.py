"""Distilling several full-size networks into one small one."""

import random
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor, nn

from corpus.posts import Post
from detector.analysers.reader import Reader, padded
from detector.analysers.running import open_analyser
from detector.network import Network
from detector.vocabulary import MASK, PAD, Floats, Integers
from training.analysers.tuning import batches, on_device
from training.loop import best_device, mixed_precision, steps

POSTS_AT_ONCE = 1000
SWAPPED_SHARE = 0.12
LESSONS_KEPT = 48
SAMPLED_BATCHES = 8


@dataclass(frozen=True)
class Teacher:
    """A network, batches of rows without end, and the loss by which its outputs are followed, if they are."""

    network: Network
    rows: Iterator[Tensor]
    imitation: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None
    turns: int = 1
    """How many steps it has in each round of the teachers."""


def rows_asked_for(reader: Reader, posts: Sequence[Post]) -> Integers:
    """All that an analyser has its network read when it serves these posts."""
    asked: list[Integers] = []

    def record(rows: Integers) -> Floats:
        asked.extend(row[row != PAD] for row in rows)
        return reader.runtime(rows)

    analyser = open_analyser(replace(reader, runtime=record))
    for first in range(0, len(posts), POSTS_AT_ONCE):
        analyser(posts[first : first + POSTS_AT_ONCE])
    return padded(asked)


def in_turn(pools: Sequence[Integers], batch_tokens: int, seed: int) -> Iterator[Tensor]:
    """A batch from each pool of rows in turn, so that a small pool counts as much as a large one."""
    generator = np.random.default_rng(seed)

    def endless(rows: Integers) -> Iterator[Tensor]:
        lengths = (rows != PAD).sum(axis=1)
        while True:
            drawn = list(batches(lengths, batch_tokens, generator))
            yield from (batch for batch, _ in on_device(rows, drawn, torch.device(best_device())))

    for round_of_batches in zip(*(endless(rows) for rows in pools if len(rows)), strict=False):
        yield from round_of_batches


def distil(
    student: Network, teachers: Sequence[Teacher], count: int, rate: float, repeats: int, description: str
) -> None:
    """Learn from each teacher in turn: its outputs, and its states halfway up and at the top.

    The student's outputs are those of the teachers, end to end.
    """
    outputs = [teacher.network.head.out_features for teacher in teachers]
    rota = [
        n for lap in range(max(t.turns for t in teachers)) for n, t in enumerate(teachers) if lap < t.turns
    ]
    lessons = [_lessons(teacher, repeats) for teacher in teachers]
    widen = [
        [nn.Linear(student.shape.width, teacher.network.shape.width) for _ in _matched(student)]
        for teacher in teachers
    ]
    trained = nn.ModuleList([student, *map(nn.ModuleList, widen)]).to(best_device())
    for step in steps(trained, [{"params": trained.parameters(), "lr": rate}], count, description):
        turn = rota[step % len(rota)]
        teacher, (rows, their_logits, their_states) = teachers[turn], next(lessons[turn])
        with mixed_precision():
            states = student.states(rows, padded=True)
            logits = student.token_logits(rows, states[-1])
            guesses = [
                each(states[layer]) for each, layer in zip(widen[turn], _matched(student), strict=True)
            ]
        present = (rows != PAD).flatten()
        distances = (torch.stack(guesses) - their_states).square().mean(dim=(0, 2), dtype=torch.float)
        loss = (distances * present).sum() / present.sum()
        if teacher.imitation:
            loss = loss + teacher.imitation(rows, logits.split(outputs, dim=2)[turn], their_logits)
        loss.backward()


def _matched(network: Network) -> tuple[int, int]:
    return network.shape.layers // 2, network.shape.layers


@torch.no_grad()
def _lessons(teacher: Teacher, repeats: int) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
    """Rows with the teacher's logits and states. A lesson costs more than a step, so recent ones return."""
    network = teacher.network.to(best_device(), torch.half if best_device() == "cuda" else torch.float).eval()

    def answer(rows: Tensor) -> tuple[Tensor, Tensor]:
        states = network.states(rows, padded=True)
        return network.token_logits(rows, states[-1]), torch.stack([states[at] for at in _matched(network)])

    # A few of BERT's dimensions are huge, and would be all that a plain distance measures.
    sample = [answer(rows)[1][:, (rows != PAD).flatten()] for rows in islice(teacher.rows, SAMPLED_BATCHES)]
    spread, mean = torch.std_mean(torch.cat(sample, dim=1), dim=1, keepdim=True)
    del sample
    recent = deque[tuple[Tensor, Tensor, Tensor]](maxlen=LESSONS_KEPT)
    choose = random.Random(0).choices
    for rows in teacher.rows:
        logits, states = answer(noisy := _with_noise(rows))
        recent.append((noisy, logits, ((states - mean) / spread).bfloat16()))
        yield recent[-1]
        yield from choose(recent, k=repeats)


def _with_noise(rows: Tensor) -> Tensor:
    """Give half of the rows some characters of another. Special tokens stay: tasks lay rows out by them."""
    others = rows.roll(1, dims=0)
    shares = SWAPPED_SHARE * torch.rand(len(rows), 1, device=rows.device).round()
    swapped = (torch.rand(rows.shape, device=rows.device) < shares) & (rows > MASK) & (others > MASK)
    return torch.where(swapped, others, rows)
