"""Distilling the teacher into a network small enough to serve."""

import copy
import random
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from detector.network import Network
from detector.vocabulary import MASK
from training.excerpts import Excerpts
from training.loop import best_device, mixed_precision, steps
from training.recipes import Recipe

TEMPERATURE = 2.0
SPLICES = 2
MASKED_SHARE = 0.15
PEAK_WEIGHT = 0.25
LESSONS_KEPT = 256


@dataclass(frozen=True, slots=True)
class Lesson:
    """Rows of tokens, with what the teacher makes of them."""

    rows: Tensor
    logits: Tensor
    states: list[Tensor]


def distil(student: Network, teacher: Network, excerpts: Excerpts, recipe: Recipe) -> None:
    """Match the teacher's logits, and its states at every second layer, on spliced and masked excerpts."""
    start_from(student, teacher)
    layers = range(student.shape.layers, 0, -2)
    their_layers = [round(layer * teacher.shape.layers / student.shape.layers) for layer in layers]
    lessons = _lessons(teacher, their_layers, excerpts, recipe)
    widen = nn.ModuleList(nn.Linear(student.shape.width, teacher.shape.width) for _ in layers)
    trained = nn.ModuleList([student, widen]).to(best_device())
    count = max(1, recipe.distillation_tokens // recipe.batch_tokens)
    groups = [{"params": trained.parameters(), "lr": recipe.student_rate}]
    for _ in steps(trained, groups, count, "Training the student"):
        lesson = next(lessons)
        with mixed_precision():
            states = student.states(lesson.rows, padded=False)
            logits = student.token_logits(lesson.rows, states[-1])
            distances = [
                functional.mse_loss(projection(states[layer]), wanted)
                for projection, layer, wanted in zip(widen, layers, lesson.states, strict=True)
            ]
        peaks = [student.smooth(lesson.rows, each).amax(dim=1) for each in (logits, lesson.logits)]
        by_logit = _divergence(logits, lesson.logits) + PEAK_WEIGHT * _divergence(*peaks)
        (by_logit + torch.stack(distances).mean()).backward()


@torch.no_grad()
def _lessons(teacher: Network, layers: Sequence[int], excerpts: Excerpts, recipe: Recipe) -> Iterator[Lesson]:
    """Yield new lessons without end, each followed by as many recent ones as the recipe repeats."""
    teacher.eval()
    # A few of BERT's dimensions are huge, and would be all that a plain distance measures.
    sample = teacher.states(excerpts.draw(4 * recipe.batch_tokens), padded=False)
    spreads = {layer: torch.std_mean(sample[layer], dim=0) for layer in layers}
    del sample
    if best_device() == "cuda":
        teacher = copy.deepcopy(teacher).half()
    recent = deque[Lesson](maxlen=LESSONS_KEPT if recipe.repeats else 0)
    choose = random.Random(recipe.seed).choices
    while True:
        rows = excerpts.draw(recipe.batch_tokens, SPLICES)
        shares = MASKED_SHARE * torch.rand(len(rows), 1, device=rows.device).round()
        rows = rows.masked_fill(torch.rand(rows.shape, device=rows.device) < shares, MASK)
        with mixed_precision("cpu"):
            states = teacher.states(rows, padded=False)
            logits = teacher.token_logits(rows, states[-1])
        scaled = [((states[layer] - mean) / spread).bfloat16() for layer, (spread, mean) in spreads.items()]
        recent.append(lesson := Lesson(rows, logits, scaled))
        yield lesson
        yield from choose(recent, k=recipe.repeats)


def _divergence(logits: Tensor, wanted: Tensor) -> Tensor:
    softened = (wanted / TEMPERATURE).sigmoid()
    return functional.binary_cross_entropy_with_logits(logits / TEMPERATURE, softened) * TEMPERATURE**2


@torch.no_grad()
def start_from(student: Network, teacher: Network) -> None:
    """Start from the main components of the teacher's embeddings, and from small weights elsewhere."""
    for module in student.modules():
        if isinstance(module, nn.Linear):
            nn.init.normal_(module.weight, std=0.02)
            nn.init.zeros_(module.bias)
    tokens, positions = (
        each.weight - each.weight.mean(dim=0) for each in (teacher.tokens, teacher.positions)
    )
    balanced = torch.cat([tokens / len(tokens) ** 0.5, positions / len(positions) ** 0.5])
    components = torch.linalg.svd(balanced, full_matrices=False).Vh[: student.shape.width].T
    student.tokens.weight.copy_(tokens @ components)
    student.positions.weight.copy_(positions @ components)
