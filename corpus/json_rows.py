"""Rows from JSON Lines and from JSON, a piece at a time."""

import json
import re
from collections.abc import Iterator
from itertools import count
from typing import TextIO

from corpus import sources
from corpus.rows import FileError, Row
from corpus.sources import MAX_ROW_CHARACTERS

_LIST = re.compile(r'\s*(?:\{\s*"(?:articles|posts|data)"\s*:\s*)?\[(?=\s*[{\]])')
_INDENTED_OBJECT = re.compile(r"\s*\{ *\n")
_OBJECT_ON_A_LINE = re.compile(r'^\s?\{\s*"', re.MULTILINE)
# jwlin/ptt-web-crawler leaves a comma after the last entry whenever its last page ends in a deleted article.
_BETWEEN_ENTRIES = re.compile(r"[\s,]*")
_EXPECTED = 'It is to be like {"id": "1", "content": "…"}.'
_MALFORMED = f"its JSON is malformed. {_EXPECTED}"
# Python's own parser takes the NaN that pandas leaves in an empty cell.
_DECODER = json.JSONDecoder(parse_constant=lambda _: None, strict=False)


def is_json(head: str) -> bool:
    return bool(_LIST.match(head) or _OBJECT_ON_A_LINE.search(head))


def read_rows(text: sources.Text) -> Iterator[Row]:
    is_document = _LIST.match(text.head) or _INDENTED_OBJECT.match(text.head)
    return _entries(text) if is_document else _lines(text)


def _lines(text: sources.Text) -> Iterator[Row]:
    for number, line in enumerate(text.lines(), 1):
        place = f"line {number}"
        if problem := sources.problem(line):
            yield Row(number, place, problem=problem)
        elif line := line.lstrip("\ufeff").strip():
            try:
                yield _row(number, place, _DECODER.decode(line))
            except (ValueError, RecursionError):
                yield Row(number, place, problem=_MALFORMED)


class _Window:
    """The part of a document that is at hand, and the place in it."""

    def __init__(self, file: TextIO) -> None:
        self._file, self.text, self.at = file, "", 0

    def hold(self, characters: int) -> bool:
        """Read on until so many lie ahead. Return whether any were added."""
        if len(self.text) - self.at >= characters or not (more := self._file.read(characters)):
            return False
        self.text, self.at = self.text[self.at :] + more, 0
        return True

    def take(self, pattern: re.Pattern[str]) -> str:
        self.hold(sources.HEAD_BYTES)
        found = match[0] if (match := pattern.match(self.text, self.at)) else ""
        self.at += len(found)
        return found

    def take_value(self) -> tuple[object, str]:
        """The next value, and its text."""
        try:
            value, end = _DECODER.raw_decode(self.text, self.at)
        except ValueError:
            if self.hold(min(2 * (len(self.text) - self.at) + 1, MAX_ROW_CHARACTERS)):
                return self.take_value()
            raise
        start, self.at = self.at, end
        return value, self.text[start:end]


def _entries(text: sources.Text) -> Iterator[Row]:
    """The entries of a list, or objects one after another."""
    window = _Window(text.file)
    end = "]" if window.take(_LIST) else ""
    for number in count(1):
        gap, place = window.take(_BETWEEN_ENTRIES), f"entry {number}"
        if window.text[window.at : window.at + 1] == end:
            _check_end(window.text[window.at :])
            return
        try:
            value, written = window.take_value()
        except (ValueError, RecursionError):
            # The next entry is taken to begin a line, indented as this one is.
            indent = gap.rpartition("\n")[2] if "\n" in gap else ""
            window.at = window.text.find(f"\n{indent}{{", window.at)
            if window.at < 0:
                raise FileError(
                    f"its JSON is malformed, too long or cut off at {place}, and was read no further. "
                    "Correct it there."
                ) from None
            yield Row(number, place, problem=_MALFORMED)
        else:
            problem = sources.problem(written)
            yield Row(number, place, problem=problem) if problem else _row(number, place, value)


def _check_end(rest: str) -> None:
    if re.match(r"[\s\]}]*[\[{]", rest):
        raise FileError("a second list follows the first, and was not read. Give each a file of its own.")


def _row(number: int, place: str, value: object) -> Row:
    if isinstance(value, dict):
        return Row(number, place, value)
    return Row(number, place, problem=f"it is not a JSON object. {_EXPECTED}")
