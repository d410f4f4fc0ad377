"""Rows from JSON Lines and from JSON, a piece at a time."""

import json
import re
from collections.abc import Iterator
from itertools import count

from corpus import sources
from corpus.rows import FileError, Row
from corpus.sources import MAX_ROW_CHARACTERS

_LIST = re.compile(r'\s*(?:\{\s*"(?:articles|posts|data)"\s*:\s*)?\[(?=\s*[{\]])')
_INDENTED_OBJECT = re.compile(r"\s*\{ *\n")
_OBJECT_ON_A_LINE = re.compile(r'^\s?\{\s*"', re.MULTILINE)
# jwlin/ptt-web-crawler leaves a comma after the last entry whenever its last page ends in a deleted article.
_BETWEEN_ENTRIES = re.compile(r"[\s,]*")
_EXPECTED = 'It is to be like {"id": "1", "content": "…"}.'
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
                yield Row(number, place, problem=f"its JSON is malformed. {_EXPECTED}")


def _entries(text: sources.Text) -> Iterator[Row]:
    """The entries of a list, or objects one after another. At least a row's limit is always at hand."""
    window = text.file.read(sources.HEAD_BYTES)
    at = opening.end() if (opening := _LIST.match(window)) else 0
    for number in count(1):
        if len(window) - at < MAX_ROW_CHARACTERS and (more := text.file.read(MAX_ROW_CHARACTERS)):
            window, at = window[at:] + more, 0
        gap = _BETWEEN_ENTRIES.match(window, at)
        start, place = gap.end() if gap else at, f"entry {number}"
        if window.startswith("]", start) if opening else start == len(window):
            _check_end(window[start:])
            return
        try:
            value, at = _DECODER.raw_decode(window, start)
        except (ValueError, RecursionError):
            indent = window[at:start].rpartition("\n")[2] if "\n" in window[at:start] else ""
            if (at := window.find(f"\n{indent}{{", start)) < 0:
                raise FileError(
                    f"its JSON is malformed, too long or cut off at {place}, and was read no further. "
                    "Correct it there."
                ) from None
            yield Row(number, place, problem=f"its JSON is malformed. {_EXPECTED}")
        else:
            problem = sources.problem(window[start:at])
            yield Row(number, place, problem=problem) if problem else _row(number, place, value)


def _check_end(rest: str) -> None:
    if re.match(r"[\s\]}]*[\[{]", rest):
        raise FileError("a second list follows the first, and was not read. Give each a file of its own.")


def _row(number: int, place: str, value: object) -> Row:
    if isinstance(value, dict):
        return Row(number, place, value)
    return Row(number, place, problem=f"it is not a JSON object. {_EXPECTED}")
