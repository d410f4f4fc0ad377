"""Stores filled with made-up posts, and coders who know the truth about them."""

import random
from dataclasses import replace

from corpus.findings import Finding, Passage
from detector.folder import Aspect
from mhl.rates.series import read_series
from store.counts import Scope
from store.labels import AUDIT, Label
from store.tasks import Desk
from tests.test_store.analyses import analysis
from tests.test_store.helpers import ASPECTS, verdict

CASCADE = (Aspect("disorder"), Aspect("emotion"), Aspect("help_seeking", ("disorder", "emotion")))
HELP = {"help_seeking": Finding(True, 0.8, (Passage("content", 10, 18),))}


def post(number, flagged, truth="", **fields):
    """A verdict whose title lists the aspects that truly hold. A flagged one is analysed."""
    judged = verdict(number, "flagged" if flagged else "detector", **{"title": f"近況 {truth}"} | fields)
    return replace(judged, analysis=analysis() if flagged else None)


def answers(*yeses):
    return {aspect: Label(aspect in yeses) for aspect in ASPECTS}


def next_task(desk, board="", seed=0):
    return desk.next_task(ASPECTS, board, random.Random(seed))


def label_truly(engine, count=10**6, coder="amy", queue=AUDIT, board=""):
    """Label so many posts, or the whole queue, and give their ids."""
    desk, chance, done = Desk(engine, queue, coder), random.Random(1), []
    while len(done) < count and (task := desk.next_task(ASPECTS, board, chance)):
        desk.answer(task.task_id, answers(*task.title.split()))
        done.append(task.post_id)
    return done


def total(engine, **scope):
    return read_series(engine, CASCADE, Scope(**scope), "month").total
