"""`mhl accounts`."""

import sys

import click

from corpus.errors import MhlError


@click.group(invoke_without_command=True)
@click.pass_context
def command(context: click.Context) -> None:
    """List the workbench's accounts, or add or remove one."""
    if context.invoked_subcommand:
        return
    from mhl.session import open_store
    from store.records import read_accounts

    with open_store() as (_, engine):
        click.echo(
            "\n".join(read_accounts(engine)) or "There are none. Make one with `mhl accounts add NAME`."
        )


@command.command()
@click.argument("name")
@click.option("--reset", is_flag=True, help="Give an existing account a new password, and sign it out.")
def add(name: str, reset: bool) -> None:
    """Make an account. Its password is asked for, or read from a pipe."""
    from mhl.session import open_store
    from mhl.workbench.access import checked_name, hash_password
    from store.records import read_accounts, save_account

    name = checked_name(name)
    with open_store() as (_, engine):
        if name in read_accounts(engine) and not reset:
            raise MhlError(f"{name} exists already. Give --reset to change the password.")
        if sys.stdin.isatty():
            password = click.prompt("Password", hide_input=True, confirmation_prompt=True)
        else:
            password = sys.stdin.readline().rstrip("\r\n")
        save_account(engine, name, hash_password(password))
    click.echo(f"{name} can sign in.")


@command.command()
@click.argument("name")
def remove(name: str) -> None:
    """Remove an account, and sign it out. Its labels stay."""
    from mhl.session import open_store
    from mhl.workbench.access import checked_name
    from store.records import remove_account

    name = checked_name(name)
    with open_store() as (_, engine):
        if not remove_account(engine, name):
            raise MhlError(f"There is no account {name}. `mhl accounts` lists them.")
    click.echo(f"{name} is removed.")
