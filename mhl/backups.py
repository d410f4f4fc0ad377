"""Backing up and restoring the store together with the pseudonym key and the promoted models."""

import re
import secrets
import zipfile
import zlib
from datetime import datetime
from pathlib import Path

import msgspec
from sqlalchemy import Engine

from corpus.errors import MhlError
from corpus.posts import TAIPEI
from corpus.privacy import KEY_BYTES, KEY_FILE, load_key
from mhl import forgetting
from mhl.models.shelf import Shelf
from mhl.outputs import private_file
from store import backups
from store.connection import transaction
from stream.sharing import BoardLocks


def back_up(engine: Engine, home: Path, path: Path) -> bool:
    """Return whether there was a key to include."""
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        if has_key := (home / KEY_FILE).exists():
            archive.writestr(KEY_FILE, load_key(home).hex() + "\n")
        Shelf(home).write_to(archive)
        backups.write(engine, archive)
    return has_key


def restore(engine: Engine, home: Path, path: Path, *, replace: bool) -> int:
    """Restore all or nothing. Return how many of the backup's posts had since been forgotten."""
    with BoardLocks(engine) as locks:
        locks.claim([secrets.token_hex(8)])
        if locks.crawlers > 1:
            # It would go on from its own position, and leave a gap after the backup's.
            raise MhlError("A monitor or crawler is using the database. Stop it, and run this again.")
    try:
        with zipfile.ZipFile(path) as archive, transaction(engine) as connection:
            key = archive.read(KEY_FILE) if KEY_FILE in archive.namelist() else None
            if key is not None and not re.fullmatch(rb"[0-9a-f]{%d}\n" % (2 * KEY_BYTES), key):
                raise zipfile.BadZipFile
            forgotten = backups.restore(connection, archive, forgetting.read_ledger(home), replace=replace)
            Shelf(home).restore_from(archive)
            if key:
                _put_key(home, key)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError, msgspec.DecodeError):
        raise MhlError(
            f"{path} is damaged, or not from `mhl backup`. Nothing was changed; try another."
        ) from None
    return forgotten


def _put_key(home: Path, key: bytes) -> None:
    """A different key is set aside, never destroyed: earlier exports' pseudonyms come from it."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = home / KEY_FILE
    with private_file(path, force=True) as draft:
        draft.write_bytes(key)
        if path.exists() and path.read_bytes().strip() != key.strip():
            path.rename(home / f"{KEY_FILE}.before-{datetime.now(TAIPEI):%Y%m%d-%H%M%S}")
