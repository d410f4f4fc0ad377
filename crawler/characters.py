"""The characters that have no place in a post."""

import re

_ESCAPE_SEQUENCE = r"\x1b\[[0-9;]{0,40}[A-Za-z]"
# Controls but tab and newline, surrogates, direction overrides, and the remains of broken Big5.
_UNPRINTABLE = re.compile(
    rf"{_ESCAPE_SEQUENCE}|[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\u202a-\u202e\u2066-\u2069\ufeff\ufffc-\uffff]"
)


def printable(text: str) -> str:
    """Drop what a database would refuse or a terminal would obey."""
    return _UNPRINTABLE.sub("", text)
