"""Scanning from Python. `mhl scan` runs on the same class."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from typing import TYPE_CHECKING, Any

from corpus.cells import MISSING
from corpus.columns import Fields
from corpus.errors import MhlError
from corpus.findings import Verdict
from corpus.posts import Post
from corpus.rows import BadRowError, Cells, folded
from detector.analysers.running import Analysers
from detector.cascade import Cascade
from detector.scanning import scan
from detector.screening import Screen
from mhl.inputs import Reader
from mhl.models.shelf import load_live
from mhl.settings import Settings
from mhl.verdicts import record

if TYPE_CHECKING:
    import pandas as pd

Columns = dict[str, str]
Result = dict[str, Any]
PROBLEMS_SHOWN = 5
# No result depends on these, so an odd date or id is to cost no row.
READER = Reader(dict.fromkeys(("id", "board", "posted_at", "url"), ""))


class Scanner:
    """A loaded model, with any analysers. `name` is the model's, to be stated with its results."""

    def __init__(self, settings: Settings) -> None:
        model, hardware = load_live(settings), (settings.device, settings.threads)
        self.name, self.aspects = model.name, model.aspects
        self.analysers = tuple(dict.fromkeys(settings.analyse or ()))
        self._stages = Screen(model, settings.prefilter), Cascade(model, *hardware)
        self._analyse = Analysers(self.analysers, settings.analysers, *hardware) if self.analysers else None

    def __repr__(self) -> str:
        return f"<mhl model {self.name}: {', '.join((*self.aspects, *self.analysers))}>"

    def scan(self, posts: Any, *, content: str | None = None, title: str | None = None) -> Any:
        """Scan a post, a list of them, or a pandas Series or DataFrame.

        Args:
            posts: A post is a string, or a dict or row with `content` and perhaps `title`.
            content: The column with the text, if it has none of the usual names.
            title: The column with the title, likewise. An empty name leaves titles out.

        Returns:
            For a post, a dict like a line of `mhl scan --jsonl`, or `None` if it has no text. For a list, a
            list of those. For pandas, a new DataFrame with the same index.
        """
        columns = {
            part: str(name) for part, name in (("content", content), ("title", title)) if name is not None
        }
        if hasattr(posts, "iloc"):
            return self._scan_frame(posts, columns)
        if isinstance(posts, Iterable) and not isinstance(posts, str | bytes | Mapping):
            return self._scan_rows(posts, columns)
        return self._scan_rows([posts], columns)[0]

    def judge(self, posts: Iterable[Post]) -> Iterator[list[Verdict]]:
        return scan(posts, *self._stages, self._analyse)

    def _scan_frame(self, posts: "pd.DataFrame | pd.Series[Any]", columns: Columns) -> "pd.DataFrame":
        from mhl import frames  # pandas is there only if the caller has brought it.

        results = self._scan_rows(frames.rows_of(posts), columns)
        return frames.from_results(results, posts.index, self.aspects, self.analysers).assign(model=self.name)

    def _scan_rows(self, rows: Iterable[object], columns: Columns) -> list[Result | None]:
        results: list[Result | None] = []
        problems = []

        def read() -> Iterator[Post]:
            for position, row in enumerate(rows):
                results.append(None)
                try:
                    if cells := _cells_with_text(row, columns):
                        yield READER.record(cells, str(position), "").post
                except BadRowError as error:
                    problems.append(f"Position {position}: {error}")

        for verdict in chain.from_iterable(self.judge(read())):
            result = record(verdict, self.analysers)
            results[int(result.pop("id"))] = result
        if problems:
            shown = " ".join(problems[:PROBLEMS_SHOWN])
            warnings.warn(f"Posts left without a result: {len(problems):,}. {shown}", stacklevel=3)
        return results


def _cells_with_text(row: object, columns: Columns) -> Cells | None:
    """A missing value is an everyday thing in a table, and no problem to report. A missing column is one."""
    given = row if isinstance(row, Mapping) else {columns.get("content", "content"): row}
    fields = Fields({folded(str(name)): cell for name, cell in given.items()}, columns)
    for part, name in ({"content": "content, 內文 or the like"} | columns).items():
        if name and part not in fields:
            raise MhlError(f'No column is named {name}. Give yours, as in `scan(posts, {part}="NAME")`.')
    # pandas's NA cannot be compared, but prints as the others do.
    texts = {part: None if str(fields[part]) in MISSING else fields[part] for part in ("content", "title")}
    return None if texts["content"] is None and not texts["title"] else fields.cells | texts
