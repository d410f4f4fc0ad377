"""What templates can call. A phrase has both languages where it is used: `t("Posts", "文章")`."""

import re
import tomllib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import chain, islice, pairwise
from typing import Any

from jinja2 import Environment
from markdown_it import MarkdownIt
from markupsafe import Markup

from corpus.clauses import find_clauses
from corpus.findings import Field, Passage
from mhl import terminal
from mhl.workbench import plots

LANGUAGES = {"zh": "zh-Hant-TW", "en": "en"}


@cache
def _read(name: str) -> dict[str, Any]:
    return tomllib.loads(files(__package__).joinpath(name).read_text("utf-8"))


@dataclass(frozen=True)
class Language:
    """Chooses between the English and the Chinese of a phrase."""

    code: str

    def __call__(self, english: str, chinese: str) -> str:
        return chinese if self.code == "zh" else english

    @property
    def tag(self) -> str:
        return LANGUAGES[self.code]

    def guide(self, aspect: str) -> dict[str, Any] | None:
        """The guideline's entry for an aspect, which a lab's own has not."""
        entry: dict[str, Any] | None = _read("guideline.toml").get(aspect, {}).get(self.code)
        return entry

    def aspect(self, name: str) -> str:
        return str(guide["name"]) if (guide := self.guide(name)) else name

    def term(self, name: str) -> str:
        """What an analyser, or one of its measures or labels, is called."""
        return self(*_read("terms.toml").get(name, (name, name)))


def marked(
    text: str, field: Field, passages: Iterable[tuple[str, Passage]], word: str = ""
) -> Iterator[tuple[str, list[str], bool]]:
    """Cut a text into pieces, each with the names of the passages that cover it, and whether `word` does."""
    spans = [(name, p.start, p.end) for name, p in passages if p.field == field]
    hits = (
        [match.span() for match in islice(re.finditer(re.escape(word), text, re.IGNORECASE), 50)]
        if word
        else []
    )
    cuts = sorted({0, len(text), *(cut for _, *span in spans for cut in span), *chain(*hits)})
    for start, end in pairwise(cuts):
        names = [name for name, first, last in spans if first <= start < last]
        yield text[start:end], names, any(first <= start < last for first, last in hits)


def clauses(text: str) -> Iterator[tuple[int, int, bool]]:
    """Cut a text into clauses and what lies between them: start, end, and whether it is a clause."""
    found = set(find_clauses(text))
    for span in pairwise(sorted({0, len(text), *chain(*found)})):
        yield *span, span in found


def card(markdown: str) -> Markup:
    """A card comes with its model, from anyone: it may hold no HTML and load nothing."""
    parser = MarkdownIt("js-default").disable("image")
    tokens = parser.parse(markdown)
    for token in tokens:
        token.attrs.pop("style", None)  # A column's alignment, which the security policy would refuse.
        if token.type.startswith("heading"):
            token.tag = "h4"
    return Markup(parser.renderer.render(tokens, parser.options, {}))


def percent(share: float | None) -> str:
    if share is None:
        return "–"
    return f"{share:.2%}" if 0 < share < 0.01 else f"{share:.1%}"


def equip(environment: Environment) -> None:
    environment.trim_blocks = environment.lstrip_blocks = True
    environment.globals.update(marked=marked, clauses=clauses, plots=plots)
    environment.filters.update(card=card, percent=percent, n="{:,}".format, taipei=terminal.taipei_time)
