"""Knowledge infusion (Chen, Zeng and Lee, 2021, section 3): guessing what a passage is about."""

from collections.abc import Sequence
from typing import Annotated

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from corpus.posts import Post
from detector.analysers.reader import padded
from detector.folder import Count
from detector.vocabulary import END, MASK, PAD, START, Integers, Vocabulary
from training.analysers.questions.reading import Knowledge
from training.analysers.tuning import batches
from training.base import Base
from training.loop import mixed_precision, steps
from training.recipes import Positive

LONGEST_FOCUS = 24


class Infusion(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """The table `[infusion]` of a recipe."""

    epochs: Count = 1
    passages: Count | None = None
    """Read a random draw of so many, in place of all."""
    batch_tokens: Count = 12_288
    rate: Positive = 5e-5
    passage_tokens: Annotated[int, msgspec.Meta(ge=1, le=400)] = 128
    beta: Annotated[float, msgspec.Meta(ge=0)] = 10.0


def infuse(base: Base, knowledge: Sequence[Knowledge], recipe: Infusion, seed: int) -> None:
    """Train the base in place."""
    network, device = base.network, base.network.head.weight.device
    random = np.random.default_rng(seed)
    knowledge = [knowledge[number] for number in random.permutation(len(knowledge))[: recipe.passages]]
    rows, focuses = masked_rows(knowledge, base.vocabulary, recipe.passage_tokens)
    kinds, aspects = np.unique([each.aspect for each in knowledge], return_inverse=True)
    lengths, focus_lengths = (rows != PAD).sum(axis=1), (focuses != PAD).sum(axis=1)
    drawn = [batch for _ in range(recipe.epochs) for batch in batches(lengths, recipe.batch_tokens, random)]

    aspect_head = nn.Linear(network.shape.width, len(kinds))
    parts = nn.ModuleList([network, base.word_head, aspect_head]).to(device)
    groups = [{"params": parts.parameters(), "lr": recipe.rate}]
    for step in steps(parts, groups, len(drawn), "Reading the encyclopedia"):
        batch = drawn[step]
        arrays = (
            rows[batch, : lengths[batch].max()],
            focuses[batch, : focus_lengths[batch].max()],
            aspects[batch],
            focus_lengths[batch] + 2,
        )
        ids, focus, aspect, aspect_at = (torch.from_numpy(a).to(device, non_blocking=True) for a in arrays)
        with mixed_precision():
            states = network.states(ids, padded=True)[-1].view(*ids.shape, -1)
            focus_logits = base.word_head(states[:, 1 : 1 + focus.shape[1]], network.tokens.weight)
            aspect_logits = aspect_head(states[torch.arange(len(ids), device=device), aspect_at])
        infusion_loss(focus_logits.float(), focus, aspect_logits.float(), aspect, recipe.beta).backward()


def infusion_loss(
    focus_logits: Tensor, focus: Tensor, aspect_logits: Tensor, aspect: Tensor, beta: float
) -> Tensor:
    """Formulas 1 to 4, as a mean over passages.

    The paper's β / Σz has a pole at zero, and below zero it rewards a worse guess. Here the divisor follows
    Σz while that is large and levels off at 1, so the term stays between 0 and β.
    """
    asked = focus != PAD
    right_logits = focus_logits.gather(-1, focus[..., None])[..., 0]
    surprise = ((focus_logits.logsumexp(-1) - right_logits) * asked).sum(1)
    divisor = 1 + functional.softplus((right_logits * asked).sum(1) - 1)
    return (surprise + beta / divisor).mean() + functional.cross_entropy(aspect_logits, aspect)


def masked_rows(
    knowledge: Sequence[Knowledge], vocabulary: Vocabulary, limit: int
) -> tuple[Integers, Integers]:
    """Each passage after the question [focus]的[aspect]是什么？, and the tokens of each focus.

    An aspect has one mask, since its length would give it away. The focus is masked in the passage too, from
    which it could be copied.
    """

    def ids(texts: Sequence[str]) -> list[Integers]:
        tokens = vocabulary.encode([Post("", text) for text in texts])
        return np.split(tokens.ids, tokens.bounds[2:-1:2])

    of, is_what = ids(["的", "是什么？"])
    focuses = [focus[:LONGEST_FOCUS] for focus in ids([each.focus for each in knowledge])]
    rows = []
    for focus, passage in zip(focuses, ids([each.passage for each in knowledge]), strict=True):
        masks = np.full_like(focus, MASK)
        # As characters, ids can be searched for as a word is.
        hidden = map(ord, _as_text(passage).replace(_as_text(focus), _as_text(masks))[:limit])
        rows.append(np.array([START, *masks, *of, MASK, *is_what, END, *hidden, END]))
    return padded(rows), padded(focuses)


def _as_text(ids: Integers) -> str:
    return "".join(map(chr, ids.tolist()))
