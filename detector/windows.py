"""Runs of tokens, cut to the size that a network reads."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from detector.vocabulary import END, PAD, START, Integers, Tokens


@dataclass(frozen=True, slots=True)
class Windows:
    """Window n is the tokens from `starts[n]` to `ends[n]`, which lie in text `texts[n]`."""

    texts: Integers
    starts: Integers
    ends: Integers

    @classmethod
    def whole_texts(cls, tokens: Tokens) -> Self:
        return cls(np.arange(len(tokens.bounds) - 1), tokens.bounds[:-1], tokens.bounds[1:])

    @classmethod
    def from_spans(cls, tokens: Tokens, spans: list[tuple[int, int, int]]) -> Self:
        """Take spans as text number, first character and end."""
        texts, starts, ends = np.array(spans, np.int64).reshape(-1, 3).T
        return cls(texts, tokens.index(texts, starts), tokens.index(texts, ends))

    def spans(self, tokens: Tokens) -> list[list[int]]:
        """The inverse of `from_spans`."""
        starts, ends = tokens.offset(self.texts, self.starts), tokens.offset(self.texts, self.ends - 1) + 1
        spans: list[list[int]] = np.column_stack([self.texts, starts, ends]).tolist()
        return spans

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, chosen: Integers | NDArray[np.bool_]) -> "Windows":
        return Windows(self.texts[chosen], self.starts[chosen], self.ends[chosen])

    def cut(self, size: int, overlap: int) -> "Windows":
        """Drop the empty ones, and split the long ones into the fewest equal parts that overlap."""
        lengths = self.ends - self.starts
        counts = np.where(lengths > size, -((overlap - lengths) // (size - overlap)), lengths > 0)
        whole = np.repeat(np.arange(len(self)), counts)
        part = np.arange(len(whole)) - (np.cumsum(counts) - counts)[whole]
        starts, advance, parts = self.starts[whole], lengths[whole] - overlap, counts[whole]
        return Windows(
            self.texts[whole],
            starts + advance * part // parts,
            starts + advance * (part + 1) // parts + overlap,
        )

    def token_indexes(self) -> Integers:
        """For each cell of `rows`, the token that stands there, or the nearest of its window."""
        columns = np.arange(-1, (self.ends - self.starts).max(initial=0) + 1)
        return np.clip(self.starts[:, None] + columns, self.starts[:, None], self.ends[:, None] - 1)

    def rows(self, tokens: Tokens) -> Integers:
        """A network's input: each window between `START` and `END`, then padding."""
        rows = tokens.ids[self.token_indexes()]
        end_columns = self.ends - self.starts + 1
        rows[np.arange(rows.shape[1]) > end_columns[:, None]] = PAD
        rows[:, 0] = START
        rows[np.arange(len(self)), end_columns] = END
        return rows

    def cores(self, tokens: Tokens, overlap: int) -> NDArray[np.bool_]:
        """The cells of `rows` that each window answers for.

        Next to a cut, "my friend" may have been lost from "my friend has depression", so half of an overlap
        is context alone.
        """
        lengths = self.ends - self.starts
        margins = np.where(lengths > overlap, overlap // 2, 0)
        first = 1 + margins * (self.starts > tokens.bounds[self.texts])
        last = lengths - margins * (self.ends < tokens.bounds[self.texts + 1])
        columns = np.arange(lengths.max(initial=0) + 2)
        return np.asarray((columns >= first[:, None]) & (columns <= last[:, None]))
