"""Clauses, and the overlapping segments of Huang (2024, section 3.2), as offsets into a text."""

import re
from bisect import bisect_left
from itertools import accumulate

Span = tuple[int, int]
"""Start and end, in characters, as in a slice."""

# PTT's editor and its apps wrap at 76 to 80 columns, and earlier so as not to split a Latin word.
WRAP_COLUMNS = 68
JOINER = "\N{WORD JOINER}"

# No possessive quantifiers here: before Python 3.11.5 they give wrong matches.
_LINE_THAT_MAY_WRAP = re.compile(rf"^([^\r\n]{{{WRAP_COLUMNS // 2},}})(\r?\n)(?=\S)", re.MULTILINE)
_WORDS = r"[^\s，,；;。.：:？?！!…⋯]+"
# A mark inside 0.5, 10:30 or a link is no pause, nor is a space typed around a Latin word or a number.
_NO_PAUSE = r"(?<=[0-9A-Za-z])(?:[.,:?](?=[0-9A-Za-z/])|\ )|\ (?=[0-9A-Za-z])"
_CLOSING_QUOTE = r"(?:[。？?！!…⋯]+[」』）)”][」』）)”～~]*)?"
_CLAUSE = re.compile(rf"(?!{JOINER}){_WORDS}(?:(?:{_NO_PAUSE}){_WORDS})*{_CLOSING_QUOTE}")


def find_clauses(text: str) -> list[Span]:
    """Split at pauses: punctuation, spaces, and line ends other than a full line's wrap."""
    return [clause.span() for clause in _CLAUSE.finditer(_LINE_THAT_MAY_WRAP.sub(_join_if_full, text))]


def _join_if_full(match: re.Match[str]) -> str:
    line, line_end = match.groups()
    columns = 2 * len(line) - len(line.encode("ascii", "ignore"))
    return line + JOINER * len(line_end) if columns >= WRAP_COLUMNS else match[0]


def words_of(clause: str, *, keep_digits: bool = True) -> str:
    """A clause without its symbols. The thesis drops digits too, and with them helplines such as 1925."""
    return "".join(filter(str.isalnum if keep_digits else str.isalpha, clause))


def find_segments(text: str, minimum_length: int, *, keep_digits: bool = True) -> list[Span]:
    """From each clause, the shortest run of clauses whose words reach the minimum length.

    A shorter tail joins the segment before it, and a shorter text is one segment.
    """
    lengths = {
        (start, end): length
        for start, end in find_clauses(text)
        if (length := len(words_of(text[start:end], keep_digits=keep_digits)))
    }
    clauses = list(lengths)
    if not clauses:
        return []
    before = [0, *accumulate(lengths.values())]
    segments = []
    for first, (start, _) in enumerate(clauses):
        after_last = bisect_left(before, before[first] + minimum_length)
        if after_last > len(clauses):
            break
        segments.append((start, clauses[after_last - 1][1]))
    last_start = segments.pop()[0] if segments else clauses[0][0]
    return [*segments, (last_start, clauses[-1][1])]
