"""A model's card."""

from detector.analysers.reader import Reader
from detector.folder import CARD_FILE, Model


def read_card(model: Model | Reader) -> str:
    """The folder's README.md as text that can be stored, or nothing if it has none."""
    path = model.path / CARD_FILE
    return path.read_text("utf-8", "replace").replace("\0", "") if path.exists() else ""
