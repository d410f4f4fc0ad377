"""From a crawled post to a corrected rate, in headless Chromium."""

import os
import socket

import pytest

from corpus.findings import Passage
from store import labels
from store.writes import save_verdicts
from tests.fake_ptt import FakePtt
from tests.test_monitor.ordeals import DISTRESS, LUNCH, site_env
from tests.test_research.helpers import post
from tests.test_store.helpers import mhl, rows, wait_until
from tests.test_workbench.browser import CHROMIUM, PAGES, enter, open_page, running

MISSED = "今天的便當有附湯，很划算。"


@pytest.fixture(scope="module")
def page():
    if not CHROMIUM:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "no Chromium on PATH: apt-get install chromium"
        )
    with open_page() as opened:
        yield opened


@pytest.fixture(autouse=True)
def _first_visit(page):
    page.context.clear_cookies()


def press(page, keys, *, leaves=True):
    """Press keys at the desk, of which the last leads to the next page."""
    page.wait_for_selector("#desk.ready")
    *first, last = keys.split()
    for key in first:
        page.keyboard.press(key)
    if leaves:
        with page.expect_navigation():
            page.keyboard.press(last)
    else:
        page.keyboard.press(last)


def test_from_the_crawl_to_a_corrected_rate_though_the_port_is_busy(page, engine, database_url, tmp_path):
    ptt = FakePtt()
    for body, count in ((DISTRESS, 3), (LUNCH, 5), (MISSED, 2)):
        ptt.add_posts("prozac", count, body=body)
    with ptt.serve() as url, socket.create_server(("127.0.0.1", 0)) as busy:
        env = site_env(url, MHL_DATABASE_URL=database_url, MHL_HOME=tmp_path, MHL_AUDIT_RATE=1)
        env |= {"MHL_WORKBENCH_PORT": busy.getsockname()[1], "MHL_POLL_INTERVAL": 60}
        with running("watch", "prozac", home=tmp_path, env=env) as monitor:
            wait_until(lambda: rows(engine, "SELECT count(*) FROM posts") == [(10,)])
            enter(page, monitor.link)
            tile = page.locator(".tile.of-disorder")
            assert "needs 7 more labels" in tile.inner_text()
            assert "1925" in page.inner_text("footer")
            page.click("nav >> text=Posts")
            assert page.locator("mark").first.inner_text() in DISTRESS
            page.click("nav >> text=Label")
            press(page, "s")
            press(page, "u")
            for _ in range(10):
                press(
                    page,
                    "n n n Enter" if page.inner_text(".text") == LUNCH else "ArrowRight e Enter n n Enter",
                )
            assert "Nothing is waiting" in page.inner_text("main")
            page.click("nav >> text=Overview")
            assert "50.0% (50.0%–50.0%)" in tile.inner_text()
            assert "Raw 30.0%\n3 / 10" in tile.inner_text()
            [new_link] = mhl("serve", "--link", env=env).stdout.split()
            page.context.clear_cookies()
            assert page.goto(monitor.link).status == 403
            enter(page, new_link)
    assert "token" not in monitor.log
    assert not list(tmp_path.glob("*.link"))
    settled = labels.read_settled(engine, labels.AUDIT)
    quotes = {e.quote(each.post) for each in settled for e in each.labels["disorder"].evidence}
    assert quotes == {"[閒聊]"}


def test_evidence_by_mouse_and_every_page_in_both_languages_with_text_as_text(
    page, engine, database_url, tmp_path
):
    words = "😀😀第一句，我好難過😀想哭。\r\n<img src=x onerror=alert(1)></div><script>alert(1)</script>"
    for each in (post(1, True, content=words, title="<i>近況</i>"), post(2, False, board="<b>")):
        save_verdicts(engine, [each], audit_rate=1)
    env = {"MHL_DATABASE_URL": database_url, "MHL_HOME": tmp_path}
    with running("serve", home=tmp_path, env=env) as server:
        enter(page, server.link)
        page.goto(f"{server.url}/label/audit?board=prozac")
        press(page, "g", leaves=False)
        assert page.is_visible("text=Answer for the act alone")
        page.click(".clause >> text=第一句")
        page.click(".clause >> text=近況")
        page.click(".evidence >> text=近況")
        page.evaluate("""() => {
            const [first, second] = document.querySelectorAll(".text .clause");
            getSelection().setBaseAndExtent(first.firstChild, 5, second.firstChild, 7);
        }""")
        press(page, "2 e b Enter n Enter")
        [labelled] = labels.read_settled(engine, labels.AUDIT)
        assert labelled.labels == {
            "disorder": labels.Label(True, (Passage("content", 0, 5),)),
            "emotion": labels.Label(True, (Passage("content", 3, 12),), borderline=True),
            "help_seeking": labels.Label(False),
        }
        for language, sign_out in (("zh", "登出"), ("en", "Sign out")):
            page.goto(f"{server.url}/?lang={language}")
            for path in PAGES:
                assert page.goto(server.url + path).status == 200
                assert sign_out in page.inner_text("header")
                assert not page.locator(
                    "main img, main script:not([src]), main i:not(.key), option b"
                ).count()
        page.goto(f"{server.url}/posts")
        assert "<script>alert(1)</script>" in page.inner_text(".text")
        page.goto(f"{server.url}/sql")
        page.fill("textarea", "SELECT title FROM flagged_posts")
        page.click("button[name=run]")
        assert page.inner_text(".result td") == "<i>近況</i>"
        with page.expect_download() as download:
            page.click("button[name=download]")
        assert download.value.path().read_text("utf-8") == "\ufefftitle\n<i>近況</i>\n"
