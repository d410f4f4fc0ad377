"""Following boards, in simulated time."""

import json
import threading
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from corpus.errors import MhlError
from crawler import board, sweep
from crawler.addresses import time_of
from tests.test_crawler.crawling import LONG_AGO, SimulatedSite, World, crawl, ids_in


@pytest.fixture
def world():
    return World()


def posted(article_id):
    return datetime.fromtimestamp(time_of(article_id), UTC)


def test_a_new_board_starts_with_its_newest_twenty_posts_in_small_harvests(world):
    ids = world.ptt.add_posts("Test", 103)
    harvests = world.run("Test")
    assert ids_in(harvests) == ids[-20:]
    assert max(len(harvest.posts) for harvest in harvests) <= board.HARVEST_POSTS
    assert [harvest.caught_up for harvest in harvests].index(True) == len(harvests) - 1


def test_an_empty_board_is_caught_up_and_its_first_posts_are_found(world):
    world.ptt.board("Test")
    assert world.run("Test")[-1].caught_up
    ids = world.ptt.add_posts("Test", 45)
    assert ids_in(world.run("Test")) == ids


def test_an_earlier_since_fills_in_just_the_missing_range_across_a_crash(world):
    ids = world.ptt.add_posts("Test", 200)
    assert ids_in(world.run("Test", since=posted(ids[190]))) == ids[190:]
    interrupted = ids_in(world.run("Test", since=posted(ids[75]), crash_after=5))
    assert interrupted
    assert interrupted + ids_in(world.run("Test")) == ids[75:190]


def test_a_later_since_leaves_no_gap(world):
    world.ptt.add_posts("Test", 5)
    world.run("Test")
    ids = world.ptt.add_posts("Test", 50)
    assert ids_in(world.run("Test", since=posted(ids[-1]))) == ids


def test_after_downtime_it_catches_up_though_the_last_page_number_fell(world):
    old = world.ptt.add_posts("Test", 300)
    world.run("Test")
    world.seconds += 90 * 86400
    new = world.ptt.add_posts("Test", 70)
    world.ptt.delete("Test", old[-1])
    world.ptt.expire("Test", oldest=250)
    assert ids_in(world.run("Test")) == new


def test_posts_hidden_between_two_cached_pages_are_found_when_the_cache_expires(world):
    ids = world.ptt.add_posts("Test", 70)
    world.ptt.cache_seconds = 300
    world.ptt.answer("/bbs/Test/index2.html", {"Cookie": "over18=1"})
    for article_id in ids[:5]:
        world.ptt.delete("Test", article_id, placeholder=False)
    assert set(ids[5:]) - set(ids_in(world.run("Test", since=LONG_AGO, seconds=200))) == set(ids[40:45])
    assert ids_in(world.run("Test", seconds=400)) == ids[40:45]


def test_a_quiet_board_costs_one_request_a_poll(world):
    world.ptt.add_posts("Test", 45)
    world.run("Test", seconds=900)
    world.ptt.requests.clear()
    world.run("Test", seconds=600)
    assert [request.path for request in world.ptt.requests] == ["/robots.txt"] + ["/bbs/Test/index.html"] * 10


@pytest.mark.parametrize("interval", [0, 1])
def test_the_position_stays_small_over_a_long_backfill_and_no_article_is_fetched_twice(world, interval):
    ids = world.ptt.add_posts("Test", 1300)
    harvests = world.run("Test", since=LONG_AGO, interval=interval)
    assert sorted(world.ptt.fetched_articles()) == sorted(ids_in(harvests)) == ids
    assert max(len(harvest.position) for harvest in harvests) < 25_000
    world.seconds += 2 * sweep.CACHE_SECONDS
    assert len(world.run("Test")[-1].position) < 1000


def test_boards_take_turns_at_one_request_an_interval(world):
    world.ptt.add_posts("Long", 500)
    world.ptt.add_posts("Broken", 5)
    short = world.ptt.add_posts("Short", 10)
    world.ptt.broken["/Broken/"] = "500"
    harvests = world.run("Broken", "Long", "Short", since=LONG_AGO, seconds=120, interval=2)
    assert ids_in(harvest for harvest in harvests if harvest.board == "Short") == short
    assert {harvest.board for harvest in harvests if harvest.error} == {"Broken"}
    assert min(later.time - earlier.time for earlier, later in pairwise(world.ptt.requests)) >= 2


def test_new_posts_do_not_wait_for_a_backfill(world):
    ids = world.ptt.add_posts("Test", 500)
    harvests = world.run("Test", since=LONG_AGO, seconds=70)
    assert ids[-1] in ids_in(harvests)
    assert not any(harvest.caught_up for harvest in harvests)


@pytest.mark.parametrize("fault", ["500", "challenge-200", "gate", "new-layout", "cut-quietly"])
def test_a_single_run_ends_with_the_error_of_a_board_that_keeps_failing(world, fault):
    world.ptt.add_posts("Broken", 5)
    ids = world.ptt.add_posts("Test", 5)
    world.ptt.broken["/Broken/"] = fault
    harvests = world.run("Broken", "Test")
    assert ids_in(harvests) == ids
    assert (harvests[-1].board, harvests[-1].position) == ("Broken", None)
    assert harvests[-1].error


