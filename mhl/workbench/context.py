"""What every page works with: the store and the model, and the request's values, checked."""

import math
import random
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import date
from typing import TypeVar, cast

from flask import abort, current_app, request
from sqlalchemy import Engine

from detector.folder import Model
from mhl.workbench.access import Access
from mhl.workbench.links import OneTimeLink
from store.counts import Scope

Value = TypeVar("Value")
LONGEST_VALUE = 200
LAST_ROW = 2**63 - 1


@dataclass(frozen=True)
class Bench:
    """One server's state. `link` is there only if nobody else can reach it."""

    engine: Engine
    live: Callable[[], Model]
    sql_timeout: float
    access: Access
    link: OneTimeLink | None
    chance: random.Random = field(default_factory=random.SystemRandom)

    @property
    def model(self) -> Model:
        return self.live()


def bench() -> Bench:
    return cast(Bench, current_app.extensions["bench"])


def text(name: str, among: Collection[str] | None = None) -> str:
    """A short value of the address or the form, which may be empty."""
    found = request.values.get(name, "").strip()
    if len(found) > LONGEST_VALUE or "\0" in found or (found and among is not None and found not in among):
        abort(400)
    return found


def _parsed(name: str, parse: Callable[[str], Value], is_sound: Callable[[Value], bool]) -> Value | None:
    if not (found := text(name)):
        return None
    try:
        value = parse(found)
    except ValueError:
        abort(400)
    return value if is_sound(value) else abort(400)


def row_number(name: str) -> int | None:
    return _parsed(name, int, lambda number: 0 < number <= LAST_ROW)


def number(name: str) -> float | None:
    return _parsed(name, float, math.isfinite)


def scope() -> Scope:
    since, until = (
        _parsed(name, date.fromisoformat, lambda day: day.year >= 1900) for name in ("since", "until")
    )
    return Scope(text("board"), since, until)
