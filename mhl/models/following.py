"""Taking up a newly promoted model in a process that is running."""

import logging
import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from corpus.errors import MhlError
from corpus.findings import Candidate
from detector.folder import Model
from detector.screening import Screen
from mhl.models.shelf import Shelf, load_live
from mhl.settings import Settings
from stream.stages import HARMLESS_PASSAGES, HARMLESS_POST, Screening, Stages

log = logging.getLogger(__name__)

Built = TypeVar("Built")


class Following(Generic[Built]):
    """When called, gives what `build` made of the live model. That costs one `stat` while it is the same."""

    def __init__(self, settings: Settings, build: Callable[[Model], Built]) -> None:
        self._settings, self._build = settings, build
        self._pointer = Shelf(settings.home).pointer
        self._lock = threading.Lock()
        self._seen = self._look()
        self.model = load_live(settings)
        self._built = build(self.model)

    def __call__(self) -> Built:
        with self._lock:
            if not self._settings.model and (seen := self._look()) != self._seen:
                self._seen = seen
                self._take_up()
            return self._built

    def _look(self) -> tuple[int, int] | None:
        try:
            found = self._pointer.stat()
        except OSError:
            return None
        return found.st_ino, found.st_mtime_ns

    def _take_up(self) -> None:
        try:
            model = load_live(self._settings)
            if model.name != self.model.name:
                self._built, self.model = self._build(model), model
                log.info("Now using the model %s.", model.name)
        except Exception as error:  # Whatever is wrong with the new model, the old one works.
            cause = error if isinstance(error, MhlError) else f"The new one fails ({type(error).__name__})."
            log.warning("Going on with the model %s. %s", self.model.name, cause)


def screening_of(settings: Settings, model: Model) -> tuple[str, Screening]:
    """The model's name and its first stage, which has been tried on a post."""
    screen = Screen(model, settings.prefilter)
    screen([HARMLESS_POST])
    return model.name, screen


def stages_of(settings: Settings, model: Model) -> Stages:
    """Both stages, which have been tried on a post."""
    from detector.cascade import Cascade  # Spares `mhl segment` and the workbench ONNX Runtime.

    cascade = Cascade(model, settings.device, settings.threads)
    cascade([Candidate(HARMLESS_POST, model.aspects, HARMLESS_PASSAGES)])
    return Stages(*screening_of(settings, model), cascade)
