"""Random excerpts of the posts, for the stages that need text but no labels."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from detector.vocabulary import END, START, Floats, Tokens

SHORTEST = 6
FULL_LENGTH_SHARE = 0.6


class Excerpts:
    """Draws batches of rows of one length, which need no padding, around tokens chosen by weight."""

    def __init__(self, tokens: Tokens, weights: Floats, window: int, device: str, seed: int) -> None:
        self._ids = torch.from_numpy(tokens.ids).to(device)
        self._cumulative = torch.from_numpy(np.cumsum(weights, dtype=np.float64)).to(device)
        self._window = window
        self._random = np.random.default_rng(seed)

    def draw(self, batch_tokens: int, splices: int = 0) -> Tensor:
        """Each splice replaces a stretch of half the rows by text from elsewhere, to make unseen wordings."""
        is_full = self._random.random() < FULL_LENGTH_SHARE
        length = self._window if is_full else int(self._random.integers(SHORTEST, self._window))
        count, device = max(1, batch_tokens // (length + 2)), self._ids.device
        columns = torch.arange(length, device=device)
        places = self._centres(count) + columns - length // 2
        for _ in range(splices):
            middle, extent, chance = torch.rand(3, count, 1, device=device)
            from_middle = columns - (middle * length).long()
            spliced = (from_middle.abs() <= extent**3 * length / 2) & (chance < 0.5)
            places = torch.where(spliced, self._centres(count) + from_middle, places)
        rows = self._ids[places % len(self._ids)]
        return functional.pad(functional.pad(rows, (1, 0), value=START), (0, 1), value=END)

    def _centres(self, count: int) -> Tensor:
        draws = torch.rand(count, 1, dtype=torch.float64, device=self._ids.device)
        return torch.searchsorted(self._cumulative, draws * self._cumulative[-1])