def test_a_single_run_rides_out_a_site_that_fails_two_requests_in_five(world):
    ids = world.ptt.add_posts("Test", 150)
    world.ptt.fault_rate = 0.4
    harvests = world.run("Test", since=LONG_AGO)
    assert sorted(ids_in(harvests)) == ids
    assert harvests[-1].caught_up


@pytest.mark.parametrize("part", ["/bbs/", "/M."], ids=["site", "articles"])
@pytest.mark.parametrize("fault", ["522", "challenge-404", "new-layout"])
def test_an_outage_loses_no_post(world, part, fault):
    ids = world.ptt.add_posts("Test", 30)
    start = world.seconds + 15

    def fail_for_an_hour():
        world.ptt.broken = {part: fault} if start < world.seconds < start + 3600 else {}

    world.each_request = fail_for_an_hour
    harvests = world.run("Test", since=LONG_AGO, seconds=3 * 3600, poll_interval=600)
    assert sorted(ids_in(harvests)) == ids
    assert any(harvest.error for harvest in harvests)


def test_a_board_that_is_hidden_for_a_while_is_not_taken_for_deleted(world):
    ids = world.ptt.add_posts("Test", 15)
    start = world.seconds + 8
    world.each_request = lambda: setattr(
        world.ptt, "broken", {"/bbs/": "404"} if 0 < world.seconds - start < 500 else {}
    )
    assert ids_in(world.run("Test", seconds=900)) == ids


def test_a_listed_article_that_is_gone_is_skipped(world):
    ids = world.ptt.add_posts("Test", 3)
    world.ptt.broken[ids[1]] = "404"
    harvests = world.run("Test")
    assert ids_in(harvests) == [ids[0], ids[2]]
    assert not any(harvest.set_aside or harvest.error for harvest in harvests)


@pytest.mark.parametrize(("fault", "reason"), [("500", "HTTP 500"), ("new-layout", "layout")])
def test_a_bad_article_is_set_aside_once_and_delivered_if_it_recovers(world, fault, reason):
    ids = world.ptt.add_posts("Test", 3)
    world.ptt.broken[ids[1]] = fault
    harvests = world.run("Test") + world.run("Test")
    (item,) = [item for harvest in harvests for item in harvest.set_aside]
    assert (item.board, item.id, ids_in(harvests)) == ("Test", ids[1], [ids[0], ids[2]])
    assert reason in item.reason
    assert harvests[-1].caught_up
    world.ptt.broken.clear()
    assert ids_in(world.run("Test")) == [ids[1]]


def test_a_board_stops_rather_than_forget_what_it_set_aside(world, monkeypatch):
    monkeypatch.setattr(board, "MOST_WAITING", 3)
    ids = world.ptt.add_posts("Test", 8)
    world.ptt.broken["/M."] = "new-layout"
    assert "set aside already" in world.run("Test")[-1].error
    world.ptt.broken.clear()
    assert ids_in(world.run("Test")) == ids


def test_a_hopeless_article_makes_room_for_another(world, monkeypatch):
    monkeypatch.setattr(board, "MOST_WAITING", 1)
    monkeypatch.setattr(board, "HOPELESS_TRIES", 1)
    for _ in range(2):
        bad, good = world.ptt.add_posts("Test", 2)
        world.ptt.broken[bad] = "500"
        assert ids_in(world.run("Test")) == [good]


def test_a_board_has_one_spelling(world):
    ids = world.ptt.add_posts("WomenTalk", 3)
    harvests = world.run("womentalk", "WOMENTALK") + world.run("womenTALK")
    assert ids_in(harvests) == ids
    assert {item.board for harvest in harvests for item in (harvest, *harvest.posts)} == {"WomenTalk"}


@pytest.mark.parametrize("name", ["Tset", "../etc", "a", "憂鬱板", "Test\n", "x" * 13])
def test_a_misspelt_board_is_named_before_anything_is_crawled(world, name):
    world.ptt.add_posts("Test", 3)
    with pytest.raises(MhlError, match=name.strip()):
        next(crawl(SimulatedSite(world, 1), ["Test", name]))
    assert world.ptt.fetched_articles() == []


def test_stopping_hands_over_what_was_fetched(world):
    world.ptt.add_posts("Test", 20)
    stop = threading.Event()
    world.each_request = lambda: len(world.ptt.fetched_articles()) == 2 and stop.set()
    harvests = world.run("Test", seconds=900, stop=stop, interval=0)
    assert ids_in(harvests) == world.ptt.fetched_articles() == world.ptt.ids("Test")[:3]


def test_a_position_of_the_first_version_still_opens(world):
    ids = [world.ptt.add("Test", article_id=f"M.{seconds}.A.001") for seconds in (50, 100, 200, 300)]
    live = {"start": 200, "end": None, "anchor": ids[2], "anchor_time": 200, "seen": [ids[2]], "seams": {}}
    saved = {
        "version": 1,
        "board": "Test",
        "since": 200,
        "live": live,
        "backfills": [],
        "waiting": {ids[0]: 2},
    }
    world.positions["test"] = json.dumps(saved)
    assert ids_in(world.run("Test")) == [ids[0], ids[3]]


@pytest.mark.parametrize(
    ("text", "words"), [("{", "damaged"), ('{"version": 1}', "damaged"), ('{"version": 2}', "later")]
)
def test_a_position_that_cannot_be_read_is_an_error(world, text, words):
    world.positions["Test"] = text
    with pytest.raises(MhlError, match=words):
        world.run("Test")
