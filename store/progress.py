"""How far the crawl of each board has come."""

from sqlalchemy import Engine, delete, func, select
from sqlalchemy.dialects.postgresql import insert

from corpus.posts import Harvest
from store import tables
from store.connection import transaction
from store.writes import save_set_aside, storable


def save_progress(engine: Engine, harvest: Harvest) -> None:
    """Record a step of the crawl: the posts that it set aside, then its position or its error.

    Call this only once the step's posts are safe.
    """
    save_set_aside(engine, harvest.set_aside)
    values: dict[str, object]
    if harvest.error is not None:
        values = {"error": storable(harvest.error), "failed_at": func.now()}
    else:
        values = {"error": None, "succeeded_at": func.now()}
        if harvest.position is not None:
            values["position"] = harvest.position
        if harvest.caught_up:
            values["caught_up_at"] = func.now()
    board, position = tables.boards.c.board, tables.boards.c.position
    same_board = func.lower(board) == func.lower(harvest.board)
    with transaction(engine) as connection:
        # Until the site has answered, a board goes by the user's spelling, and has no position.
        connection.execute(
            delete(tables.boards).where(same_board, board != harvest.board, position.is_(None))
        )
        known = connection.scalar(select(board).where(same_board)) if harvest.error is not None else None
        statement = insert(tables.boards).values(board=known or harvest.board, **values)
        connection.execute(statement.on_conflict_do_update(index_elements=["board"], set_=values))


def load_positions(engine: Engine) -> dict[str, str]:
    """The last saved position of each board that has one."""
    board, position = tables.boards.c.board, tables.boards.c.position
    with transaction(engine) as connection:
        rows = connection.execute(select(board, position).where(position.is_not(None)))
        return {row.board: row.position for row in rows}
