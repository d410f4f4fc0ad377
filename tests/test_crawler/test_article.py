"""Articles into posts. Every page here is written for the project."""

from datetime import datetime

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from corpus.posts import TAIPEI
from corpus.privacy import pseudonym
from crawler.article import parse_article
from crawler.errors import LayoutError, NotFoundError, PageError, UnavailableError
from crawler.markup import MAX_PAGE_BYTES
from mhl.demo import pages
from tests.fake_ptt import FIXED_FAULTS
from tests.test_crawler.crawling import KEY

ID = "M.1700000000.A.1F3"
FOOTER = "\n\n--\n※ 發信站: 批踢踢實業坊(ptt.cc), 來自: 203.0.113.7 (臺灣)\n"
PUSH = (
    '<div class="push"><span class="push-tag">推 </span><span class="push-userid">pusher  </span>'
    '<span class="push-content">: 推文的話</span><span class="push-ipdatetime"> 11/15 06:20\n</span></div>'
)
PASTED_HEADER = "作者: another (別人) 看板: Other\n標題: 原本的標題\n時間: Tue Nov 14 06:13:20 2023\n\n"
RULE = "─" * 39
FORWARD = f"※ [本文轉錄自 Other 看板 #1AbCdEfG ]\n\n{PASTED_HEADER}原文{FOOTER}{PUSH}原作者的回覆\n"


def field(label, value):
    return (
        f'<div class="article-metaline"><span class="article-meta-tag">{label}</span>'
        f'<span class="article-meta-value">{value}</span></div>'
    )


HEADER = (
    field("作者", "writer (月亮小熊)") + field("標題", "標題") + field("時間", "Wed Nov 15 06:13:20 2023")
)


def parse(text, header=HEADER, **options):
    html = pages.page("", f'<div id="main-content">{header}\n{text}</div>')
    return parse_article(html, key=KEY, **options)


def sample(**fields):
    return pages.article_page(
        "Test", pages.Article(ID, **{"title": "標題", "body": "內文", "author": "writer"} | fields)
    )


def test_a_saved_page_gives_its_own_board_id_and_time():
    post = parse_article(sample(signature="簽名", pushes=(("pusher", "推文"),)), key=KEY)
    assert (post.board, post.id, post.title, post.content) == ("Test", ID, "標題", "內文")
    assert post.author == pseudonym(KEY, "writer")
    assert post.posted_at.isoformat() == "2023-11-15T06:13:20+08:00"


def test_the_address_asked_for_beats_the_page():
    post = parse_article(sample(), key=KEY, board="Other", article_id="M.977000000.A")
    assert (post.board, post.id, post.posted_at.year) == ("Other", "M.977000000.A", 2000)


def test_a_page_with_no_address_gets_a_stable_id_and_the_time_in_its_header():
    assert parse("一").id == parse("一").id != parse("二").id
    assert parse("一").posted_at == datetime(2023, 11, 15, 6, 13, 20, tzinfo=TAIPEI)


