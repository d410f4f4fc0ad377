"""A text cut down to its most telling passages, so that a large network can afford to read it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from detector.vocabulary import END, PAD, START, Floats, Integers, Tokens

# Who a phrase is about is mostly said before it, so more is kept on that side. Fading is in log-odds a token.
KEPT_BEFORE, KEPT_AFTER = 18, 8
FADING_BEFORE, FADING_AFTER = 0.09, 0.17
LOWEST_ODDS = -30.0


@dataclass(frozen=True, slots=True)
class Digests:
    """Rows for a network, one for each of `texts`."""

    texts: Integers
    rows: Integers
    sources: Integers
    """For each cell, the token that stands there, or the nearest that does."""

    @classmethod
    def of(cls, tokens: Tokens, texts: Integers, odds: Floats, size: int) -> Self:
        """Keep `size` tokens of each text, by their log-odds for each aspect. `END` marks a gap."""
        starts, ends = tokens.bounds[texts], tokens.bounds[texts + 1]
        rows = np.full((len(texts), min(size, (ends - starts).max(initial=0)) + 2), PAD)
        sources = np.zeros_like(rows)
        for row, (start, end) in enumerate(zip(starts, ends, strict=True)):
            kept = start + np.sort(np.argsort(-_interest(odds[start:end]), kind="stable")[:size])
            ids = np.where(np.diff(kept, prepend=start - 1) > 1, END, tokens.ids[kept])
            rows[row, : len(kept) + 2] = [START, *ids, END]
            sources[row] = np.pad(kept, (1, rows.shape[1] - len(kept) - 1), "edge")
        return cls(texts, rows, sources)

    @property
    def words(self) -> NDArray[np.bool_]:
        """The cells that hold a token of the text."""
        return ~np.isin(self.rows, (PAD, START, END))


def _interest(odds: Floats) -> Floats:
    """High at a likely phrase, and fading with the distance from it."""
    odds = np.maximum(odds, LOWEST_ODDS)
    # An aspect that is beyond doubt must not crowd out the others.
    phrases = (odds - np.maximum(odds.max(axis=0), 0)).max(axis=1)
    padded = np.pad(phrases, (KEPT_AFTER, KEPT_BEFORE), "edge")
    phrases = sliding_window_view(padded, KEPT_AFTER + 1 + KEPT_BEFORE).max(axis=1)
    places = np.arange(len(phrases))
    after = np.maximum.accumulate(phrases + FADING_AFTER * places) - FADING_AFTER * places
    before = np.maximum.accumulate((phrases - FADING_BEFORE * places)[::-1])[::-1] + FADING_BEFORE * places
    return np.asarray(np.maximum(before, after), np.float32)
