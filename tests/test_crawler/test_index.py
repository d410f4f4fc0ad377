"""Index pages. Every page here is written for the project."""

import pytest

from crawler.errors import LayoutError
from crawler.index import Listing, parse_index
from mhl.demo.pages import Article, index_page

ROWS = [Article(f"M.{1_700_000_000 + number}.A.001", "標題", "", "writer") for number in range(43)]


def test_the_newest_page_has_its_number_and_neither_deleted_nor_pinned_posts():
    page = parse_index(index_page("Test", [*ROWS[:42], None], 3, pinned=[ROWS[0], ROWS[41]]))
    assert (page.board, page.number, page.has_next, page.is_full) == ("Test", 3, False, False)
    assert page.listings == (Listing(ROWS[40].id, "標題", "writer"), Listing(ROWS[41].id, "標題", "writer"))


def test_the_first_page_is_full_and_has_a_next():
    page = parse_index(index_page("Test", ROWS, 1))
    assert (page.number, page.has_next, page.is_full, len(page.listings)) == (1, True, True, 20)


def test_an_empty_board_has_no_listings():
    assert parse_index(index_page("Test", [], 1)).listings == ()


def test_a_locked_post_is_passed_over():
    html = index_page("Test", ROWS[:2], 1).replace(b"/M.1700000000", b"/L.1700000000")
    assert [listing.id for listing in parse_index(html).listings] == [ROWS[1].id]


@pytest.mark.parametrize("rows", [ROWS, ROWS[:2]])
@pytest.mark.parametrize("pinned", [(), ROWS[:1]])
@pytest.mark.parametrize("part", ["r-ent", '"title"', "btn-group-paging", "r-list-container", "上頁", "/M."])
def test_a_changed_layout_is_reported_and_not_read_as_empty(part, pinned, rows):
    html = index_page("Test", rows, 1 + len(rows) // 20, pinned).decode().replace(part, "new")
    with pytest.raises(LayoutError):
        parse_index(html)
