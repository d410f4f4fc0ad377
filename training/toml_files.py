"""Reading a user's TOML file into a checked type."""

from pathlib import Path
from typing import TypeVar

import msgspec

from corpus.errors import MhlError

Kind = TypeVar("Kind")


def read_toml(path: Path | None, kind: type[Kind]) -> Kind:
    """The file says what differs from the type's defaults, so none is needed."""
    try:
        return msgspec.toml.decode(path.read_text(encoding="utf-8-sig") if path else "", type=kind)
    except (UnicodeDecodeError, msgspec.DecodeError) as error:
        raise MhlError(f"{path} is not valid: {error}. Correct it and run again.") from error
