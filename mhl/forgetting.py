"""What `mhl forget` makes of its arguments, and the list of them that outlives the database."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from corpus.errors import MhlError
from corpus.privacy import KEY_FILE, load_key, pseudonym
from crawler.addresses import ARTICLE, USER_ID
from store import removal

LEDGER_FILE = "forgotten.txt"
PSEUDONYM = r"[0-9a-f]{16}"


def digest_of(name: str, home: Path) -> str:
    """The digest of a user id, a pseudonym, or an article's URL or id. No error repeats it."""
    name = name.strip().removeprefix("'")  # As a CSV export may have it.
    if article := re.fullmatch(ARTICLE, name):
        return removal.article_digest(article["board"] or "", article["id"])
    if re.fullmatch(PSEUDONYM, name.lower()):
        return removal.author_digest(name.lower())
    if not re.fullmatch(USER_ID, name):
        raise MhlError(
            "An argument is not a PTT user id, a pseudonym, or an article's URL or id, such as "
            "M.1700000000.A.1B2. Nothing was forgotten: correct it and run again."
        )
    # A new key would make a pseudonym that matches nothing, and the posts would stay.
    if not (home / KEY_FILE).exists():
        raise MhlError(
            f"{home} has no {KEY_FILE}, so a user id cannot be matched. "
            "Run this with the crawler's MHL_HOME, or give the pseudonym."
        )
    return removal.author_digest(pseudonym(load_key(home), name))


def read_ledger(home: Path) -> set[str]:
    path = home / LEDGER_FILE
    return set(re.findall("[0-9a-f]{64}", path.read_text("ascii", "ignore"))) if path.exists() else set()


def add_to_ledger(home: Path, digests: Iterable[str]) -> None:
    new = sorted(set(digests) - read_ledger(home))
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (path := home / LEDGER_FILE).touch(0o600)
    with path.open("a", encoding="ascii") as file:
        file.writelines(f"\n{digest}" for digest in new)
        file.flush()
        os.fsync(file.fileno())
