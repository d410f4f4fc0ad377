"""Choosing analysers by name, and running them over a batch of posts."""

import logging
from collections.abc import Callable, Sequence
from importlib import import_module
from pathlib import Path
from typing import Any

from corpus.analyses import ANALYSERS, Analysis
from corpus.errors import MhlError
from corpus.posts import Post
from detector.analysers.folder import STARTER, Folder, Head, load
from detector.analysers.reader import Reader
from detector.devices import Device, Runtime, open_runtime
from detector.folder import blaming

Analyser = Callable[[Sequence[Post]], Sequence[Any]]
"""Gives each post the value of its field in `Analysis`."""

_FAILED = object()

logger = logging.getLogger(__name__)


def open_analyser(reader: Reader) -> Analyser:
    """Each task is the class `Analyser` in the module of its name."""
    with blaming(reader.path):
        analyser: Analyser = import_module(f"{__package__}.{reader.head.task}").Analyser(reader)
    return analyser


class Analysers:
    """Turns a batch of posts into one analysis each.

    Each task is served by the last of the folders that has it, or else by the starter. Without `names`, every
    task that they have is run.
    """

    def __init__(
        self,
        names: Sequence[str] | None = None,
        folders: Sequence[Path] = (),
        device: Device = "auto",
        threads: int | None = None,
    ) -> None:
        offered = _tasks_of(folders)
        if names is None or not offered.keys() >= set(names):
            offered = _tasks_of([STARTER]) | offered
        runtimes: dict[Path, Runtime] = {}
        self.models: dict[str, str] = {}
        self.readers: dict[str, Reader] = {}
        for name in offered if names is None else names:
            if name not in ANALYSERS:
                raise MhlError(f"There is no analyser called {name!r}. Choose among {', '.join(ANALYSERS)}.")
            if name not in offered:
                raise MhlError(
                    f"{name} has no starter. Train one with `mhl train --task {name}`, "
                    "and give its folder with `--analyser` or MHL_ANALYSERS."
                )
            folder, head = offered[name]
            if folder.path not in runtimes:
                runtimes[folder.path] = open_runtime(folder.weights, device, threads)
            self.models[name] = folder.manifest.name
            self.readers[name] = Reader(
                head, folder.vocabulary, runtimes[folder.path], folder.channels(head), folder.path
            )
        self._analysers = {name: open_analyser(reader) for name, reader in self.readers.items()}

    def __call__(self, posts: Sequence[Post]) -> list[Analysis]:
        """An analyser that fails on a post costs that one result, and nothing is raised."""
        results = {name: self._attempt(name, posts) if posts else [] for name in self._analysers}
        analyses = []
        for number in range(len(posts)):
            found = {name: each[number] for name, each in results.items() if each[number] is not _FAILED}
            analyses.append(Analysis(**found, models={name: self.models[name] for name in found}))
        return analyses

    def _attempt(self, name: str, posts: Sequence[Post]) -> Sequence[Any]:
        try:
            return self._analysers[name](posts)
        except Exception as error:
            if len(posts) > 1:
                return [self._attempt(name, [post])[0] for post in posts]
            # Another library's message may quote the post.
            cause = error if isinstance(error, MhlError) else type(error).__name__
            logger.warning("The %s analyser failed on a post: %s", name, cause)
            return [_FAILED]


def _tasks_of(folders: Sequence[Path]) -> dict[str, tuple[Folder, Head]]:
    return {head.task: (folder, head) for folder in map(load, folders) for head in folder.manifest.heads}
