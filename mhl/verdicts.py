"""Verdicts as `mhl scan` prints them."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from corpus.analyses import Affect, Analysis
from corpus.findings import Verdict
from corpus.posts import TAIPEI, Post


def print_json_lines(batches: Iterable[list[Verdict]], analysers: Sequence[str], *, with_text: bool) -> None:
    encoder = msgspec.json.Encoder()
    for verdicts in batches:
        records = [record(verdict, analysers, with_text=with_text) for verdict in verdicts]
        sys.stdout.buffer.write(encoder.encode_lines(records))
        sys.stdout.buffer.flush()


def print_table(
    batches: Iterable[list[Verdict]], aspects: Sequence[str], analysers: Sequence[str], *, with_text: bool
) -> None:
    from mhl import terminal  # Tables take a while to import, and JSON Lines need none.

    names = ["id", *aspects, "evidence", *analysers, *(["title", "content"] if with_text else [])]
    rows = (_row(verdict, analysers, with_text) for verdicts in batches for verdict in verdicts)
    terminal.print_rows(terminal.open_console(), names, rows, numbers=range(1, len(aspects) + 1))


def record(verdict: Verdict, analysers: Sequence[str] = (), *, with_text: bool = False) -> dict[str, Any]:
    """One line of JSON, as a dict."""
    post = verdict.post
    line: dict[str, Any] = {"id": post.id}
    for aspect, finding in verdict.findings.items():
        evidence = [passage.quote(post) for passage in finding.evidence]
        line[aspect] = {"flag": finding.flag, "score": finding.score, "evidence": evidence}
    if verdict.analysis:
        results = _results(verdict.analysis, post, with_text)
        line |= {name: results[name] for name in analysers}
    if with_text:
        posted_at = post.posted_at and post.posted_at.astimezone(TAIPEI)
        line |= {"board": post.board, "posted_at": posted_at, "title": post.title, "content": post.content}
    return line


def _results(analysis: Analysis, post: Post, with_text: bool) -> dict[str, Any]:
    causes = [
        {"emotion": each.emotion, "clause": each.clause.quote(post), "cause": each.cause.quote(post)}
        for each in analysis.causes or ()
    ]
    return {
        "affect": analysis.affect and _affect(analysis.affect, post, with_text),
        "causes": None if analysis.causes is None else causes,
        "questions": None if analysis.questions is None else list(analysis.questions),
        "rubric": analysis.rubric,
    }


def _affect(affect: Affect, post: Post, with_text: bool) -> dict[str, Any]:
    values: dict[str, Any] = {"valence": affect.valence, "arousal": affect.arousal}
    if with_text:  # Together, the sentences are the whole post.
        values["sentences"] = [
            {"text": each.passage.quote(post), "valence": each.valence, "arousal": each.arousal}
            for each in affect.sentences
        ]
    return values


def _row(verdict: Verdict, analysers: Sequence[str], with_text: bool) -> list[str]:
    post, findings = verdict.post, verdict.findings.values()
    answers = (f"{'yes' if finding.flag else 'no'} {finding.score:.2f}" for finding in findings)
    quotes = dict.fromkeys(_one_line(each.evidence[0].quote(post)) for each in findings if each.evidence)
    cells = _cells(verdict.analysis or Analysis(), post)
    texts = [post.title, post.content] if with_text else []
    return [post.id, *answers, " / ".join(quotes), *(cells[name] for name in analysers), *texts]


def _cells(analysis: Analysis, post: Post) -> dict[str, str]:
    affect, causes = analysis.affect, analysis.causes or ()
    return {
        "affect": f"valence {affect.valence:.1f}, arousal {affect.arousal:.1f}" if affect else "",
        "causes": " / ".join(f"{each.emotion}: {_one_line(each.cause.quote(post))}" for each in causes),
        "questions": ", ".join(analysis.questions or ()),
        "rubric": "" if analysis.rubric is None else f"{analysis.rubric:g}",
    }


def _one_line(text: str) -> str:
    return " ".join(text.split())
