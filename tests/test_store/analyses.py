"""Analyses written for these tests, of the words in `verdict`."""

from dataclasses import replace

from corpus.analyses import ANALYSERS, Affect, Analysis, Cause, SentenceAffect
from corpus.findings import Passage
from store.counts import Scope
from store.summaries import read_summaries
from tests.test_store.helpers import verdict

FIRST, SECOND, TITLE = Passage("content", 0, 9), Passage("content", 10, 18), Passage("title", 0, 2)


def analysis(valence=2.5, model="first", **results):
    sentences = (SentenceAffect(TITLE, 5.0, 3.0), SentenceAffect(FIRST, 2.25, 6.5))
    results = {
        "affect": Affect(valence, 6.0, sentences),
        "causes": (Cause("sadness", SECOND, FIRST), Cause("sadness", SECOND, TITLE)),
        "questions": ("diagnosis", "treatment"),
        "rubric": 4.0,
    } | results
    return Analysis(**{"models": dict.fromkeys(ANALYSERS, model)} | results)


def analysed(number, found=None, **post):
    return replace(verdict(number, **post), analysis=found or analysis())


def sums(engine, **scope):
    """What the overview plots: by analyser and model, the number of posts and each measure's mean."""
    return {
        (each.analyser, each.model): (each.whole.posts, {m: each.whole.mean(m) for m in each.whole.totals})
        for each in read_summaries(engine, Scope(**scope), "month")
    }
