"""Who is signed in. Sessions are kept here and not in the cookie, so that signing out really ends one."""

import re
import secrets
import threading
import time
from dataclasses import dataclass
from functools import cache

from sqlalchemy import Engine
from werkzeug.security import check_password_hash, generate_password_hash

from corpus.errors import MhlError
from store.records import read_accounts

OWNER = "owner"
"""The coder's name of whoever comes by the one-time link."""
NAME = re.compile(r"\w[\w.-]{0,39}")
SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 1000
SESSION_SECONDS = 12 * 3600
THROTTLE_SECONDS = 300
TRIES_BY_NAME, TRIES_BY_ADDRESS = 5, 30


class ThrottledError(MhlError):
    """Too many sign-ins have failed."""


def checked_name(name: str) -> str:
    if not NAME.fullmatch(name) or name.lower() == OWNER:
        raise MhlError(f"A name is 1 to 40 letters, digits or _.- and is not {OWNER!r}. Choose another.")
    return name.lower()


def hash_password(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD or not password.isprintable():
        raise MhlError(
            f"A password is {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} printable characters. Choose another."
        )
    return generate_password_hash(password, "scrypt")


@cache
def _decoy() -> str:
    """Checked in place of an unknown account's, which would otherwise be told by the quick answer."""
    return hash_password(secrets.token_hex())


@dataclass(frozen=True)
class _Session:
    name: str
    password_hash: str | None
    ends: float


class Access:
    """The sessions of one server."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._sessions: dict[str, _Session] = {}
        self._tries: list[tuple[float, str, str]] = []
        self._lock = threading.Lock()

    def admit(self, name: str, password_hash: str | None = None) -> str:
        """Open a session, and give its ticket."""
        ticket, now = secrets.token_urlsafe(32), time.time()
        with self._lock:
            self._sessions = {key: session for key, session in self._sessions.items() if session.ends > now}
            self._sessions[ticket] = _Session(name, password_hash, now + SESSION_SECONDS)
        return ticket

    def sign_in(self, name: str, password: str, address: str) -> str | None:
        """Give a ticket if the password is right. A try counts from its start, so a burst gains nothing."""
        now, name = time.monotonic(), name.strip().lower()[:100]
        attempt = now, name, address
        with self._lock:
            self._tries = [earlier for earlier in self._tries if earlier[0] > now - THROTTLE_SECONDS]
            by_name = sum(earlier[1] == name for earlier in self._tries)
            by_address = sum(earlier[2] == address for earlier in self._tries)
            if by_name >= TRIES_BY_NAME or by_address >= TRIES_BY_ADDRESS:
                raise ThrottledError
            self._tries.append(attempt)
        hashed = read_accounts(self._engine).get(name)
        if not check_password_hash(hashed or _decoy(), password):
            return None
        with self._lock:
            self._tries = [earlier for earlier in self._tries if earlier is not attempt]
        return self.admit(name, hashed)

    def name_of(self, ticket: str) -> str | None:
        """Who holds the ticket, unless it has run out, or the account or its password has changed."""
        session = self._sessions.get(ticket)
        if session is None or session.ends < time.time():
            return None
        if session.password_hash and read_accounts(self._engine).get(session.name) != session.password_hash:
            return None
        return session.name

    def sign_out(self, ticket: str) -> None:
        with self._lock:
            self._sessions.pop(ticket, None)
