import random
import traceback
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import pytest

from corpus.findings import Finding, Passage
from corpus.posts import Harvest, Post, SetAside
from store import health
from store.connection import StoreError
from store.progress import load_positions, save_progress
from store.writes import audit_draw, save_set_aside, save_verdicts
from tests.test_store.helpers import NOON, WORDS, ask, execute, rows, verdict


def test_a_flagged_post_reads_back_with_its_evidence(engine):
    assert save_verdicts(engine, [verdict(1)], audit_rate=0.05) == []
    assert rows(engine, "SELECT * FROM flagged_posts") == [
        ("prozac", NOON, "p1", "近況", WORDS, True, False, False,
         0.97, 0.25, 0.25, "確診憂鬱症\n近況", None, None, "tiny", 1)
    ]  # fmt: skip
    assert rows(engine, "SELECT field, start_offset, end_offset, passage FROM evidence ORDER BY rank") == [
        ("content", 4, 9, "確診憂鬱症"),
        ("title", 0, 2, "近況"),
    ]


def test_a_replay_changes_nothing_even_with_another_verdict(engine):
    save_verdicts(engine, [verdict(1), verdict(1), verdict(2, "detector")], audit_rate=1)
    views = "posts", "audit_sample", "findings", "evidence", "daily_counts"
    before = [rows(engine, f"TABLE {view}") for view in views]
    save_verdicts(engine, [verdict(2), verdict(1, "prefilter")], audit_rate=0.5)
    assert [rows(engine, f"TABLE {view}") for view in views] == before
    assert len(before[0]) == 2


def test_text_is_kept_for_flagged_posts_and_a_weighted_sample_of_the_rest(engine):
    stages = ["flagged"] + ["detector"] * 4 + ["prefilter"] * 5
    verdicts = [verdict(number, stages[number % 10]) for number in range(4000)]
    save_verdicts(engine, verdicts, audit_rate=0.1)
    drawn = {v.post.id for v in verdicts if v.stage == "flagged" or audit_draw(v.post) < 0.1}
    kept = rows(engine, "SELECT article_id FROM mhl_store.texts JOIN mhl_store.posts USING (post_id)")
    assert {article_id for (article_id,) in kept} == drawn
    assert rows(engine, "SELECT DISTINCT stage, inclusion_probability FROM audit_sample ORDER BY 1") == [
        ("detector", 0.1),
        ("flagged", 1),
        ("prefilter", 0.1),
    ]
    [(estimate,)] = rows(engine, "SELECT sum(1 / inclusion_probability) FROM audit_sample")
    assert estimate == pytest.approx(4000, rel=0.1)


def test_the_draw_is_the_same_in_every_version():
    assert audit_draw(Post("M.1.A.001", "", board="prozac")) == pytest.approx(0.7938599108221, abs=1e-12)


def test_days_are_taipei_days_and_a_labs_aspect_is_counted(engine):
    late, early = datetime(2026, 3, 1, 15, 59, tzinfo=UTC), datetime(2026, 3, 1, 16, 0, tzinfo=UTC)
    sleep = {"sleep": Finding(True, 0.8, (Passage("content", 0, 1),))}
    verdicts = [
        verdict(1, posted_at=late, findings=sleep),
        verdict(2, "prefilter", posted_at=late),
        verdict(3, "detector", posted_at=early),
        verdict(4, "detector", posted_at=None),
    ]
    save_verdicts(engine, verdicts, audit_rate=0.05)
    save_verdicts(engine, [verdict(5, "prefilter", posted_at=None)], audit_rate=0.05)
    assert ask(
        engine, "SELECT day, posts, passed_prefilter, flagged, disorder FROM daily_counts ORDER BY 1"
    ) == [
        ("2026-03-01", "2", "1", "1", "1"),
        ("2026-03-02", "1", "1", "0", "0"),
        (None, "2", "1", "0", "0"),
    ]
    assert ask(engine, "SELECT flagged FROM daily_aspect_counts WHERE aspect = 'sleep'") == [("1",)]
    assert ask(engine, "SELECT passage FROM evidence WHERE aspect = 'sleep'") == [("😀",)]


def test_characters_that_postgresql_refuses_are_replaced_and_offsets_hold(engine):
    tiny_score = {"emotion": Finding(False, 1e-300)}
    save_verdicts(engine, [verdict(1, content="\0\ud800ab確診憂鬱症", findings=tiny_score)], audit_rate=1)
    assert rows(engine, "SELECT content, disorder_evidence FROM flagged_posts") == [
        ("\ufffd\ufffdab確診憂鬱症", "確診憂鬱症\n近況")
    ]


