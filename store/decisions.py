"""The record of which model went live or was turned down, and why."""

import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

from sqlalchemy import Connection, Engine

from store.connection import run, transaction

COLUMNS = "account, model, live_model, reason, labels_until, figures, decided_at"
SAVE = f"""
    INSERT INTO mhl_store.decisions ({COLUMNS})
    VALUES (:account, :model, :live_model, :reason, :labels_until, CAST(:figures AS jsonb), :decided_at)
"""


@dataclass(frozen=True)
class Decision:
    """A decision on `model` while `live_model` was live. One made by hand has no labels and no figures."""

    account: str
    model: str
    live_model: str
    reason: str
    labels_until: datetime | None = None
    figures: dict[str, Any] | None = None
    decided_at: datetime = field(default_factory=lambda: datetime.now(UTC))


def save(connection: Connection, decision: Decision) -> None:
    figures = json.dumps(decision.figures) if decision.figures else None
    run(connection, SAVE, **vars(decision) | {"figures": figures})


def read_all(engine: Engine) -> list[Decision]:
    """The newest first."""
    with transaction(engine) as connection:
        rows = run(connection, f"SELECT {COLUMNS} FROM mhl_store.decisions ORDER BY decision_id DESC")
        return [Decision(*row) for row in rows]


def read_last_retraining(engine: Engine) -> Decision | None:
    return next((decision for decision in read_all(engine) if decision.labels_until), None)
