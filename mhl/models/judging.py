"""All that reads a post on its way to the store: the live model's stages, and the analysers."""

import logging
from dataclasses import replace
from functools import cached_property

from sqlalchemy import Engine

from corpus.errors import MhlError
from detector.analysers.running import Analysers
from mhl.cards import read_card
from mhl.models.following import Following, stages_of
from mhl.settings import Settings
from store import records
from stream.stages import Stages, cause_of

log = logging.getLogger(__name__)


class Judging(Following[Stages]):
    """When called, gives the live stages. Analysers that cannot be loaded are left out, with a warning."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings, lambda model: replace(stages_of(settings, model), analyse=self.analysers))

    @cached_property
    def analysers(self) -> Analysers:
        try:
            return analysers_of(self._settings)
        except MhlError as error:
            log.warning("%s Posts are still flagged, and `mhl rescore` can analyse them later.", error)
            return Analysers(names=())

    def save_cards(self, engine: Engine) -> None:
        records.save_card(engine, self.model.name, read_card(self.model))
        save_analysers_cards(engine, self.analysers)


def analysers_of(settings: Settings) -> Analysers:
    try:
        return Analysers(settings.analyse, settings.analysers, settings.device, settings.threads)
    except Exception as error:
        raise MhlError(f"The analysers cannot be loaded: {cause_of(error)}.") from error


def save_analysers_cards(engine: Engine, analysers: Analysers) -> None:
    for name, model in analysers.models.items():
        records.save_card(engine, model, read_card(analysers.readers[name]))