LONG_PASSAGE = "\n".join(f"第{number}句話" for number in range(8))
CASES = {
    "line ends": ("一 \n\n\n  二" + FOOTER, "一 \n\n\n  二"),
    "colour in a word": ('憂<span class="hl">鬱</span>症' + FOOTER, "憂鬱症"),
    "embedded picture": ('看圖\n<div class="richcontent">imgur</div>好笑' + FOOTER, "看圖\n好笑"),
    "replies between quotes": (
        "※ 引述《another (別人)》之銘言：\n: 甲\n一\n: : 乙\n:\n> 丙\n二" + FOOTER,
        "一\n\n二",
    ),
    "faces and dialogue": (":)\n>///&lt;\n:你好嗎\n→ 結論" + FOOTER, ":)\n>///<\n:你好嗎\n→ 結論"),
    "end of a quoted line": (f": {'長' * 38}\n尾。\n: 下一行\n一" + FOOTER, "一"),
    "signature": ("一\n\n--\n簽名\n\n第二行" + FOOTER, "一"),
    "signature with a divider": (f"一\n\n--\n簽名\n--\n{PUSH}" + FOOTER, "一"),
    "picture as signature": ("一\n\n--\n" + "╭──╮\n" * 12 + "簽名" + FOOTER, "一"),
    "author's divider": (f"一\n--\n{LONG_PASSAGE}\n\n--\n簽名" + FOOTER, f"一\n--\n{LONG_PASSAGE}"),
    "author's divider, no signature": (f"一\n--\n{LONG_PASSAGE}" + FOOTER, f"一\n--\n{LONG_PASSAGE}"),
    "postscript": ("一\n\n--\n\nP.S. 下週回診\n二" + FOOTER, "一\n\n--\n\nP.S. 下週回診\n二"),
    "postscript and signature": ("一\n--\n（補充）二\n\n--\n簽名" + FOOTER, "一\n--\n（補充）二"),
    "signature like a postscript": ("一\n\n--\nPS4玩家\n補充水分" + FOOTER, "一"),
    "app footer": ("一\n--\n二\n-----\nSent from JPTT on my phone." + FOOTER, "一\n--\n二"),
    "app footer as signature": ("一\n--\n二\n\n--\nSent from my Android" + FOOTER, "一\n--\n二"),
    "app footer and signature": ("一\n----\nSent from BePTT\n\n--\n簽名" + FOOTER, "一"),
    "words like an app footer": ("發自我的內心" + FOOTER, "發自我的內心"),
    "old footer": ("一\n\n--\n簽名\n--\n※ 發信站 :批踢踢實業坊(ptt.cc)\n◆ From: host.example.edu\n", "一"),
    "no footer": (f"一\n\n--\n簽名\n\n--\n{PUSH}※ 編輯: writer (203.0.113.7), 11/15/2023\n", "一"),
    "added below the footer": (
        f"一{FOOTER}{PUSH}二\n※ 編輯: writer (203.0.113.7), 11/15\n{PUSH}",
        "一\n\n二",
    ),
    "pushes without colour": (f"一{FOOTER}噓 other: 話 11/15 06:20\n→ other:話\n推203.0.113.9 11/15\n", "一"),
    "site's notes": (f"一{FOOTER}※ other:轉錄至看板 Test 11/15 06:20\n※ [部份違規文字已刪除]\n", "一"),
    "author's own mark": ("※ 以下可能引起不適\n一" + FOOTER, "※ 以下可能引起不適\n一"),
    "cut article": (f'一{FOOTER}{PUSH}<div class="push center warning-box">檔案過大！</div>{PUSH}', "一"),
    "pure forward": (f"{FORWARD}※ 發信站: 批踢踢實業坊(ptt.cc)\n※ 轉錄者: writer (203.0.113.7)\n", ""),
    "forward with comments": (f"一\n{FORWARD}※ 轉錄者: writer (203.0.113.7)\n{PUSH}二\n", "一\n\n二"),
    "old forward": (f"{FORWARD}\n--\n簽名{FOOTER}二\n", "二"),
    "forward without its footer": (FORWARD, ""),
    "pasted post": (f"一\n{PASTED_HEADER}原文{FOOTER}{PUSH}二{FOOTER}", "一\n\n二"),
    "pasted post up to a divider": (
        f"一\n{PASTED_HEADER}原文\n{'=' * 12}\n二{FOOTER}",
        f"一\n{'=' * 12}\n二",
    ),
    "a time of the author's": ("時間: 明天下午\n作者：王小明" + FOOTER, "時間: 明天下午\n作者：王小明"),
    "a book's credits": ("一\n作者: Someone\n標題: 書名\n二" + FOOTER, "一\n作者: [id]\n標題: 書名\n二"),
    "mentions": (f"我是月亮小熊，writer。謝謝PUSHER大{FOOTER}{PUSH}", "我是[id]，[id]。謝謝[id]大"),
    "a stranger's id": ("感謝abc12345，seroquel300、covid19" + FOOTER, "感謝[id]，seroquel300、covid19"),
    "own blog": (
        "https://example.com/blog/writer 和 https://example.com/a12345" + FOOTER,
        "[link] 和 https://example.com/a12345",
    ),
    "hidden face": (
        '<a class="__cf_email__" data-cfemail="0141774163">[email protected]</a>' + FOOTER,
        "@v@b",
    ),
    "hidden address": ('<a data-cfemail="00614062622e6363">[email protected]</a>' + FOOTER, "[email]"),
    "controls": ("一\x00\x1b[31m二\x07&#27;\u202e三\r\n四" + FOOTER, "一二三\n四"),
}


