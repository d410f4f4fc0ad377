"""An analyser folder: one network, whose outputs are shared out among one or more tasks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from corpus.analyses import ANALYSERS
from detector.folder import (
    ANALYSER_FILE,
    FORMAT,
    WEIGHTS_FILE,
    Shape,
    Weights,
    blaming,
    read_manifest,
    read_vocabulary,
)
from detector.vocabulary import Vocabulary

STARTER = Path(__file__).with_name("starter")


class Head(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """One task's part of a network: so many of its outputs, and what the task needs to make sense of them."""

    task: str
    outputs: int
    settings: dict[str, Any] = {}

    def __post_init__(self) -> None:
        if self.task not in ANALYSERS:
            raise ValueError(f"there is no analyser called {self.task}")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """The contents of `analyser.json`. The heads take the network's outputs in their order."""

    format: int = FORMAT
    name: str
    shape: Shape
    heads: tuple[Head, ...]


@dataclass(frozen=True)
class Folder:
    """A loaded folder, all but the weights."""

    path: Path
    manifest: Manifest
    vocabulary: Vocabulary

    @property
    def shape(self) -> Shape:
        return self.manifest.shape

    @property
    def weights(self) -> Weights:
        outputs = sum(head.outputs for head in self.manifest.heads)
        return Weights(self.path / WEIGHTS_FILE, self.shape, len(self.vocabulary), outputs)

    def channels(self, head: Head) -> slice:
        earlier = self.manifest.heads[: self.manifest.heads.index(head)]
        first = sum(each.outputs for each in earlier)
        return slice(first, first + head.outputs)


def load(path: Path) -> Folder:
    with blaming(path):
        return Folder(path, read_manifest(path / ANALYSER_FILE, Manifest), read_vocabulary(path))
