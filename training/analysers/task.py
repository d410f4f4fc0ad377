"""What an analyser supplies in order to be trained, measured and distilled."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, Generic, TypeVar

from torch import Tensor

from corpus.posts import Post
from detector.analysers.folder import Head
from detector.analysers.reader import Reader
from detector.network import Network
from detector.torch_runtime import TorchRuntime
from detector.vocabulary import Vocabulary
from training.analysers.tuning import Tuning
from training.loop import best_device

Example = TypeVar("Example")
Recipe = TypeVar("Recipe", bound=Tuning)
Figures = dict[str, float]


@dataclass(frozen=True)
class Extras:
    """The options of `mhl train` that only some tasks take."""

    unlabelled: Sequence[Path] = ()
    knowledge: Sequence[Path] = ()
    weak: Sequence[Path] = ()
    prompt: str | None = None


@dataclass(frozen=True)
class Job(Generic[Example, Recipe]):
    """What `mhl train --task` was given."""

    examples: Sequence[Example]
    base: str
    recipe: Recipe
    extras: Extras = Extras()


@dataclass(frozen=True)
class Trained:
    """All that goes into a folder."""

    network: Network
    vocabulary: Vocabulary
    head: Head
    files: dict[str, bytes] = field(default_factory=dict)
    """Files of the task's own, by name."""

    def reader(self) -> Reader:
        """Read with a copy of the network as it is now, with no folder written."""
        runtime = TorchRuntime(copy.deepcopy(self.network), best_device())
        return Reader(self.head, self.vocabulary, runtime, slice(None), Path())


@dataclass(frozen=True, kw_only=True)
class Task(Generic[Example, Recipe]):
    """The value `TASK` in the module of an analyser's name."""

    recipe: type[Recipe]
    extras: tuple[str, ...] = ()
    """The fields of `Extras` that it uses. The others are refused."""
    read: Callable[[Sequence[Path]], Sequence[Example]]
    """Reads the public set as it is published, or a lab's own file."""
    post: Callable[[Example], Post]
    train: Callable[[Job[Example, Recipe]], Trained]
    figures: Callable[[Reader, Sequence[Example]], Figures]
    """Measures what is served, by running the analyser itself."""
    limits: str
    """A paragraph for the card of any model of this task."""
    imitation: Callable[[Tensor, Tensor, Tensor], Tensor] | None = None
    """For distilling: the loss from rows, a student's logits and its teacher's."""


def load_task(name: str) -> Task[Any, Any]:
    task: Task[Any, Any] = import_module(f"{__package__}.{name}").TASK
    return task
