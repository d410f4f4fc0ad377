"""From the queues to a rate, in the database."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import timedelta

import pytest

from corpus.findings import Finding, Passage
from mhl.rates.accuracy import read_figures
from mhl.rates.series import read_series
from mhl.workbench import plots
from store import labels, removal
from store.counts import Scope
from store.labels import AUDIT, IMPROVE, Label, LabelError
from store.tasks import Desk
from store.writes import save_verdicts
from tests.test_research.helpers import CASCADE, HELP, answers, label_truly, next_task, post, total
from tests.test_store.helpers import NOON, ask, rows


def biased(numbers, **fields):
    """A fifth are flagged, half of them wrongly, and a tenth of all are missed: the truth is 20%."""
    return [post(n, n % 10 < 2, "disorder" * (n % 10 in (0, 2)), **fields) for n in numbers]


def test_wherever_coders_stop_a_post_is_drawn_exactly_if_its_key_is_below_its_probability(engine):
    wrong = """
        SELECT count(*) FILTER (WHERE (audit_key < probability) <> (audit_probability IS NOT NULL)),
               count(*) FILTER (WHERE audit_probability <> probability)
        FROM mhl_store.posts p LEFT JOIN public.audit_draws USING (post_id), LATERAL (
            SELECT least(inclusion_probability, coalesce(max(reach), 0)) FROM mhl_store.audit_reach r
            WHERE (r.board, is_flagged) = (p.board, stage = 'flagged') AND draw_id > draws_before
        ) AS chance (probability)"""
    for wave, (audit_rate, count) in enumerate([(0.5, 15), (0.05, 3), (1, 1), (0.3, 25), (0.2, 2)]):
        numbers = range(wave * 200, wave * 200 + 200)
        save_verdicts(engine, biased(numbers) + biased(numbers[:30], board="sad"), audit_rate=audit_rate)
        removal.drop_texts(engine, numbers[::7], "deleted")
        label_truly(engine, count, board="sad" if wave == 2 else "")
        assert rows(engine, wrong) == [(0, 0)]
    assert len(ask(engine, "SELECT DISTINCT audit_probability FROM audit_draws")) > 4


def test_a_rate_waits_for_labels_and_again_when_many_posts_come_late(engine):
    save_verdicts(engine, biased(range(600)), audit_rate=0.5)
    rate = total(engine).prevalences["disorder"]
    assert (rate.count, rate.total, rate.estimate, rate.needed) == (120, 600, None, 40)
    label_truly(engine, 10)
    assert total(engine).prevalences["disorder"].needed == 30
    label_truly(engine, 60)
    estimate = total(engine).prevalences["disorder"].estimate
    assert estimate.low < 0.2 < estimate.high

    april = NOON + timedelta(days=31)
    later = [replace(each, model="newer") for each in biased(range(600, 1200), posted_at=april)]
    save_verdicts(engine, later, audit_rate=0.5)
    series = read_series(engine, CASCADE, Scope(), "month")
    assert [row.prevalences["disorder"].estimate for row in (*series.rows, series.total)] == [
        estimate,
        None,
        None,
    ]
    assert total(engine, until=NOON.date()).prevalences["disorder"].estimate == estimate
    assert [name for _, name in plots.of_volume(series).model_changes] == ["newer"]
    label_truly(engine, 50)
    assert total(engine).prevalences["disorder"].estimate
    figures = read_figures(engine, CASCADE)
    assert figures["tiny"]["disorder"].precision.low < 0.5 < figures["tiny"]["disorder"].precision.high
    assert figures["tiny"]["emotion"].precision is None


def test_help_counts_only_with_its_condition_and_an_author_counts_once(engine):
    both = "disorder help_seeking"
    posts = [post(n, True, both, author="busy", findings=HELP) for n in range(10)]
    posts += [post(10, True, "disorder", author="busy"), post(11, True, "disorder", author="alone")]
    posts += [post(12, False, "emotion", author="missed"), post(13, False, "emotion", author="missed")]
    posts += [post(14, False, "help_seeking", author="well"), post(15, True, author="wrongly")]
    posts += [post(16, False, both, author="unseen")]
    save_verdicts(engine, posts, audit_rate=1)
    label_truly(engine)
    row = total(engine)
    assert row.prevalences["help_seeking"].estimate.value == pytest.approx(11 / 17)
    share = row.shares["help_seeking"]
    assert (share.count, share.total) == (1, 3)
    assert (share.estimate.low, share.estimate.high) == pytest.approx((2 / 4, 2 / 4))
    assert ask(engine, "SELECT count(*) FROM labels WHERE aspect = 'help_seeking' AND answer") == [("12",)]


def test_the_improve_queue_has_uncertain_posts_and_negatives_and_never_enters_a_rate(engine):
    unsure = post(99, True, "emotion", findings={"disorder": Finding(True, 0.52)})
    save_verdicts(engine, [unsure, *biased(range(20)), *biased(range(20), board="sad")], audit_rate=1)
    drawn = label_truly(engine, 2)
    before = total(engine)
    taught = label_truly(engine, 12, queue=IMPROVE)
    assert total(engine) == before
    assert not set(drawn) & set(taught)
    settled = labels.read_settled(engine, IMPROVE)
    assert {each.post.board for each in settled} == {"prozac", "sad"}
    assert [each.post.id for each in settled if each.labels["emotion"].answer] == [unsure.post.id]


def test_a_skipped_post_stays_in_the_sample_and_goes_to_another_coder(engine):
    save_verdicts(engine, [post(n, True, "disorder") for n in range(60)], audit_rate=1)
    amy, bo = Desk(engine, AUDIT, "amy"), Desk(engine, AUDIT, "bo")
    first = next_task(amy)
    assert next_task(amy) == first
    amy.skip(first.task_id)
    assert first.post_id not in label_truly(engine, 24)
    rate = total(engine).prevalences["disorder"]
    assert (rate.labels, rate.unanswered, rate.extremes) == (24, 1, pytest.approx((24 / 25, 1)))
    assert next_task(bo).post_id == first.post_id
    with pytest.raises(LabelError):
        bo.answer(first.task_id, answers())
    for _ in range(12):
        amy.skip(next_task(amy).task_id)
    rate = total(engine).prevalences["disorder"]
    assert (rate.estimate, rate.is_unreliable, amy.progress()) == (None, True, (24, 13))
    amy.reopen_skipped()
    label_truly(engine, 13)
    assert total(engine).prevalences["disorder"].unanswered == 0


def test_a_dispute_counts_as_half_until_a_ruling_which_leaves_agreement_alone(engine):
    save_verdicts(engine, [post(1, True)], audit_rate=1)
    amy, bo = Desk(engine, AUDIT, "amy"), Desk(engine, AUDIT, "bo")
    marked = Label(True, (Passage("content", 4, 9),))
    task = next_task(amy)
    with pytest.raises(LabelError, match="Evidence"):
        amy.answer(task.task_id, {"disorder": Label(True, (Passage("content", 4, 99),))})
    amy.answer(task.task_id, answers("emotion"))
    amy.undo()
    assert (next_task(amy), ask(engine, "TABLE labels")) == (task, [])
    amy.answer(task.task_id, answers() | {"disorder": marked})
    bo.answer(next_task(bo).task_id, answers())
    assert next_task(Desk(engine, AUDIT, "cy")) is None
    assert total(engine).prevalences["disorder"].estimate.value == 0.5
    assert "disorder" not in labels.read_settled(engine, AUDIT)[0].labels
    [dispute], _ = labels.read_disputes(engine, 10)
    labels.rule(engine, dispute.post_id, AUDIT, dispute.aspect, "bo", True)
    assert labels.read_disputes(engine, 10) == ([], 0)
    assert total(engine).prevalences["disorder"].estimate.value == 1
    assert labels.read_settled(engine, AUDIT)[0].labels["disorder"] == marked
    assert labels.read_votes(engine, AUDIT)["disorder"] == [(1, 1)]


def test_coders_at_once_share_the_work_and_overlap_on_a_fixed_part(engine):
    save_verdicts(engine, biased(range(50)), audit_rate=1)
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda coder: label_truly(engine, coder=coder), ["amy", "bo", "cy"]))
    for coder in ("amy", "bo"):
        label_truly(engine, coder=coder)
    query = "SELECT coders, count(*) FROM labels WHERE aspect = 'emotion' GROUP BY 1 ORDER BY 1"
    assert rows(engine, query) == [(1, 24), (2, 26)]


def test_a_new_aspect_brings_drawn_posts_back(engine):
    save_verdicts(engine, [post(1, True)], audit_rate=1)
    [post_id] = label_truly(engine)
    assert Desk(engine, AUDIT, "amy").next_task(["disorder", "sleep"], "", None).post_id == post_id
