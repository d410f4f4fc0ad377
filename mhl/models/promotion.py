"""Changing the live model, with a record of each change."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from filelock import FileLock
from sqlalchemy import Engine

from corpus.errors import MhlError
from detector import folder
from detector.folder import Model
from mhl import terminal
from mhl.cards import read_card
from mhl.models.following import stages_of
from mhl.models.reasons import REASONS
from mhl.models.shelf import STARTER, Shelf
from mhl.settings import Settings
from store import decisions, records
from store.connection import transaction
from store.decisions import Decision


def name_of(shelf: Shelf, kept: str) -> str:
    """The name of the model in a folder or, if that cannot be read, the folder's own."""
    try:
        return shelf.load(kept).name
    except MhlError:
        return kept


def promote(settings: Settings, engine: Engine, wanted: str) -> Model:
    """Make a model live, given by its name or its folder."""
    with _changing(settings) as shelf:
        known = {name: kept for kept in (STARTER, *shelf.folders()) for name in (kept, name_of(shelf, kept))}
        if wanted not in known and not Path(wanted).is_dir():
            raise MhlError(f"There is no model or folder {wanted}. `mhl models` lists the names.")
        model = shelf.load(known[wanted]) if wanted in known else folder.load(Path(wanted))
        _check(settings, model)
        before, history, kept = name_of(shelf, shelf.live()), shelf.history(), shelf.keep(model)
        if kept != shelf.live():
            _point(shelf, engine, model, [*history, kept], _by_hand(model, before, "by_hand"))
    return model


def roll_back(settings: Settings, engine: Engine) -> Model:
    """Undo the last promotion that has not been undone."""
    with _changing(settings) as shelf:
        if not (history := shelf.history()):
            raise MhlError("The starter is live, and no model came before it. See `mhl models`.")
        try:
            model = shelf.load([STARTER, *history][-2])
            _check(settings, model)
        except MhlError as error:
            raise MhlError("The model before this one is damaged. Use `mhl models promote`.") from error
        _point(shelf, engine, model, history[:-1], _by_hand(model, name_of(shelf, history[-1]), "rollback"))
    return model


def carry_out(settings: Settings, engine: Engine, candidate: Model, decision: Decision) -> Decision:
    """Record retraining's decision, and promote the candidate if it says so. Return what was recorded."""
    with _changing(settings) as shelf:
        if name_of(shelf, shelf.live()) != decision.live_model:
            # Without the time of its labels, so that the next run takes them again.
            decision = replace(decision, reason="overtaken", labels_until=None)
        if REASONS[decision.reason].went_live:
            _point(shelf, engine, candidate, [*shelf.history(), shelf.keep(candidate)], decision)
        else:
            with transaction(engine) as connection:
                decisions.save(connection, decision)
    return decision


@contextmanager
def _changing(settings: Settings) -> Iterator[Shelf]:
    shelf = Shelf(settings.home)
    shelf.make()
    with FileLock(shelf.path / "live.lock"):
        yield shelf


def _check(settings: Settings, model: Model) -> None:
    try:
        stages_of(settings, model)
    except MhlError:
        raise
    except Exception as error:  # Neither NumPy's errors nor ONNX Runtime's have a root of their own.
        raise folder.BadModelError(model.path, "its files do not belong together") from error


def _by_hand(model: Model, before: str, reason: str) -> Decision:
    return Decision(terminal.operator(), model.name, before, reason)


def _point(shelf: Shelf, engine: Engine, model: Model, history: list[str], decision: Decision) -> None:
    records.save_card(engine, model.name, read_card(model))
    with transaction(engine) as connection:
        decisions.save(connection, decision)
        shelf.write_history(history)
