"""Files with data about people: private from birth, whole or absent, and never put over another unasked."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from corpus.errors import MhlError


@contextmanager
def private_file(path: Path, *, force: bool) -> Iterator[Path]:
    """Give a draft to write, in a private folder beside `path`. It becomes `path` if nothing goes wrong."""
    if path.exists() and not (force and path.is_file()):
        raise MhlError(f"{path} exists already. Name a new file, or give --force to replace a file.")
    if not path.parent.is_dir():
        raise MhlError(f"There is no folder {path.parent}. Make it, or name another file.")
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".mhl-") as folder:
        draft = Path(folder) / "draft"
        draft.touch(0o600)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