@pytest.mark.parametrize(("text", "content"), CASES.values(), ids=CASES)
def test_the_content_is_the_authors_own_words(text, content):
    assert parse(text).content == content


@pytest.mark.parametrize(
    ("header", "text"),
    [
        ("", "作者: writer (暱稱) 看板: Test\n標題: 標題\n時間: Wed Nov 15 06:13:20 2023\n\n一"),
        (
            "",
            f" 作者  writer (暱稱)   看板  Test\n 標題  標題\n 時間  Wed Nov 15 06:13:20 2023\n{RULE}\n一",
        ),
        (field("作者", "writer"), "標題\n時間: Wed Nov 15 06:13:20 2023\n一"),
        (field("標題", "標題時間: Wed Nov 15 06:") + field("作者", "writer (暱稱)"), "一"),
    ],
)
def test_a_mangled_header_is_read_and_kept_out_of_the_content(header, text):
    post = parse(text + FOOTER, header)
    assert (post.title, post.content, post.author) == ("標題", "一", pseudonym(KEY, "writer"))


def test_the_index_row_stands_in_for_a_missing_header():
    post = parse("writer 留" + FOOTER, field("警告", "有雷"), title="回 writer", author="writer")
    assert (post.title, post.content) == ("回 [id]", "警告: 有雷\n\n[id] 留")
    assert post.author == pseudonym(KEY, "writer")


def test_a_short_nickname_is_hidden_as_a_name_and_kept_as_a_word():
    assert (
        parse("我是憂鬱\n最近很憂鬱\n憂鬱", field("作者", "writer (憂鬱)")).content
        == "我是[id]\n最近很憂鬱\n[id]"
    )


@pytest.mark.parametrize(
    ("html", "error", "words"),
    [
        (FIXED_FAULTS["gate"].body, UnavailableError, "over-18"),
        (pages.page("", "", "<script>location = '/ask/over18?from=/'</script>"), UnavailableError, "over-18"),
        (FIXED_FAULTS["404"].body, NotFoundError, "404"),
        (FIXED_FAULTS["500"].body, UnavailableError, "server error"),
        (FIXED_FAULTS["522"].body, UnavailableError, "Cloudflare"),
        (FIXED_FAULTS["challenge-200"].body, UnavailableError, "Cloudflare"),
        (FIXED_FAULTS["new-layout"].body, LayoutError, "layout"),
        (pages.page("", '<div id="main-content"></div>'), LayoutError, "layout"),
        (pages.index_page("Test", [], 1), LayoutError, "list of articles"),
        (sample()[:-40], UnavailableError, "breaks off"),
        (sample(body="內文" * 30).decode().encode("big5"), LayoutError, "UTF-8"),
        (sample(body="字" * 200_001), LayoutError, "200,000"),
        (b" " * (MAX_PAGE_BYTES + 1), LayoutError, "MiB"),
        (b"", LayoutError, "layout"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_any_other_page_is_an_error_that_says_what_it_is(html, error, words):
    with pytest.raises(error, match=words):
        parse_article(html, key=KEY)


def test_an_article_is_read_though_it_has_the_gates_script_or_speaks_of_cloudflare():
    html = sample(title="Just a moment", body="Cloudflare").replace(
        b"<head>", b"<head><script>'/ask/over18'</script>"
    )
    assert parse_article(html, key=KEY).content == "Cloudflare"


PIECES = st.sampled_from(
    [FOOTER, PUSH, FORWARD, PASTED_HEADER, "\n", "\n--\n", ": ", "\ud800", "\x00", "writer"]
)


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.lists(PIECES | st.text(st.characters(exclude_characters="<"), max_size=5), max_size=12))
def test_any_edit_of_the_text_gives_a_storable_post_without_pushes_or_addresses(pieces):
    content = parse_article(f'<div id="main-content">{HEADER}\n{"".join(pieces)}</div>', key=KEY).content
    assert b"\x00" not in content.encode()
    assert not any(secret in content for secret in ("推文的話", "203.0.113.7 "))


@settings(derandomize=True, deadline=None, database=None)
@given(st.binary())
def test_noise_is_refused(noise):
    with pytest.raises(PageError):
        parse_article(noise, key=KEY)
