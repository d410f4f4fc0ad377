"""The client's manners, over loopback where the wire matters and in simulated time where waiting does."""

import gzip
import threading
import time
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from crawler.errors import DisallowedError, LayoutError, UnavailableError
from crawler.markup import MAX_PAGE_BYTES
from crawler.site import Site
from mhl.demo.server import NOT_FOUND, Reply, serve
from mhl.demo.site import BOARD, SPAN, demo_site
from tests import fake_ptt
from tests.test_crawler.crawling import LONG_AGO, SimulatedSite, World, crawl, ids_in

INDEX = "/bbs/Test/index.html"
NEVER = threading.Event()


@pytest.fixture
def world():
    world = World()
    world.ptt.add_posts("Test", 3)
    return world


def answering(reply):
    return serve(lambda path, _headers: NOT_FOUND if path == "/robots.txt" else reply)


def test_every_post_comes_through_a_faulty_site_under_the_projects_name():
    ptt = fake_ptt.FakePtt(seed=3)
    ids = ptt.add_posts("Test", 45)
    ptt.fault_rate = 0.2
    with ptt.serve() as url:
        assert sorted(ids_in(crawl(Site(url, 0), ["Test"], since=LONG_AGO))) == ids
    assert {request.agent.split("/")[0] for request in ptt.requests} == {"mhl"}


def test_the_demo_gives_its_posts_without_pushes_quotes_signatures_or_contacts(monkeypatch):
    monkeypatch.setenv("http_proxy", "http://127.0.0.1:9")
    with demo_site() as url:
        harvests = list(crawl(Site(url, 0), [BOARD], since=datetime.now(UTC) - SPAN))
    contents = [post.content for harvest in harvests for post in harvest.posts]
    assert len(contents) == 30
    assert all(contents)
    text = "".join(contents)
    assert text.count("活著好累") == 1
    assert not any(words in text for words in ("早餐要加蛋", "慢慢走也是", "JPTT", "nightowl", "badminton"))


def test_a_request_that_hangs_times_out():
    ptt = fake_ptt.FakePtt()
    ptt.broken["/"], ptt.hang_seconds = "time-out", 30
    with ptt.serve() as url, pytest.raises(UnavailableError, match="Timeout"):
        Site(url, 0, timeout=0.1).get(INDEX, NEVER)


def test_a_redirect_is_not_followed():
    elsewhere = fake_ptt.FakePtt()
    with elsewhere.serve() as target:
        moved = Reply(302, b"", {"Location": target + INDEX})
        for server in (answering(moved), serve(lambda _path, _headers: moved)):
            with server as url, pytest.raises(UnavailableError, match="redirects"):
                Site(url, 0).get(INDEX, NEVER)
    assert elsewhere.requests == []


def test_a_compressed_page_is_read_up_to_the_size_limit():
    with answering(Reply(200, gzip.compress(b"page"), {"Content-Encoding": "gzip"})) as url:
        assert Site(url, 0).get(INDEX, NEVER) == b"page"
    huge = Reply(200, gzip.compress(bytes(MAX_PAGE_BYTES + 1)), {"Content-Encoding": "gzip"})
    with answering(huge) as url, pytest.raises(LayoutError, match="MiB"):
        Site(url, 0).get(INDEX, NEVER)


def test_stop_interrupts_a_long_wait():
    stop = threading.Event()
    threading.Timer(0.2, stop.set).start()
    with answering(Reply(429, b"", {"Retry-After": "3600"})) as url:
        assert list(crawl(Site(url, 0), ["Test"], stop=stop)) == []


@pytest.mark.parametrize(
    ("header", "least"),
    [
        ("120", 120),
        (time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 7200)), 600),
        ("soon", 2),
    ],
    ids=["seconds", "date", "nonsense"],
)
def test_retry_after_pauses_the_whole_site(world, monkeypatch, header, least):
    monkeypatch.setitem(fake_ptt.FIXED_FAULTS, "429", Reply(429, b"", {"Retry-After": header}))
    world.ptt.broken["/Other/"] = "429"
    site = SimulatedSite(world, 1)
    with pytest.raises(UnavailableError, match="429"):
        site.get("/bbs/Other/index.html", NEVER)
    site.get(INDEX, NEVER)
    assert world.ptt.requests[-1].time - world.ptt.requests[-2].time >= least


def test_failures_are_retried_ever_more_slowly(world):
    world.ptt.broken["/bbs/"] = "500"
    world.run("Test", seconds=200)
    times = [request.time for request in world.ptt.requests[1:]]
    assert [later - earlier for earlier, later in pairwise(times)] == [2, 4, 8, 16, 32, 64, 64]


@pytest.mark.parametrize("agent", ["*", "mhl"])
def test_a_board_that_robots_txt_bars_is_not_asked_for(world, agent):
    world.ptt.robots = f"User-agent: {agent}\nDisallow: /bbs/Test/"
    assert "robots.txt" in world.run("Test")[-1].error
    assert [request.path for request in world.ptt.requests] == ["/robots.txt"]


def test_crawl_delay_is_obeyed_and_a_training_signal_is_told(world, caplog):
    world.ptt.robots = (
        "# ai-train: training models\n"
        "User-agent: *\nContent-Signal: search=yes, ai-train=no\nCrawl-delay: 7\n\n"
        "User-agent: OtherBot\nDisallow: /"
    )
    assert len(ids_in(world.run("Test"))) == 3
    assert min(later.time - earlier.time for earlier, later in pairwise(world.ptt.requests)) >= 7
    assert caplog.text.count("ai-train=no") == 1


@pytest.mark.parametrize("fault", ["500", "challenge-200", "challenge-403", "challenge-404", "429"])
def test_nothing_is_crawled_until_robots_txt_has_been_read(world, fault):
    world.ptt.broken["robots"] = fault
    assert "robots.txt" in world.run("Test")[-1].error
    assert {request.path for request in world.ptt.requests} == {"/robots.txt"}


def test_robots_txt_is_read_again_daily_and_old_rules_hold_meanwhile(world):
    site = SimulatedSite(world, 1)
    site.get(INDEX, NEVER)
    world.ptt.robots, world.ptt.broken = "User-agent: *\nDisallow: /", {"robots": "500"}
    world.seconds += 86400
    assert site.get(INDEX, NEVER)
    world.ptt.broken = {}
    world.seconds += 3600
    with pytest.raises(DisallowedError):
        site.get(INDEX, NEVER)
