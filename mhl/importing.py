"""Taking a lab's own posts and labels into the store, treated as the crawler treats a post."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice, takewhile
from pathlib import Path

import msgspec
from sqlalchemy import Engine

from corpus.files import BadRowError, Row, read_rows
from corpus.findings import Passage
from corpus.posts import Post, SetAside
from corpus.privacy import mask, pseudonym
from crawler.people import People
from detector.folder import Aspect
from mhl.forgetting import ARTICLE, PSEUDONYM
from store import imports, writes
from store.labels import MOST_PASSAGES, Label
from stream.stages import Stages
from training.labels import read_label

BATCH_POSTS = 256
NO_BOARD = "imported"


@dataclass(frozen=True)
class _Item:
    name: str
    """What the file calls the post."""
    post: Post
    labels: dict[str, Label]


@dataclass(frozen=True)
class Importer:
    """Stores files' rows. `totals` counts them as new, known or left out."""

    engine: Engine
    stages: Stages
    aspects: Sequence[Aspect]
    key: bytes
    audit_rate: float
    report: Callable[[BadRowError], None]
    totals: Counter[str] = field(default_factory=Counter)

    def take(self, path: Path) -> bool:
        """Return whether the file has labels. If so somebody chose its posts, the unlabelled ones too."""
        columns = {name for aspect in self.aspects for name in (aspect.name, aspect.column) if name}
        are_chosen = any(not columns.isdisjoint(row) for _, row in read_rows(path, lambda _: None))
        items = self._read(path)
        while batch := list(islice(items, BATCH_POSTS)):
            names = {(item.post.board, item.post.id): item.name for item in batch}
            for failed in self._store(batch, are_chosen):
                self.report(BadRowError(f"{path}, post {names[failed.board, failed.id]}: {failed.reason}"))
        return are_chosen

    def _read(self, path: Path) -> Iterator[_Item]:
        for post, row in read_rows(path, self.report):
            try:
                yield self._protect(post, row)
            except BadRowError as error:
                self.report(BadRowError(f"{path}, post {post.id}: {error}."))

    def _protect(self, post: Post, row: Row) -> _Item:
        if not isinstance(signed := row.get("author") or "", str):
            raise BadRowError("author is to be a user id or null")
        user_id = re.split(r"[\s(]", signed.strip(), maxsplit=1)[0]
        people = People()
        people.add(user_id)
        people.learn([f"作者: {signed}", *post.content.split("\n")])

        def hide(text: str) -> str:
            return people.hide(mask(text))

        # A pseudonym, as an export has it, is longer than any user id.
        author = user_id if re.fullmatch(PSEUDONYM, user_id) else pseudonym(self.key, user_id)
        safe = replace(post, title=hide(post.title), content=hide(post.content), author=author)
        labels = {}
        for aspect in self.aspects:
            if label := read_label(post, row, aspect):
                evidence = tuple(_moved(each, post, safe, hide) for each in label.evidence[:MOST_PASSAGES])
                kept = tuple(each for each in evidence if each.start < each.end)
                labels[aspect.name] = Label(label.positive, kept, label.borderline)
        return _Item(post.id, _identified(safe, has_id=row.get("id") is not None), labels)

    def _store(self, batch: list[_Item], are_chosen: bool) -> list[SetAside]:
        judged, failed = self.stages.judge([item.post for item in batch])
        verdicts = {}
        for verdict in judged:
            if fault := writes.find_fault(verdict):
                failed.append(SetAside(verdict.post.board, verdict.post.id, f"It cannot be stored: {fault}."))
            else:
                verdicts[verdict.post] = verdict
        posts = list(verdicts)
        before = imports.count_stored(self.engine, posts, are_chosen=are_chosen)
        if are_chosen:
            labelled = [(verdicts[item.post], item.labels) for item in batch if item.post in verdicts]
            failed += imports.save_chosen(self.engine, labelled)
        else:
            failed += writes.save_verdicts(self.engine, verdicts.values(), audit_rate=self.audit_rate)
        after = imports.count_stored(self.engine, posts, are_chosen=are_chosen)
        distinct = len({(post.board, post.id) for post in posts})
        self.totals.update(new=after - before, known=before, left_out=distinct - after)
        return failed


def _moved(passage: Passage, before: Post, after: Post, hide: Callable[[str], str]) -> Passage:
    """Find a passage after masking, by what comes before and after it. A mask that it cuts is taken whole."""
    text, hidden = getattr(before, passage.field), getattr(after, passage.field)
    if text == hidden:
        return passage
    head = _shared_start(hidden, hide(text[: passage.start]))
    tail = _shared_start(hidden[::-1], hide(text[passage.end :])[::-1])
    return Passage(passage.field, head, len(hidden) - tail)


def _shared_start(one: str, other: str) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _identified(post: Post, *, has_id: bool) -> Post:
    """PTT's ids name one article. Any other may be used again in the next file, so it gains a hash."""
    if has_id and (article := re.fullmatch(ARTICLE, post.id)):
        return replace(post, id=article["id"], board=post.board or article["board"] or NO_BOARD)
    identity = (
        [post.title, post.content] if has_id else [post.title, post.content, post.author, post.posted_at]
    )
    digest = hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:12]
    return replace(post, id=f"{post.id}~{digest}" if has_id else digest, board=post.board or NO_BOARD)
