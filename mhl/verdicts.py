"""Verdicts as `mhl scan` prints them."""

import sys
from collections.abc import Iterable, Sequence

import msgspec

from corpus.findings import Verdict
from corpus.posts import TAIPEI


def print_json_lines(batches: Iterable[list[Verdict]], *, with_text: bool) -> None:
    encoder = msgspec.json.Encoder()
    for verdicts in batches:
        sys.stdout.buffer.write(encoder.encode_lines([_record(verdict, with_text) for verdict in verdicts]))
        sys.stdout.buffer.flush()


def print_table(batches: Iterable[list[Verdict]], aspects: Sequence[str], *, with_text: bool) -> None:
    from mhl import terminal  # Tables take a while to import, and JSON Lines need none.

    names = ["id", *aspects, "evidence", *(["title", "content"] if with_text else [])]
    rows = (_row(verdict, with_text) for verdicts in batches for verdict in verdicts)
    terminal.print_rows(terminal.open_console(), names, rows, numbers=range(1, len(aspects) + 1))


def _record(verdict: Verdict, with_text: bool) -> dict[str, object]:
    post = verdict.post
    record: dict[str, object] = {"id": post.id}
    for aspect, finding in verdict.findings.items():
        evidence = [passage.quote(post) for passage in finding.evidence]
        record[aspect] = {"flag": finding.flag, "score": finding.score, "evidence": evidence}
    if with_text:
        posted_at = post.posted_at and post.posted_at.astimezone(TAIPEI)
        record |= {"board": post.board, "posted_at": posted_at, "title": post.title, "content": post.content}
    return record


def _row(verdict: Verdict, with_text: bool) -> list[str]:
    post, findings = verdict.post, verdict.findings.values()
    answers = (f"{'yes' if finding.flag else 'no'} {finding.score:.2f}" for finding in findings)
    quotes = dict.fromkeys(
        " ".join(each.evidence[0].quote(post).split()) for each in findings if each.evidence
    )
    return [post.id, *answers, " / ".join(quotes), *([post.title, post.content] if with_text else [])]
