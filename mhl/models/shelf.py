"""The models in `MHL_HOME/models`, and the file there that says which is live. It needs no database."""

import hashlib
import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import msgspec

from corpus.errors import MhlError
from detector import folder
from detector.folder import Model
from mhl.outputs import private_file
from mhl.settings import Settings

STARTER, CANDIDATE = "starter", "candidate"
FILES = (
    folder.MANIFEST_FILE,
    folder.WEIGHTS_FILE,
    folder.REVIEWER_FILE,
    folder.VOCABULARY_FILE,
    folder.PREFILTER_FILE,
    folder.CARD_FILE,
)
FOLDER_NAME = r"\A\w[\w-]{0,99}\Z"


class _Pointer(msgspec.Struct, frozen=True):
    history: list[Annotated[str, msgspec.Meta(pattern=FOLDER_NAME)]]
    format: Annotated[int, msgspec.Meta(le=1)] = 1


class Shelf:
    """A folder for each model that was ever promoted, and one for the last candidate that was not.

    A model can retain wording from posts, so all of it is private.
    """

    def __init__(self, home: Path) -> None:
        self.path = home / "models"
        self.pointer = self.path / "live.json"

    def history(self) -> list[str]:
        """The folders that were promoted and not rolled back. The last is live; before them, the starter."""
        try:
            return msgspec.json.decode(self.pointer.read_bytes(), type=_Pointer).history
        except FileNotFoundError:
            return []
        except msgspec.DecodeError as error:
            raise MhlError(
                f"{self.pointer} is damaged, or from a newer mhl. Delete it, and run `mhl models promote`."
            ) from error

    def write_history(self, history: list[str]) -> None:
        with private_file(self.pointer, force=True) as draft:
            draft.write_bytes(msgspec.json.encode(_Pointer(history)))

    def live(self) -> str:
        return [STARTER, *self.history()][-1]

    def load(self, name: str) -> Model:
        return folder.load(None if name == STARTER else self.path / name)

    def folders(self) -> list[str]:
        """Those on the shelf, oldest first."""
        found = [path for path in self.path.glob("*/") if re.match(FOLDER_NAME, path.name)]
        return [path.name for path in sorted(found, key=lambda path: path.stat().st_mtime)]

    def make(self) -> None:
        self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.path.mkdir(mode=0o700, exist_ok=True)

    @contextmanager
    def placing(self, name: str) -> Iterator[Path]:
        """Give a draft to fill, which takes the place of the named folder if nothing goes wrong."""
        self.make()
        with tempfile.TemporaryDirectory(dir=self.path, prefix=f".{name}.") as scratch:
            (draft := Path(scratch) / "new").mkdir(0o700)
            yield draft
            for path in draft.iterdir():
                path.chmod(0o600)
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
            if (self.path / name).exists():
                (self.path / name).rename(Path(scratch) / "old")
            draft.rename(self.path / name)

    def keep(self, model: Model) -> str:
        """Copy a model to a folder of its own, unless it has one, and return that folder's name."""
        if model.path == folder.STARTER:
            return STARTER
        name = model.name
        if not re.match(FOLDER_NAME, name) or name in (STARTER, CANDIDATE):
            name = hashlib.sha256(name.encode()).hexdigest()[:16]
        if model.path != self.path / name:
            with self.placing(name) as draft:
                for path in _files_in(model.path):
                    shutil.copyfile(path, draft / path.name)
        return name

    def write_to(self, archive: zipfile.ZipFile) -> None:
        # The pointer first: a model is on the shelf before it is pointed to.
        archive.writestr(f"models/{self.pointer.name}", msgspec.json.encode(_Pointer(self.history())))
        for name in self.folders():
            for path in _files_in(self.path / name) if name != CANDIDATE else ():
                archive.write(path, f"models/{name}/{path.name}")

    def restore_from(self, archive: zipfile.ZipFile) -> None:
        """Put back a backup's models, and make its live one live. Others on the shelf stay."""
        pointer = msgspec.json.decode(archive.read(f"models/{self.pointer.name}"), type=_Pointer)
        entries = archive.namelist()
        for name in dict.fromkeys(entry.split("/")[1] for entry in entries if entry.startswith("models/")):
            if re.match(FOLDER_NAME, name):
                with self.placing(name) as draft:
                    for file in FILES:
                        if (entry := f"models/{name}/{file}") in entries:
                            (draft / file).write_bytes(archive.read(entry))
        self.make()
        self.write_history(pointer.history)


def _files_in(path: Path) -> list[Path]:
    return [path / name for name in FILES if (path / name).exists()]


def load_live(settings: Settings) -> Model:
    """The model that the settings name, or else the promoted one, or else the starter."""
    if settings.model:
        return folder.load(settings.model)
    shelf = Shelf(settings.home)
    if (name := shelf.live()) == STARTER:
        return folder.load()
    try:
        return shelf.load(name)
    except folder.BadModelError as error:
        raise MhlError(
            f"The live model in {shelf.path / name} is damaged. Run `mhl models rollback`."
        ) from error
