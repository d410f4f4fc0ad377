import threading
from dataclasses import replace

import pytest

from corpus.analyses import Analysis
from corpus.errors import MhlError
from corpus.findings import Candidate, Finding, Verdict
from corpus.posts import Harvest, Post
from store import health
from store.connection import StoreError, StoreUnavailableError
from store.progress import load_positions
from stream import local
from stream.sharing import BoardLocks, SharedSite
from stream.stages import BrokenStageError, Stages, wait_out_outage
from tests.test_store.helpers import execute, rows, wait_until


def screen(posts):
    if bad := [post for post in posts if post.content == "弄壞篩選"]:
        raise ValueError(bad[0].content)
    return [Candidate(post, ("disorder",)) for post in posts]


def cascade(candidates):
    if any(candidate.post.content == "弄壞偵測" for candidate in candidates):
        raise MhlError("It is too long.")
    return [Verdict(c.post, "tiny", "flagged", {"disorder": Finding(True, 0.9)}) for c in candidates]


def run(engine, contents, cascade=cascade, analyse=None):
    posts = tuple(Post(str(number), content, board="prozac") for number, content in enumerate(contents))
    harvests = [Harvest("prozac", posts, position="1")]
    stages = Stages("tiny", screen, cascade, analyse)
    return list(local.process(harvests, lambda: stages, engine, audit_rate=1, stop=threading.Event()))


def test_a_post_that_makes_a_stage_raise_is_set_aside_alone_without_its_text(engine):
    [step] = run(engine, ["一", "弄壞篩選", "二", "三", "弄壞偵測", "四"])
    assert (step.posts, len(step.set_aside)) == (4, 2)
    assert rows(engine, "SELECT string_agg(content, '' ORDER BY post_id) FROM audit_sample") == [
        ("一二三四",)
    ]
    assert [(group.latest_id, group.reason) for group in health.read_set_aside(engine)] == [
        ("4", "The detector failed on it: It is too long."),
        ("1", "The prefilter failed on it: ValueError."),
    ]
    assert load_positions(engine) == {"prozac": "1"}


def test_flagged_posts_alone_are_analysed(engine):
    def some_flagged(candidates):
        return [replace(v, stage="detector") if v.post.content == "二" else v for v in cascade(candidates)]

    def by_length(posts):
        return [Analysis(rubric=len(post.content), models={"rubric": "length"}) for post in posts]

    run(engine, ["一", "二", "三三三"], some_flagged, by_length)
    assert rows(engine, "SELECT post_id, result FROM all_analyses ORDER BY 1") == [(1, 1), (3, 3)]


@pytest.mark.parametrize("analyse", [lambda posts: [], lambda posts: [float(posts[0].content)]])
def test_analysers_that_fail_cost_no_flag_and_log_no_text(engine, caplog, analyse):
    [step] = run(engine, ["一", "二"], analyse=analyse)
    assert (step.flagged, step.set_aside) == (2, ())
    assert rows(engine, "SELECT count(*) FROM flagged_posts WHERE disorder") == [(2,)]
    assert "analysers failed" in caplog.text and "一" not in caplog.text


def test_a_stage_that_fails_on_everything_stops_the_monitor_and_skips_no_post(engine):
    def broken(candidates):
        raise MemoryError

    with pytest.raises(BrokenStageError, match="MemoryError"):
        run(engine, ["一", "二"], broken)
    assert (load_positions(engine), health.read_set_aside(engine)) == ({}, [])


def test_the_position_does_not_move_unless_the_rows_are_stored(engine):
    execute(engine, "DROP TABLE mhl_store.tallies CASCADE")
    with pytest.raises(StoreError):
        run(engine, ["一"])
    assert (load_positions(engine), rows(engine, "TABLE posts")) == ({}, [])


def test_monitors_of_one_store_share_one_pace(engine, closed_port):
    with BoardLocks(engine) as mine:
        site = SharedSite(f"http://127.0.0.1:{closed_port}", 1.0, mine)
        with BoardLocks(engine) as theirs:
            for locks in (theirs, mine):
                list(local.counted_as_a_crawler([Harvest("prozac")], locks))
            assert site.interval == 2
        wait_until(lambda: list(local.counted_as_a_crawler([Harvest("prozac")], mine)) and site.interval == 1)


def test_waiting_for_the_database_ends_when_asked_to_stop():
    stop, tries = threading.Event(), []

    def away():
        tries.append(1)
        if len(tries) == 2:
            stop.set()
        raise StoreUnavailableError("Away.")

    with pytest.raises(StoreUnavailableError):
        wait_out_outage(away, stop)
    assert len(tries) == 2
