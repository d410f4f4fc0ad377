"""What a cell says, however a person or a program spelt it."""

import ast
import re
import unicodedata
from datetime import date, time
from decimal import Decimal

from corpus.rows import BadRowError, plain

MISSING = frozenset(("NA", "<NA>", "N/A", "#N/A", "NaN", "nan", "NaT", "NULL", "null", "None", "\\N"))
YES = frozenset(("1", "1.0", "1.00", "true", "t", "yes", "y", "positive", "pos", "是", "有", "陽性"))
NO = frozenset(("0", "0.0", "0.00", "false", "f", "no", "n", "negative", "neg", "否", "無", "陰性"))


def is_missing(cell: object) -> bool:
    """Whether it is empty, or holds what R, pandas or Excel write for nothing."""
    if isinstance(cell, str):
        return not cell.strip() or cell.strip() in MISSING
    return cell is None or cell != cell


def text(cell: object, column: str) -> str:
    """A spreadsheet turns text such as 7 into a number, and pandas turns that into 7.0."""
    if isinstance(cell, str):
        return "" if cell in MISSING else plain(cell)
    if is_missing(cell):
        return ""
    if isinstance(cell, int | float | Decimal | date | time):
        return str(cell).removesuffix(".0")
    raise BadRowError(f"{column} is to be text.")


def yes_or_no(cell: object) -> bool | None:
    """`None` is unknown.

    Raises:
        ValueError: The cell holds something else.
    """
    if is_missing(cell):
        return None
    word = unicodedata.normalize("NFKC", plain(str(cell))).strip().casefold()
    if word not in YES | NO:
        raise ValueError("neither yes nor no")
    return word in YES


def strings(cell: object, column: str) -> list[str]:
    """A list, or one as pandas, R or JSON write it into a cell. Any other text is a list of one."""
    if isinstance(cell, str) and (written := re.fullmatch(r"(?s)\s*(?:\[(.*)\]|c\((.*)\))\s*", cell)):
        cell = _listed(written[1] or written[2] or "", otherwise=cell)
    values = cell if isinstance(cell, list) else [cell]
    return [text(value, column) for value in values if not is_missing(value) and value != "character(0)"]


def _listed(items: str, otherwise: str) -> object:
    quoted = r""""(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'"""
    if re.sub(quoted, "", items).strip(", \n"):
        return otherwise
    try:
        return [ast.literal_eval(item) for item in re.findall(quoted, items)]
    except (SyntaxError, ValueError):
        return otherwise
