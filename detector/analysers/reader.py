"""A network as one task sees it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import msgspec
import numpy as np

from detector.analysers.folder import Head
from detector.devices import Runtime
from detector.vocabulary import PAD, Floats, Integers, Vocabulary

Settings = TypeVar("Settings")


@dataclass(frozen=True)
class Reader:
    """Takes padded rows of token ids, and gives the task's own logits by row, token and output."""

    head: Head
    vocabulary: Vocabulary
    runtime: Runtime
    channels: slice
    path: Path
    """The folder, for a task that keeps a file of its own there."""

    def __call__(self, rows: Integers) -> Floats:
        return self.runtime(rows)[..., self.channels]

    def settings(self, kind: type[Settings]) -> Settings:
        return msgspec.convert(self.head.settings, kind)


def padded(rows: Sequence[Integers]) -> Integers:
    """Rows of different lengths as one array."""
    table = np.full((len(rows), max(map(len, rows), default=0)), PAD, np.int64)
    for cells, row in zip(table, rows, strict=True):
        cells[: len(row)] = row
    return table