@pytest.mark.parametrize(
    "bad",
    [
        verdict(2, id="x" * 9000),
        verdict(2, id="a\0b"),
        verdict(2, posted_at=NOON.replace(tzinfo=None)),
        verdict(2, posted_at=datetime.max.replace(tzinfo=UTC)),
        verdict(2, findings={"emotion": Finding(False, float("nan"))}),
        verdict(2, content="短"),
    ],
    ids=["long id", "NUL in id", "no zone", "far future", "no score", "evidence past the end"],
)
def test_a_bad_post_is_set_aside_and_the_rest_are_stored(engine, bad):
    [refused] = save_verdicts(engine, [verdict(1), bad, verdict(3)], audit_rate=1)
    assert refused.id == bad.post.id
    assert rows(engine, "SELECT posts FROM daily_counts") == [(2,)]
    assert [group.reason for group in health.read_set_aside(engine)] == [refused.reason]


def test_a_post_that_the_server_refuses_is_set_aside_and_its_text_is_in_no_log(engine, postgres_server):
    execute(engine, "ALTER TABLE mhl_store.texts ADD CHECK (title <> 'x' OR content::int > 0)")
    verdicts = [
        verdict(number, title="近況" if number != 3 else "x", findings={"disorder": Finding(True, 1)})
        for number in range(7)
    ]
    [refused] = save_verdicts(engine, verdicts, audit_rate=1)
    assert refused.id == "M.3.A.001"
    assert rows(engine, "SELECT count(*), (SELECT posts FROM daily_counts) FROM posts") == [(6, 6)]
    assert "憂鬱" not in refused.reason + (postgres_server.folder / "server.log").read_text("utf-8")

    execute(engine, "DROP TABLE mhl_store.texts CASCADE")
    with pytest.raises(StoreError) as caught:
        save_verdicts(engine, [verdict(8)], audit_rate=1)
    assert "憂鬱" not in "".join(traceback.format_exception(caught.value))
    assert rows(engine, "SELECT count(*) FROM posts") == [(6,)]


def test_concurrent_writers_neither_deadlock_nor_count_twice(engine):
    stages = "flagged", "detector", "prefilter"
    verdicts = [
        verdict(n, stages[n % 3], board=f"b{n % 4}", posted_at=NOON.replace(day=1 + n % 5))
        for n in range(900)
    ]

    def write(seed):
        mine = random.Random(seed).sample(verdicts, len(verdicts))
        for start in range(0, len(mine), 60):
            assert save_verdicts(engine, mine[start : start + 60], audit_rate=0.5) == []

    with ThreadPoolExecutor(5) as pool:
        list(pool.map(write, range(5)))
    counted = rows(engine, "SELECT board, day, posts, flagged FROM daily_counts ORDER BY 1, 2")
    assert counted == rows(
        engine,
        "SELECT board, posted_at::date, count(*), sum(disorder::int) FROM posts GROUP BY 1, 2 ORDER BY 1, 2",
    )
    assert sum(posts for _, _, posts, _ in counted) == 900


def test_a_failed_step_keeps_the_position_and_a_good_one_clears_the_error(engine):
    save_progress(engine, Harvest("prozac", position="7", caught_up=True))
    save_progress(engine, Harvest("prozac", error="It timed out."))
    save_progress(engine, Harvest("typo", error="No such board."))
    assert load_positions(engine) == {"prozac": "7"}
    assert [(b.error, b.lag is None) for b in health.read_boards(engine)] == [
        ("It timed out.", False),
        ("No such board.", True),
    ]
    save_progress(engine, Harvest("prozac"))
    assert load_positions(engine) == {"prozac": "7"}
    assert health.read_boards(engine)[0].error is None


def test_a_post_stored_later_is_no_longer_set_aside(engine):
    save_progress(engine, Harvest("prozac", set_aside=(SetAside("prozac", "M.1.A.001", "First."),)))
    save_set_aside(engine, [SetAside("prozac", "M.1.A.001", "Second.")] * 2)
    assert [(group.reason, group.posts) for group in health.read_set_aside(engine)] == [("Second.", 1)]
    save_verdicts(engine, [verdict(1)], audit_rate=1)
    assert health.read_set_aside(engine) == []


def test_a_board_has_one_row_whatever_spelling_it_first_failed_under(engine):
    for harvest in (
        Harvest("PROZAC", error="Down."),
        Harvest("prozac", position="1"),
        Harvest("Prozac", error="Again."),
    ):
        save_progress(engine, harvest)
    assert rows(engine, "SELECT board, position, error FROM mhl_store.boards") == [("prozac", "1", "Again.")]
