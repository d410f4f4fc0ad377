"""The arguments of the commands that read users' files."""

import io
from pathlib import Path

import click

FILE = click.Path(exists=True, allow_dash=True, path_type=Path)


def _by_field(context: click.Context, parameter: click.Parameter, pairs: tuple[str, ...]) -> dict[str, str]:
    from corpus.columns import field_named

    if wrong := [pair for pair in pairs if "=" not in pair]:
        raise click.BadParameter(f"{wrong[0]} is to be like content={wrong[0]}.")
    return {field_named(part.strip()): name for part, _, name in (pair.partition("=") for pair in pairs)}


def _known(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    try:
        io.TextIOWrapper(io.BytesIO(), name or "utf-8")
    except LookupError:
        raise click.BadParameter(f"{name} is not an encoding. Big5 is cp950.") from None
    return name


files = click.argument("files", nargs=-1, required=True, type=FILE)
column = click.option(
    "--column",
    "columns",
    multiple=True,
    metavar="FIELD=NAME",
    callback=_by_field,
    help="Your own column for a field, such as content=貼文. May be repeated.",
)
encoding = click.option(
    "--encoding", metavar="NAME", callback=_known, help="Of files that are not in UTF-8: cp950 for Big5."
)
