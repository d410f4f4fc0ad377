"""The frozen lower layers, which read each segment once for every aspect, member and round."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from corpus.errors import MhlError
from corpus.posts import Post
from detector.folder import Aspect
from detector.network import Network
from detector.vocabulary import END, MASK, PAD, START, UNKNOWN, Integers, Tokens, Vocabulary
from detector.windows import Windows
from training.aspects import BLANK
from training.loop import best_device, mixed_precision
from training.progress import track

BATCH_TOKENS = {"cuda": 65_536, "cpu": 2048}


@dataclass(frozen=True)
class Prompt:
    """An aspect's cloze question, and its label words, as token ids."""

    ids: Integers
    yes: int
    no: int

    @classmethod
    def of(cls, aspect: Aspect, vocabulary: Vocabulary) -> "Prompt":
        if not aspect.prompt:
            raise MhlError(f"{aspect.name} has no prompt. Give it one, such as 我{BLANK}睡眠問題.")
        before, after, yes, no = (
            vocabulary.encode([Post("", text)]).ids.tolist()
            for text in (*aspect.prompt.split(BLANK), *aspect.label_words)
        )
        for word, ids in zip(aspect.label_words, (yes, no), strict=True):
            if len(ids) != 1 or ids == [UNKNOWN] or yes == no:
                raise MhlError(
                    f"The label word {word} of {aspect.name} is not one token of its own in the base model. "
                    "Give two different, common characters, such as 有 and 沒."
                )
        return cls(np.array([*before, MASK, *after, END]), yes[0], no[0])


@dataclass(frozen=True)
class Rows:
    """What the trained layers read."""

    states: Tensor
    """By row and token."""
    visible: Tensor
    asked: Tensor
    """The token at which each row is answered: its mask, or else its first."""


def on_device(array: np.ndarray) -> Tensor:
    return torch.from_numpy(array).to(best_device(), non_blocking=True)


class Encodings:
    """Segments as the frozen layers leave them. A prompt passes those layers apart, and joins above."""

    def __init__(self, network: Network, trained_layers: int, tokens: Tokens, segments: Windows) -> None:
        self._lower = copy.deepcopy(network).eval()
        del self._lower.layers[-trained_layers:]
        self.tokens, self.segments = tokens, segments
        self.lengths = segments.ends - segments.starts + 2
        self._firsts = np.cumsum(self.lengths) - self.lengths
        self._prompts: dict[bytes, Tensor] = {}
        if self._lower.layers:
            self._states = self._encode_all()

    def batches(self, chosen: Integers) -> Iterator[Integers]:
        """Places in `chosen`, in batches of like length."""
        waiting = np.argsort(-self.lengths[chosen], kind="stable")
        while len(waiting):
            size = max(1, BATCH_TOKENS[best_device()] // self.lengths[chosen[waiting[0]]])
            yield waiting[:size]
            waiting = waiting[size:]

    def rows(self, chosen: Integers, prompt: Prompt | None = None) -> Rows:
        if not self._lower.layers:
            return self._embed_together(chosen, prompt)
        cells, visible = self._cells(chosen)
        states, asked = self._states[on_device(cells)].float(), 0
        if prompt:
            # Positions are in the states by now, so the prompt may stand first and the padding last.
            states = torch.cat([self._encode_prompt(prompt).expand(len(chosen), -1, -1), states], dim=1)
            visible = np.pad(visible, ((0, 0), (len(prompt.ids), 0)), constant_values=True)
            asked = prompt.ids.tolist().index(MASK)
        return Rows(states, on_device(visible), on_device(np.full(len(chosen), asked)))

    def _embed_together(self, chosen: Integers, prompt: Prompt | None) -> Rows:
        """With no layer frozen there is nothing to share, and the prompt follows its segment."""
        segments, question = self.segments[chosen], prompt.ids if prompt else np.zeros(0, np.int64)
        lengths = np.minimum(segments.ends - segments.starts, self._lower.shape.window - len(question))
        ids = Windows(segments.texts, segments.starts, segments.starts + lengths).rows(self.tokens)
        ids = np.pad(ids, ((0, 0), (0, len(question))), constant_values=PAD)
        np.put_along_axis(ids, lengths[:, None] + 2 + np.arange(len(question)), question, axis=1)
        return Rows(self._encode(ids), on_device(ids != PAD), on_device((ids == MASK).argmax(axis=1)))

    def _cells(self, chosen: Integers) -> tuple[Integers, np.ndarray]:
        """By row and token, where its state is kept and whether it is more than padding."""
        lengths = self.lengths[chosen, None]
        columns = np.arange(lengths.max())
        return self._firsts[chosen, None] + np.minimum(columns, lengths - 1), columns < lengths

    def _encode_all(self) -> Tensor:
        size = int(self.lengths.sum()), self._lower.shape.width
        states = torch.empty(size, dtype=torch.bfloat16, device=best_device())
        for batch in track(list(self.batches(np.arange(len(self.lengths)))), "Reading the segments"):
            cells, visible = self._cells(batch)
            encoded = self._encode(self.segments[batch].rows(self.tokens))
            states[on_device(cells[visible])] = encoded[on_device(visible)].bfloat16()
        return states

    def _encode_prompt(self, prompt: Prompt) -> Tensor:
        if (key := prompt.ids.tobytes()) not in self._prompts:
            self._prompts[key] = self._encode(np.array([[START, *prompt.ids]]))[:, 1:]
        return self._prompts[key]

    @torch.no_grad()
    def _encode(self, ids: Integers) -> Tensor:
        with mixed_precision():
            return self._lower.states(on_device(ids), padded=True)[-1].view(*ids.shape, -1).float()
