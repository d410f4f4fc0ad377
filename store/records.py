"""The workbench's small tables: accounts, models' cards and the log of exports."""

from dataclasses import dataclass
from datetime import date

from sqlalchemy import Engine

from store.connection import run, transaction

MODELS = """
    SELECT model, coalesce(card, ''), sum(posts)::bigint, min(day), max(day)
    FROM mhl_store.tallies LEFT JOIN mhl_store.models USING (model)
    GROUP BY model, card ORDER BY max(day) DESC NULLS LAST, model
"""
ANALYSERS = """
    SELECT array_agg(analyser ORDER BY analyser), model, coalesce(card, ''), max(posts), min(first), max(last)
    FROM (
        SELECT analyser, model, sum(total)::bigint AS posts, min(day) AS first, max(day) AS last
        FROM mhl_store.analysis_tallies WHERE board IS NULL AND measure IS NULL GROUP BY analyser, model
    ) uses LEFT JOIN mhl_store.models USING (model)
    GROUP BY model, card ORDER BY max(last) DESC NULLS LAST, model
"""


@dataclass(frozen=True)
class ModelUse:
    """A model, and the posts that it judged."""

    name: str
    card: str
    posts: int = 0
    first_day: date | None = None
    last_day: date | None = None


def read_models(engine: Engine) -> list[ModelUse]:
    with transaction(engine) as connection:
        return [ModelUse(*row) for row in run(connection, MODELS)]


def read_analysers(engine: Engine) -> list[tuple[list[str], ModelUse]]:
    """Each model behind some latest analysis, with the analysers that it served."""
    with transaction(engine) as connection:
        return [(analysers, ModelUse(*use)) for analysers, *use in run(connection, ANALYSERS)]


def save_card(engine: Engine, model: str, card: str) -> None:
    """Keep a model's card, since its findings may outlive its folder."""
    statement = """INSERT INTO mhl_store.models VALUES (:model, :card)
                   ON CONFLICT (model) DO UPDATE SET card = excluded.card"""
    with transaction(engine) as connection:
        run(connection, statement, model=model, card=card)


def read_accounts(engine: Engine) -> dict[str, str]:
    """Password hashes by name."""
    with transaction(engine) as connection:
        return {row[0]: row[1] for row in run(connection, "TABLE mhl_store.accounts ORDER BY account")}


def save_account(engine: Engine, name: str, password_hash: str) -> None:
    statement = """INSERT INTO mhl_store.accounts VALUES (:name, :hashed)
                   ON CONFLICT (account) DO UPDATE SET password_hash = excluded.password_hash"""
    with transaction(engine) as connection:
        run(connection, statement, name=name, hashed=password_hash)


def remove_account(engine: Engine, name: str) -> bool:
    with transaction(engine) as connection:
        return run(connection, "DELETE FROM mhl_store.accounts WHERE account = :name", name=name).rowcount > 0


def log_export(engine: Engine, account: str, description: str) -> None:
    """Call this before any data leaves, so that an export which is cut short is logged too."""
    statement = "INSERT INTO mhl_store.exports (account, description) VALUES (:account, :description)"
    with transaction(engine) as connection:
        run(connection, statement, account=account, description=description)
