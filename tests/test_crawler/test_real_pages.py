"""Saved pages of the real site."""

import re

import pytest
from bs4 import BeautifulSoup

from crawler.article import parse_article
from crawler.errors import PageError
from crawler.index import parse_index
from tests.shared_data import SHARED, needs_real_data
from tests.test_crawler.crawling import KEY

pytestmark = needs_real_data
PAGES = SHARED / "ptt" / "pages"
LEAKS = re.compile(
    r"\d+\.\d+\.\d+\.\d+|※ (?:發信站|編輯|引述|轉錄者)|本文轉錄自|Sent from|^: |email.protected", re.M
)


def test_every_article_parses_with_no_push_address_or_user_in_it():
    paths = sorted((PAGES / "articles").iterdir())
    assert paths
    for path in paths:
        html = path.read_bytes()
        post, page = parse_article(html, key=KEY), BeautifulSoup(html, "lxml")
        text = f"{post.title}\n{post.content}"
        users = {tag.get_text().split()[0] for tag in page.select(".push-userid")}
        users.update(re.findall(r"(?:作者|引述 ?《|編輯: )([A-Za-z0-9]+)", page.get_text()))
        pushes = [" ".join(tag.get_text().split()) for tag in page.select("div.push")]
        squeezed = " ".join(text.split())
        # Only the file is named on failure, to keep real text out of logs.
        is_clean = not (
            LEAKS.search(text)
            or users.intersection(re.findall(r"[A-Za-z0-9]+", text))
            or any(push in squeezed for push in pushes)
        )
        assert is_clean, path.name
        assert f"{post.board}.{post.id}.html" == path.name


def test_every_index_parses_with_its_board_and_number():
    paths = sorted((PAGES / "indexes").iterdir())
    assert paths
    for path in paths:
        page = parse_index(path.read_bytes())
        assert f"{page.board}.index{page.number}.html" == path.name
        assert 0 < len(page.listings) <= 20


def test_no_error_gate_or_search_page_is_an_article_or_an_index():
    paths = sorted((PAGES / "other").iterdir())
    assert paths
    for path in paths:
        with pytest.raises(PageError):
            parse_article(path.read_bytes(), key=KEY)
        with pytest.raises(PageError):
            parse_index(path.read_bytes())
