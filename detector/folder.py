"""A model folder: what it holds, and loading it."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal, TypeVar

import msgspec
import numpy as np
import zstandard

from corpus.errors import MhlError
from detector.vocabulary import Floats, Vocabulary

FORMAT = 1
STARTER = Path(__file__).with_name("starter")

MANIFEST_FILE = "model.json"
ANALYSER_FILE = "analyser.json"
WEIGHTS_FILE = "model.onnx"
REVIEWER_FILE = "reviewer.onnx.zst"
VOCABULARY_FILE = "vocabulary.json"
PREFILTER_FILE = "prefilter.npy"
CARD_FILE = "README.md"

Count = Annotated[int, msgspec.Meta(ge=1)]
Share = Annotated[float, msgspec.Meta(gt=0, lt=1)]
AnyManifest = TypeVar("AnyManifest")


class Aspect(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A yes-or-no question about a post."""

    name: Annotated[str, msgspec.Meta(pattern=r"^[a-z][a-z0-9_]*$")]
    requires_any: tuple[str, ...] = ()
    """The cascade's condition: it is asked only where one of these earlier aspects is flagged."""
    column: str | None = None
    """Its name in label files, where that differs."""
    prompt: str = ""
    label_words: tuple[str, str] = ("有", "沒")
    """What fills the prompt's blank for a yes, and for a no."""
    keywords: tuple[str, ...] = ()


class Calibration(msgspec.Struct, frozen=True):
    """How an aspect's highest logit in a post becomes a probability, and a probability a flag."""

    slope: Annotated[float, msgspec.Meta(gt=0)] = 1.0
    intercept: float = 0.0
    threshold: Share = 0.5


class Shape(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The size of a network and of what it reads at a time, in tokens."""

    layers: Count
    width: Count
    heads: Count
    inner_width: Count
    window: Count
    overlap: Annotated[int, msgspec.Meta(ge=0)]
    smoothing: Count

    def __post_init__(self) -> None:
        if self.overlap * 2 > self.window or self.width % self.heads or self.smoothing % 2 == 0:
            raise ValueError(
                "overlap must be at most half a window, heads divide width, and smoothing be odd"
            )


class Blend(msgspec.Struct, frozen=True):
    """How the reviewer's logit and the first network's log-odds add up to an aspect's log-odds."""

    reviewer: Annotated[float, msgspec.Meta(gt=0)] = 0.5
    first: Annotated[float, msgspec.Meta(ge=0)] = 0.5
    intercept: float = 0.0

    def __call__(self, logits: Floats, first_odds: Floats) -> Floats:
        return np.asarray(self.reviewer * logits + self.first * first_odds + self.intercept, np.float32)


class Review(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A second, larger network, which reads a digest of each text that leaves the first in doubt."""

    shape: Shape
    """Its window is the size of a digest."""
    doubt: tuple[Share, Share]
    """A text is reviewed if the first network's score for any aspect lies between these."""
    blends: tuple[Blend, ...]

    def __post_init__(self) -> None:
        if self.doubt[0] >= self.doubt[1]:
            raise ValueError("doubt must go from a lower score to a higher one")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """The contents of `model.json`."""

    format: int = FORMAT
    name: str
    reads: Literal["windows", "segments"]
    """Windows are scored at every token; the thesis's segments at their first."""
    segment_length: Count = 15
    shape: Shape
    aspects: tuple[Aspect, ...]
    calibrations: tuple[Calibration, ...]
    prefilter_threshold: float
    review: Review | None = None

    def __post_init__(self) -> None:
        check_order(self.aspects)
        if len(self.calibrations) != len(self.aspects):
            raise ValueError("each aspect needs one calibration")
        if self.review and (self.reads != "windows" or len(self.review.blends) != len(self.aspects)):
            raise ValueError("a review needs windows, and one blend for each aspect")


def check_order(aspects: tuple[Aspect, ...]) -> None:
    earlier: set[str] = set()
    for aspect in aspects:
        if aspect.name in earlier or not earlier.issuperset(aspect.requires_any):
            raise ValueError(f"aspect {aspect.name} is named twice, or requires one that is not before it")
        earlier.add(aspect.name)


@dataclass(frozen=True)
class Weights:
    """One network's file, and what a runtime needs to know of it."""

    file: Path
    shape: Shape
    vocabulary_size: int
    outputs: int

    def read(self) -> bytes:
        stored = self.file.read_bytes()
        return zstandard.decompress(stored) if self.file.suffix == ".zst" else stored

    @contextmanager
    def blaming(self) -> Iterator[None]:
        """Name the file in whatever goes wrong: the errors of its several readers have no common root."""
        try:
            yield
        except Exception as error:
            raise BadModelError(self.file.parent, f"{self.file.name} is missing or damaged") from error


@dataclass(frozen=True)
class Model:
    """A loaded folder, all but the weights, which each runtime reads in its own way."""

    path: Path
    manifest: Manifest
    vocabulary: Vocabulary
    prefilter_weights: Floats

    @property
    def name(self) -> str:
        return self.manifest.name

    @property
    def aspects(self) -> tuple[str, ...]:
        return tuple(aspect.name for aspect in self.manifest.aspects)

    @property
    def weights(self) -> Weights:
        return Weights(self.path / WEIGHTS_FILE, self.manifest.shape, len(self.vocabulary), len(self.aspects))

    @property
    def reviewer_weights(self) -> Weights | None:
        if not (review := self.manifest.review):
            return None
        return replace(self.weights, file=self.path / REVIEWER_FILE, shape=review.shape)


class _Version(msgspec.Struct):
    format: int


class BadModelError(MhlError):
    """A folder is not a model that this version can run."""

    def __init__(self, path: Path, cause: object) -> None:
        super().__init__(f"{path} is not a usable model folder: {cause}. Give one that `mhl train` wrote.")


def load(path: Path | None = None) -> Model:
    """Load a model folder, by default the starter."""
    path = path or STARTER
    if (path / ANALYSER_FILE).exists():
        raise MhlError(f"{path} holds an analyser, and no detector. Give it with `--analyser`.")
    with blaming(path):
        manifest = read_manifest(path / MANIFEST_FILE, Manifest)
        return Model(path, manifest, read_vocabulary(path), np.load(path / PREFILTER_FILE).astype(np.float32))


@contextmanager
def blaming(path: Path) -> Iterator[None]:
    """Name the folder in whatever goes wrong while it is read."""
    try:
        yield
    except (OSError, EOFError, ValueError, msgspec.DecodeError) as error:
        raise BadModelError(path, error) from error


def read_manifest(file: Path, kind: type[AnyManifest]) -> AnyManifest:
    manifest = file.read_bytes()
    if (found := msgspec.json.decode(manifest, type=_Version).format) > FORMAT:
        raise MhlError(
            f"The model in {file.parent} has format {found}, and this mhl reads {FORMAT}. Upgrade mhl."
        )
    return msgspec.json.decode(manifest, type=kind)


def read_vocabulary(path: Path) -> Vocabulary:
    return Vocabulary(msgspec.json.decode((path / VOCABULARY_FILE).read_bytes(), type=list[str]))
