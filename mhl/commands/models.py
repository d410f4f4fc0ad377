"""`mhl models`."""

from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from mhl.settings import Settings


@click.group(invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List the models and the decisions on them, or change the live one."""
    if context.invoked_subcommand:
        return
    from mhl import terminal
    from mhl.models.promotion import name_of
    from mhl.models.reasons import describe
    from mhl.models.shelf import CANDIDATE, STARTER, Shelf
    from mhl.session import open_store
    from store import decisions

    with open_store() as (settings, engine):
        shelf, console = Shelf(settings.home), terminal.open_console()
        states = {CANDIDATE: "turned down", shelf.live(): "live"}
        rows = [
            (
                name_of(shelf, kept),
                states.get(kept),
                "built in" if kept == STARTER else str(shelf.path / kept),
            )
            for kept in dict.fromkeys([STARTER, *shelf.folders(), shelf.live()])
        ]
        console.print(terminal.make_table(["Model", "State", "Folder"], rows))
        for decision in decisions.read_all(engine):
            click.echo(f"\n{terminal.taipei_time(decision.decided_at)} {describe(decision)}")
        _warn_if_overridden(settings)


@command.command()
@click.argument("model")
def promote(model: str) -> None:
    """Make MODEL live: a name from `mhl models`, `starter`, or a folder, which is copied."""
    from mhl.models import promotion
    from mhl.session import open_store

    with open_store() as (settings, engine):
        _announce(settings, promotion.promote(settings, engine, model).name)


@command.command()
def rollback() -> None:
    """Go back to the model that was live before this one."""
    from mhl.models import promotion
    from mhl.session import open_store

    with open_store() as (settings, engine):
        _announce(settings, promotion.roll_back(settings, engine).name)


def _announce(settings: "Settings", name: str) -> None:
    from mhl.terminal import printable

    click.echo(f"{printable(name)} is live. Running monitors take it up at their next batch.")
    _warn_if_overridden(settings)


def _warn_if_overridden(settings: "Settings") -> None:
    if settings.model:
        click.echo(
            f"But the setting `model` names {settings.model}, which is used until you unset it.", err=True
        )
