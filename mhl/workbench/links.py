"""The one-time link by which the owner of MHL_HOME signs in."""

import os
import secrets
import threading
from pathlib import Path

import psutil

from mhl.outputs import private_file


class OneTimeLink:
    """A link that is replaced as soon as it is used. The one that works now is in a private file."""

    def __init__(self, home: Path, url: str) -> None:
        self._path = home / f"workbench-{os.getpid()}.link"
        self._url = url
        self._lock = threading.Lock()
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._renew()

    def _renew(self) -> None:
        self._token = secrets.token_urlsafe(32)
        self.address = f"{self._url}/enter?token={self._token}"
        with private_file(self._path, force=True) as draft:
            draft.write_text(self.address, "ascii")

    def use(self, token: str) -> bool:
        with self._lock:
            if is_right := secrets.compare_digest(token.encode(errors="replace"), self._token.encode()):
                self._renew()
        return is_right

    def close(self) -> None:
        self._path.unlink(missing_ok=True)


def read_links(home: Path) -> list[str]:
    """The links of the workbenches that run on this home. A killed one leaves a file that is of no use."""
    paths = (home / f"workbench-{pid}.link" for pid in psutil.pids())
    return [path.read_text("ascii") for path in paths if path.exists()]
