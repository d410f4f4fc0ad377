"""Writes the manual's references from the code: `python -m tests.references`."""

from pathlib import Path
from typing import Literal, get_args, get_origin

import click

from mhl.cli import cli
from mhl.settings import SETTINGS_FILE, Settings

ROOT = Path(__file__).parents[1]
REWRITE = "python -m tests.references"
GENERATED = f"<!-- Generated from the code by `{REWRITE}`. -->"
HELP_WIDTH = 100

SETTINGS_INTRODUCTION = f"""\
A setting comes from a [command's flag](commands.md), or else its variable, or else `{SETTINGS_FILE}` in the
working folder. There it goes by its name in lower case, without `MHL_`. An empty variable counts as unset.

```toml
audit_rate = 0.1
prefilter = "none"
```

Unless set, `MHL_HOME` is `~/.local/share/mhl` on Linux, `~/Library/Application Support/mhl` on macOS and
`%LOCALAPPDATA%\\mhl\\mhl` on Windows."""


def contexts(command=cli, name="mhl", parent=None):
    """A context for the command, and for each one under it."""
    yield (context := click.Context(command, parent, name, terminal_width=HELP_WIDTH))
    if isinstance(command, click.Group):
        for each in command.list_commands(context):
            yield from contexts(command.get_command(context, each), each, context)


def commands_page():
    sections = (f"## {each.command_path}\n\n```text\n{each.get_help()}\n```" for each in contexts())
    return _page(
        "Commands", "Each prints this with `--help`. See also the [settings](settings.md).", *sections
    )


def settings_page():
    rows = ["| Variable | Default | Meaning |", "|---|---|---|"]
    for name, field in Settings.model_fields.items():
        default = "" if name == "home" or field.default in (None, ()) else f"`{field.default}`"
        meaning = field.description
        if get_origin(field.annotation) is Literal:
            meaning += f" One of {', '.join(f'`{choice}`' for choice in get_args(field.annotation))}."
        rows.append(f"| `MHL_{name.upper()}` | {default} | {meaning} |")
    return _page("Settings", SETTINGS_INTRODUCTION, "\n".join(rows))


def _page(title, *parts):
    return "\n\n".join([f"# {title}", GENERATED, *parts]) + "\n"


PAGES = {"docs/commands.md": commands_page, "docs/settings.md": settings_page}

if __name__ == "__main__":
    for path, write in PAGES.items():
        (ROOT / path).write_text(write(), "utf-8")
