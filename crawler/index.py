"""A board's index pages."""

from dataclasses import dataclass

from bs4 import Tag

from crawler.addresses import ARTICLE_PATH, INDEX_PATH, time_of
from crawler.errors import LayoutError
from crawler.markup import board_of, read_page, refusal, text_of

ROWS_PER_PAGE = 20


@dataclass(frozen=True, slots=True)
class Listing:
    """An article's row. The title and author are as the site has them, so they stay in the crawler."""

    id: str
    title: str = ""
    author: str = ""

    @property
    def time(self) -> int:
        return time_of(self.id)


@dataclass(frozen=True, slots=True)
class IndexPage:
    """The articles of one page, oldest first, without the deleted and the pinned."""

    board: str
    number: int
    listings: tuple[Listing, ...]
    has_next: bool
    is_full: bool

    @property
    def times(self) -> list[int]:
        return [listing.time for listing in self.listings]


def parse_index(html: bytes | str) -> IndexPage:
    """Read an index page, or raise a `PageError`: what is not understood is never taken for empty."""
    page = read_page(html)
    container = page.find(class_="r-list-container")
    paging = page.find(class_="btn-group-paging")
    if not (container and paging and paging.find("a", href=INDEX_PATH) and (board := board_of(page))):
        raise refusal(page, "a board's index")
    previous, following = (_linked_page(paging, label) for label in ("上頁", "下頁"))
    rows = []
    for element in container.find_all(class_=["r-ent", "r-list-sep"]):
        if "r-list-sep" in element.get_attribute_list("class"):
            break
        rows.append(element)
    is_empty_board = previous is None and following is None and not page.find("a", href=ARTICLE_PATH)
    if not (rows or is_empty_board or container.find(class_="r-ent")):
        raise _changed("rows")
    return IndexPage(
        board=board,
        number=(previous or 0) + 1,
        listings=tuple(listing for row in rows if (listing := _read_row(row))),
        has_next=following is not None,
        is_full=len(rows) >= ROWS_PER_PAGE,
    )


def _linked_page(paging: Tag, label: str) -> int | None:
    button = next((link for link in paging.find_all("a") if label in link.get_text()), None)
    if button and not button.get("href"):
        return None
    if button and (match := INDEX_PATH.search(str(button["href"]))):
        return int(match["number"] or 0)
    raise _changed("paging buttons")


def _read_row(row: Tag) -> Listing | None:
    title = row.find(class_="title")
    if title is None:
        raise _changed("rows")
    if (link := title.find("a", href=ARTICLE_PATH)) and (match := ARTICLE_PATH.search(str(link["href"]))):
        return Listing(match["id"], text_of(row, "title"), text_of(row, "author"))
    # A deleted row has no link, and a locked one at most a link to an id that opens with "L.".
    targets = [str(link["href"]) for link in title.find_all("a", href=True)]
    if row.find("a", href=ARTICLE_PATH) or any(
        "/L." not in target and "/cdn-cgi/" not in target for target in targets
    ):
        raise _changed("links")
    return None


def _changed(part: str) -> LayoutError:
    return LayoutError(f"The index's {part} are not laid out as they were. mhl needs an update.")
