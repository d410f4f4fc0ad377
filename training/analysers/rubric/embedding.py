"""BERT's embeddings of every token of some essays. BERT is not trained, so they are worked out once."""

from collections.abc import Sequence

import msgspec
import numpy as np
import torch
from rich.console import Console
from rich.progress import track
from torch import Tensor, nn

from corpus.errors import MhlError
from detector.analysers.rubric import sentence_rows
from detector.network import Network
from detector.vocabulary import PAD, Integers, Vocabulary
from training.analysers.rubric.reading import Essay
from training.analysers.tuning import start
from training.loop import mixed_precision

ROWS_AT_ONCE = 64


def frozen_encoder(base: str, essays: Sequence[Essay], layers: int) -> tuple[Network, Vocabulary]:
    """The first layers of a BERT, with a head that hands their states on unchanged."""
    loaded = start(base, [essay.post() for essay in essays], 1)
    network, width = loaded.network, loaded.network.shape.width
    network.layers = network.layers[:layers]
    network.shape = msgspec.structs.replace(network.shape, layers=len(network.layers))
    network.head = nn.Linear(width, width, device=network.tokens.weight.device)
    nn.init.eye_(network.head.weight)
    nn.init.zeros_(network.head.bias)
    return network.eval(), loaded.vocabulary


class Embedded:
    """Holds them end to end, in half precision, on the network's device."""

    @torch.no_grad()
    def __init__(self, essays: Sequence[Essay], network: Network, vocabulary: Vocabulary) -> None:
        by_essay = {essay.text: sentence_rows(essay.post(), vocabulary) for essay in essays}
        if not all(map(len, by_essay.values())):
            raise MhlError("A scored text has no words to read. Take out those of marks or links alone.")
        rows = np.concatenate([*by_essay.values()])
        numbers = np.split(np.arange(len(rows)), np.cumsum([*map(len, by_essay.values())])[:-1])
        self._sentences: dict[str, Integers] = dict(zip(by_essay, numbers, strict=True))
        self.device = network.head.weight.device
        self._present = torch.from_numpy(rows != PAD).to(self.device)
        # Padding has the place of the token before it, and is masked when it is read.
        self._places = self._present.flatten().cumsum(0).view(rows.shape) - 1
        self.width = network.shape.width
        self._states = torch.empty(int(self._present.sum()), self.width, dtype=torch.half, device=self.device)

        lengths = (rows != PAD).sum(axis=1)
        parts = np.array_split(np.argsort(lengths), len(rows) // ROWS_AT_ONCE + 1)
        for part in track(parts, "Reading the texts", console=Console(stderr=True)):
            ids = torch.from_numpy(rows[part, : lengths[part].max()]).to(self.device)
            with mixed_precision():
                states = network.states(ids, padded=True)[-1].view(*ids.shape, -1)
            self._states[self._places[part, : ids.shape[1]][ids != PAD]] = states[ids != PAD].half()

    def batch(self, essays: Sequence[Essay]) -> tuple[Tensor, Tensor, Tensor]:
        """Embeddings by sentence and token, which of them are present, and each essay's sentences."""
        sentences = [self._sentences[essay.text] for essay in essays]
        counts = np.array([*map(len, sentences)])
        written = np.arange(counts.max()) < counts[:, None]
        table = np.where(written, written.cumsum().reshape(written.shape) - 1, -1)
        chosen, by_essay = (
            torch.from_numpy(array).to(self.device, non_blocking=True)
            for array in (np.concatenate(sentences), table)
        )
        return self._states[self._places[chosen]].float(), self._present[chosen], by_essay
