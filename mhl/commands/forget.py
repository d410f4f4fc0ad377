"""`mhl forget`."""

import click


@click.command()
@click.argument("names", nargs=-1, required=True, metavar="AUTHOR_OR_ARTICLE...")
def command(names: tuple[str, ...]) -> None:
    """Erase an author's posts, or one article, for good, and never collect them again.

    Give a PTT user id or a pseudonym, or an article's URL or id. The daily counts stay as they are.
    """
    from mhl import forgetting
    from mhl.session import open_store
    from store import removal
    from store.connection import transaction

    with open_store() as (settings, engine):
        digests = [forgetting.digest_of(name, settings.home) for name in names]
        with transaction(engine) as connection:
            posts = removal.forget(connection, digests)
            forgetting.add_to_ledger(settings.home, removal.read_digests(connection))
    if posts:
        click.echo(
            f"Posts erased: {posts:,}. Earlier exports and backups still hold them; see to those yourself."
        )
    else:
        click.echo("No stored post matches; check the spelling. None that does will be stored from now on.")
