"""Which of a file's columns holds which part of a post."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from corpus.cells import is_missing
from corpus.rows import Cells, folded

# Where a file has two of a field's names, the earlier one counts.
USUAL_NAMES = {
    "content": ("content", "內文", "內容", "文章內容", "貼文內容", "正文", "内文", "内容", "text", "body"),
    "title": ("title", "article_title", "標題", "文章標題", "标题"),
    "id": ("id", "article_id", "post_id", "編號", "文章編號", "文章id", "编号"),
    "author": ("author", "作者", "發文者"),
    "board": ("board", "看板", "看版", "板名"),
    "posted_at": (
        *("posted_at", "datetime", "date", "time", "timestamp", "day"),
        *("日期時間", "發文時間", "發文日期", "日期", "時間", "时间"),
    ),
    "url": ("url", "link", "網址", "文章網址", "連結", "article_id"),
}
_FOLDED_NAMES = {part: tuple(map(folded, names)) for part, names in USUAL_NAMES.items()}


def field_named(name: str) -> str:
    """The field that goes by this name. Any other name, such as a label's, stands for itself."""
    return next((part for part, names in _FOLDED_NAMES.items() if folded(name) in names), name.lower())


@dataclass(frozen=True, slots=True)
class Fields:
    """A row's cells, looked up by field."""

    cells: Cells
    """By folded name."""
    columns: Mapping[str, str] = field(default_factory=dict)
    """The columns that the user has named for some fields. An empty name leaves a field out."""

    def _names(self, part: str) -> tuple[str, ...]:
        if part in self.columns:
            return (folded(self.columns[part]),) if self.columns[part] else ()
        return _FOLDED_NAMES.get(part) or (folded(part),)

    def __contains__(self, part: str) -> bool:
        return any(name in self.cells for name in self._names(part))

    def __getitem__(self, part: str) -> object:
        for name in self._names(part):
            if name in self.cells:
                return self.cells[name]
        return None

    def filled(self, part: str) -> list[object]:
        """The cells under all of a field's names, less the empty ones."""
        cells = self.cells
        return [cells[name] for name in self._names(part) if name in cells and not is_missing(cells[name])]
