import signal
import time

import pytest

from corpus.findings import Verdict
from corpus.posts import Post
from store.writes import save_verdicts
from stream.cluster import topics
from tests.fake_ptt import FakePtt
from tests.test_cluster.posts import DISTRESS

pytestmark = pytest.mark.kafka


def published(rig):
    return topics.waiting_in(rig.cluster.posts, rig.backlogs())


def test_a_second_crawler_stands_by_and_takes_over(rig):
    site = FakePtt()
    first_ids = site.add_posts("prozac", 5)
    with site.serve() as url:
        first = rig.start("crawl", "prozac", MHL_PTT_URL=url)
        rig.wait_until(lambda: rig.query("SELECT 1 FROM mhl_store.boards WHERE caught_up_at IS NOT NULL"))
        second = rig.start("crawl", "PROZAC", MHL_PTT_URL=url)
        rig.wait_for_log("Standing by", second)
        assert second.get("/health").status_code == 200
        first.end(signal.SIGKILL)
        later_ids = site.add_posts("prozac", 3)
        rig.wait_until(lambda: published(rig) >= 8)
        assert second.end() == 0
    assert sorted(site.fetched_articles()) == sorted(first_ids + later_ids)


def test_crawlers_of_different_boards_share_one_pace(rig):
    interval, site = 0.1, FakePtt()
    for board in ("prozac", "WomenTalk"):
        site.add_posts(board, 1000)
    with site.serve() as url:
        variables = {"MHL_PTT_URL": url, "MHL_REQUEST_INTERVAL": str(interval)}
        crawlers = [rig.start("crawl", board, "--since", "2020-01-01", **variables) for board in site.boards]
        rig.wait_for_log("Following", *crawlers)
        time.sleep(1.5)  # Each learns of the other within a second.
        before, start = len(site.requests), time.monotonic()
        rig.wait_until(lambda: len(site.requests) >= before + 25)
        assert len(site.requests) - before <= 1.3 * (time.monotonic() - start) / interval


def test_a_board_that_cannot_be_finished_fails_a_single_run(rig):
    site = FakePtt()
    for board in ("prozac", "WomenTalk"):
        site.add_posts(board, 3)
    site.robots = "User-agent: *\nDisallow: /bbs/prozac/"
    with site.serve() as url:
        log = rig.run("crawl", "prozac", "WomenTalk", "--once", status=1, MHL_PTT_URL=url)
    assert "Error: Could not finish prozac" in log
    assert published(rig) == 3


def test_the_crawler_drops_the_text_of_a_deleted_post(rig, engine):
    site = FakePtt()
    kept, deleted = site.add_posts("prozac", 2)
    verdicts = [Verdict(Post(each, DISTRESS, board="prozac"), "m", "flagged", {}) for each in (kept, deleted)]
    save_verdicts(engine, verdicts, audit_rate=1)
    site.delete("prozac", deleted)
    with site.serve() as url:
        rig.start("crawl", "prozac", MHL_PTT_URL=url, MHL_RECHECK_DAYS="0.00001")
        with_text = "SELECT article_id FROM mhl_store.posts JOIN mhl_store.texts USING (post_id)"
        rig.wait_until(lambda: rig.query(with_text) == [(kept,)])
